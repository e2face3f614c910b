"""The VQA study: the paper's whole matrix, or with --reduced the part that a CPU can train."""

import shutil
from pathlib import Path

from settings import parse

import editclevr_hf as ec
from editclevr_hf.baselines.vqa.recipes import REPRESENTATIONS
from editclevr_hf.hub.download import open_source
from editclevr_hf.specs.images import TRAINING_VARIANTS

REDUCED_VARIANTS = ("super_hard", "medium", "super_easy")
REDUCED_MODELS = ("oracle", "question-only", "dinosaurv2")
BUDGETS = (1, 4)  # of the dense model, in multiples of the slots' FLOPs
DENSE_STEPS = 860  # these cost the FLOPs of the slots' whole schedule

options = parse(
    __doc__,
    [name for name in REPRESENTATIONS if not name.startswith("encoder")],
    variant={"action": "append", "choices": TRAINING_VARIANTS, "help": "only these"},
    budget={
        "action": "append",
        "type": int,
        "help": "of the dense model, if reduced (default: 1, 4)",
    },
)
folder = options.results / "vqa"
folder.mkdir(parents=True, exist_ok=True)


def cell(variant: str, name: str, study: str, steps: int | None = None) -> Path:
    return ec.study(
        options.data,
        options.work / study,
        variants=[variant],
        representations=[name],
        recipe="cpu",
        steps=steps,
        precision=options.precision,
    )[0]


def run_reduced(variant: str) -> None:
    """Each budget gets a whole schedule, since a checkpoint before the cooldown is worse."""
    for name in (name for name in REDUCED_MODELS if name in options.models):
        shutil.copy(cell(variant, name, "study"), folder)
    if "dinov2" in options.models:
        for budget in options.budget or BUDGETS:
            path = cell(variant, "dinov2", f"study-{budget}x", budget * DENSE_STEPS)
            shutil.copy(path, folder / f"{path.stem}-{budget}x.json")


if options.reduced:
    built = open_source(options.data).manifest.splits
    for variant in options.variant or [
        v for v in REDUCED_VARIANTS if f"clevrtex_{v}_train" in built
    ]:
        run_reduced(variant)
else:
    whole = options.work / "study"
    for path in ec.study(
        options.data,
        whole,
        variants=options.variant or TRAINING_VARIANTS,
        representations=options.models,
        precision=options.precision,
    ):
        shutil.copy(path, folder)
print(*ec.report(sorted(folder.glob("*.json")), folder), sep="\n")
