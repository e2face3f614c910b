"""The VQA study: the paper's whole matrix, or with --reduced the part that a CPU can train."""

import shutil
import sys
from pathlib import Path

from settings import parse

import editclevr_hf as ec
from editclevr_hf.baselines.vqa.recipes import REPRESENTATIONS
from editclevr_hf.specs.images import TRAINING_VARIANTS

REDUCED_VARIANT = "super_hard"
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
    force={"action": "store_true", "help": "start a recipe that would take months, or not learn"},
    steps={"type": int, "help": "unless reduced, fits the schedule into this many"},
    **{"slot-steps": {"type": int, "help": "the same for DINOSAURv2"}},
)
folder = options.results / "vqa"


def keep(result: Path, name: str) -> None:
    """Copy a result from the study's folder to the folder of results."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(result, folder / name)


def run_cpu_cell(variant: str, name: str, study: str, steps: int | None = None) -> Path:
    """Train one cell by the CPU recipe, in the study of that name, and return its result file."""
    [result] = ec.study(
        options.data,
        options.work / study,
        variants=[variant],
        representations=[name],
        recipe="cpu",
        steps=steps,
        precision=options.precision,
    )
    return result


def run_reduced() -> None:
    """Train the cells of docs/vqa_study.md, on super hard or on the variants that are named."""
    for variant in options.variant or [REDUCED_VARIANT]:
        for name in REDUCED_MODELS:
            if name in options.models:
                result = run_cpu_cell(variant, name, "study")
                keep(result, result.name)
        if "dinov2" in options.models:
            # Each budget gets a whole schedule, since a checkpoint before the cooldown is worse.
            for budget in options.budget or BUDGETS:
                result = run_cpu_cell(variant, "dinov2", f"study-{budget}x", budget * DENSE_STEPS)
                keep(result, f"{result.stem}-{budget}x.json")


def run_whole() -> None:
    """Train the paper's matrix."""
    results = ec.study(
        options.data,
        options.work / "study",
        variants=options.variant or TRAINING_VARIANTS,
        representations=options.models,
        recipe=options.recipe or "paper",
        steps=options.steps,
        slot_steps=options.slot_steps,
        precision=options.precision,
        force=options.force,
    )
    for result in results:
        keep(result, result.name)


try:
    if options.reduced:
        run_reduced()
    else:
        run_whole()
except ec.InputError as error:
    sys.exit(f"vqa_study.py: error: {error}")
print(*ec.report(sorted(folder.glob("*.json")), folder), sep="\n")
