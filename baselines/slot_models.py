"""Train and score Slot Attention, DINOSAUR and the hybrid, and DINOSAUR before any training."""

import sys
from functools import partial

from settings import LINEAR, SLOT_LIMITS, SOFT, limits, measure, parse

import editclevr_hf as ec
from editclevr_hf.baselines.hub_ids import DINOV2_SMALL

options = parse(
    __doc__,
    ["dinosaur", "dinosaur-mask-dino", "dinosaur-untrained", "slot-attention"],
    steps={"type": int, "help": "fits the recipe's schedule into this many"},
    compile={"action": "store_true", "help": "train through torch.compile"},
    force={"action": "store_true", "help": "start a recipe that would take weeks, or not learn"},
)
recipe = options.recipe or ("cpu" if options.reduced else "paper")
# Each recipe keeps weights and results of its own.
suffix = "" if recipe == "paper" else f"-{recipe}"


def train_and_measure(name: str) -> None:
    """Train the model that `name` needs, unless that is done, and score `name`."""
    trained = "slot-attention" if name == "slot-attention" else "dinosaur"
    untrained = name == "dinosaur-untrained"
    on_dinov2 = options.reduced and trained == "dinosaur"  # it has a third of DINO's tokens
    run_name = name if untrained else trained
    checkpoint = ec.train(
        trained,
        options.data,
        options.work / f"{run_name}{suffix}",
        recipe=recipe,
        backbone=DINOV2_SMALL if on_dinov2 else None,
        steps=0 if untrained else options.steps,
        compile=options.compile,
        force=options.force,
        precision=options.precision,
    )
    model = trained if untrained else name
    encoder = partial(ec.baseline, model, checkpoint=checkpoint, precision=options.precision)
    label = f"{name.removesuffix('-dino')}-dinov2-small" if on_dinov2 else name
    if untrained:
        measure(label + suffix, encoder, options, limits(100, 100, 0, 0), [LINEAR])
    else:
        measure(label + suffix, encoder, options, SLOT_LIMITS, [LINEAR, SOFT])


try:
    for name in options.models:
        train_and_measure(name)
except ec.InputError as error:
    sys.exit(f"slot_models.py: error: {error}")
