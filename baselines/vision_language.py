"""Two small vision-language models and the controls, on each task that the dataset has."""

from pathlib import Path

from settings import NO_PAIRS, parse

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source

CONTROLS = ["no-change", "chance"]
CHECKPOINTS = ["HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"]
TASKS = {
    "changes": (
        "editclevr",
        NO_PAIRS | dict.fromkeys(("atomic_id", "cogent_ood_core", "no_edit"), 100),
    ),
    "vqa": ("clevrtex", {"clevrtex": 0, "clevrtex_cood": 8}),  # images, of 42 questions each
}

REDUCED_TOKENS = 128  # room for the one change that these pairs have

options = parse(__doc__, CONTROLS + CHECKPOINTS)
for model in options.models:
    for task, (benchmark, limits) in TASKS.items():
        if open_source(options.data).manifest.of(benchmark):
            name = f"{Path(model).name}-{task}"
            checkpoint = {"precision": options.precision}
            if options.reduced and task == "changes":
                checkpoint["max_new_tokens"] = REDUCED_TOKENS
            result = ec.ask(
                model,
                options.data,
                task,
                limits=limits if options.reduced else None,
                submission=options.work / f"{name}.submission",
                batch_size=20,
                **({} if model in CONTROLS else checkpoint),
            )
            result.save(options.results / "replies" / f"{name}.json")
            print(result, end="\n\n", flush=True)
