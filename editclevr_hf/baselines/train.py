"""`train`: a slot model by name. Importing this needs no torch; calling it does."""

from dataclasses import replace
from pathlib import Path

from editclevr_hf.baselines.slots.recipes import RECIPES
from editclevr_hf.builder.source import open_source
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath


def train(
    model: str,
    data: StrPath,
    output: StrPath | None = None,
    *,
    recipe: str = "paper",
    variant: str | None = None,
    backbone: str | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    frames: int | None = None,
    seed: int = 0,
    precision: str | None = None,
    cache: StrPath | None = None,
    revision: str | None = None,
) -> Path:
    """Train into the folder `output` (runs/MODEL), or resume there, and return it.

    The images are EditCLEVR's training frames, or those of a CLEVRTex `variant`. `backbone`,
    `steps`, `batch_size` and `frames` replace the recipe's. Frozen features go into `cache`.
    """
    if model not in RECIPES:
        raise InputError(f"cannot train {model!r}; choose from {', '.join(RECIPES)}")
    if recipe not in RECIPES[model]:
        raise InputError(f"unknown recipe {recipe!r}; {model} has {', '.join(RECIPES[model])}")
    chosen = RECIPES[model][recipe]
    if backbone and not chosen.backbone:
        raise InputError(f"{model} works on pixels, and takes no backbone")
    if model == "dinosaurv2" and variant is None:
        raise InputError("dinosaurv2 is trained on one CLEVRTex variant: name it with --variant")
    chosen = replace(
        chosen,
        schedule=chosen.schedule.resized(steps, batch_size),
        backbone=backbone or chosen.backbone,
        frames=chosen.frames if frames is None else frames,
    )
    with needs_extra("baselines"):
        from editclevr_hf.baselines.frames import Frames
        from editclevr_hf.baselines.slots.training import train_slots

    split = f"clevrtex_{variant}_train" if variant else "train"
    images = Frames(open_source(data, revision), split, chosen.frames, cache)
    output = output or Path("runs", f"{model}-{variant}" if variant else model)
    return train_slots(model, chosen, images, output, seed, precision)
