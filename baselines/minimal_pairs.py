"""Score SigLIP 2 by `contrast`, and SmolVLM-256M by `pair_vqa`, beside random answers."""

from pathlib import Path

from settings import NO_PAIRS, SMALL_SIGLIP2, parse

import editclevr_hf as ec

# A few swaps have no captions, so it takes more than 300 to score 300.
CONTRAST_LIMITS = {**NO_PAIRS, "test_id": 300, "cogent_ood_core": 300, "swap": 310}
QUESTION_LIMITS = {**NO_PAIRS, "test_id": 100}
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"

options = parse(__doc__, [SMALL_SIGLIP2, SMOLVLM])


def run(model: str, task: str) -> None:
    """Score a model on a task, and save and print the result."""
    name = f"{Path(model).name}-{task}"
    files = {
        "output": options.results / "minimal_pairs" / f"{name}.json",
        "submission": options.work / f"{name}.submission",
    }
    if task == "contrast":
        limits = CONTRAST_LIMITS if options.reduced else None
        result = ec.contrast(model, options.data, limits=limits, **files)
    else:
        limits = QUESTION_LIMITS if options.reduced else None
        result = ec.ask(model, options.data, task, limits=limits, **files)
    print(result, end="\n\n", flush=True)


if SMALL_SIGLIP2 in options.models:
    run(SMALL_SIGLIP2, "contrast")
if SMOLVLM in options.models:
    run("chance", "pair_vqa")
    run(SMOLVLM, "pair_vqa")
