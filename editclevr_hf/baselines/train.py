"""`train`: a slot model by name. Importing this needs no torch; calling it does."""

import os
from dataclasses import replace
from pathlib import Path

from editclevr_hf.arguments import whole_number
from editclevr_hf.baselines.slots.recipes import RECIPES
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import open_source
from editclevr_hf.progress import logger
from editclevr_hf.specs.spec import PAIRS, QUESTIONS

_PAPERS_SLOTS = 7  # one for each object, and one for the floor


def train(
    model: str,
    data: StrPath,
    output: StrPath | None = None,
    *,
    recipe: str = "paper",
    variant: str | None = None,
    backbone: str | None = None,
    layer: int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    frames: int | None = None,
    seed: int = 0,
    device: str | None = None,
    precision: str | None = None,
    compile: bool = False,
    cache: StrPath | None = None,
    revision: str | None = None,
) -> Path:
    """Train a slot model, or resume its training.

    Args:
        model: "slot-attention", "dinosaur" or "dinosaurv2".
        data: A built folder, or a Hub id.
        output: The run's folder; by default runs/MODEL.
        recipe: "paper", or one of the model's recipes for a CPU.
        variant: Trains on this CLEVRTex variant, or on "tex_id". By default it takes the
            first training split of pairs that the dataset has.
        backbone: Replaces the recipe's, as do `layer`, `steps` and `batch_size`.
        frames: The number of training images, taken as a fair sample.
        seed: Decides the weights and the batches.
        device: As for `baseline`, like `precision` and `compile`.
        cache: A folder for frozen features; by default in the Hub cache.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The run's folder, which `baseline` takes as its `checkpoint`.
    """
    if model not in RECIPES:
        raise InputError(f"cannot train {model!r}; choose from {', '.join(RECIPES)}")
    if recipe not in RECIPES[model]:
        raise InputError(f"unknown recipe {recipe!r}; {model} has {', '.join(RECIPES[model])}")
    chosen = RECIPES[model][recipe]
    if (backbone or layer is not None) and not chosen.backbone:
        raise InputError(f"{model} works on pixels, and takes no backbone")
    if model == "dinosaurv2" and variant is None:
        raise InputError("dinosaurv2 is trained on one CLEVRTex variant: name it with --variant")
    chosen = replace(
        chosen,
        schedule=chosen.schedule.resized(steps, batch_size),
        backbone=os.fspath(backbone) if backbone else chosen.backbone,
        layer=chosen.layer if layer is None else whole_number("layer", layer),
        frames=chosen.frames if frames is None else whole_number("frames", frames),
    )
    with needs_extra("baselines"):
        from editclevr_hf.baselines.frames import Frames
        from editclevr_hf.baselines.slots.training import train_slots
        from editclevr_hf.baselines.training import join_processes

    source = open_source(data, revision)
    images = Frames(source, _training_split(source, variant), chosen.frames, cache)
    spec = source.spec_of(images.split)
    if chosen.needs_one_floor and len(spec.full_world.studios) > 1:
        logger.warning(
            f"{model}'s recipe {recipe} takes every frame to have the same floor, and may find no "
            f"objects in {images.split}. Train dinosaurv2 with --recipe cpu and a --variant."
        )
    if (slots := spec.most_objects + 1) > _PAPERS_SLOTS:
        chosen = replace(chosen, architecture={**chosen.architecture, "slots": slots})
    output = output or Path("runs", f"{model}-{variant}" if variant else model)
    hardware = join_processes(precision, device)
    return train_slots(model, chosen, images, output, whole_number("seed", seed), hardware, compile)


def _training_split(source: Source, variant: str | None) -> str:
    stored = source.manifest.splits
    if variant:
        return (
            f"{variant}_train" if f"{variant}_train" in stored else f"{QUESTIONS}_{variant}_train"
        )
    trains = (spec.train_split or "" for spec in source.manifest.scored_with(PAIRS))
    return next((split for split in trains if split in stored), "train")
