"""Score two small vision-language models and the controls, on each task that the dataset has.

Each result has its replies beside it, which `editclevr score` can score again.
"""

from pathlib import Path
from typing import Any

from settings import NO_PAIRS, parse

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source

CONTROLS = ["no-change", "chance"]
CHECKPOINTS = ["HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"]
BENCHMARK_OF_TASK = {"changes": "editclevr", "vqa": "clevrtex"}
REDUCED_LIMITS: dict[str, dict[str, int | None]] = {
    "changes": {**NO_PAIRS, "atomic_id": 100, "cogent_ood_core": 100, "no_edit": 100},
    "vqa": {"clevrtex": 0, "clevrtex_cood": 8},  # images, of 42 questions each
}
REDUCED_TOKENS = 128  # room for the one change that these pairs have

options = parse(__doc__, CONTROLS + CHECKPOINTS)


def measure(model: str, task: str) -> None:
    """Ask a model one task, and save and print the result."""
    model_options: dict[str, Any] = {}
    if model in CHECKPOINTS:
        model_options["precision"] = options.precision
        if options.reduced and task == "changes":
            model_options["max_new_tokens"] = REDUCED_TOKENS
    name = f"{Path(model).name}-{task}"
    result = ec.ask(
        model,
        options.data,
        task,
        limits=REDUCED_LIMITS[task] if options.reduced else None,
        output=options.results / "replies" / f"{name}.json",
        batch_size=20 if task == "changes" else 1,  # pairs, or images with all their questions
        **model_options,
    )
    print(result, end="\n\n", flush=True)


manifest = open_source(options.data).manifest
tasks = [task for task, benchmark in BENCHMARK_OF_TASK.items() if manifest.of(benchmark)]
for model in options.models:
    for task in tasks:
        measure(model, task)
