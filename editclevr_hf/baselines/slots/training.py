"""Train a slot model on a split's images."""

import itertools
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image

from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.frames import Frames
from editclevr_hf.baselines.runs import Log, Run
from editclevr_hf.baselines.slots.encoders import SlotEncoder, pixel_tokens
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import Recipe
from editclevr_hf.baselines.training import Examples, fit, seeded
from editclevr_hf.data.inputs import as_array
from editclevr_hf.data.sheets import contact_sheet, paint_labels
from editclevr_hf.files import StrPath
from editclevr_hf.scenes.seeds import stream
from editclevr_hf.tasks.objects.masks import winners_of

_FRAMES_FOR_STATISTICS = 256
_FRAMES_IN_PICTURES = 4


def backbone_of(recipe: Recipe, hardware: Hardware, compile: bool) -> Backbone:
    options: dict[str, Any] = {"layer": recipe.layer, "device": str(hardware.device)}
    return Backbone(str(recipe.backbone), hardware.precision, compile=compile, **options)


def train_slots(
    name: str,
    recipe: Recipe,
    frames: Frames,
    output: StrPath,
    seed: int,
    hardware: Hardware,
    compile: bool = False,
) -> Path:
    backbone = backbone_of(recipe, hardware, compile) if recipe.backbone else None
    data = {"split": frames.split, "digest": frames.digest, "frames": len(frames), **frames.sample}
    settings = {"model": name, **asdict(recipe), **data, "seed": seed}
    settings |= {"backbone_weights": backbone.weights} if backbone else {}
    run = Run(output, settings | {"precision": hardware.precision})
    model: SlotAutoencoder | Dinosaur
    if backbone:
        features = frames.tokens(backbone)
        shape = int(features.lengths[0]), features.width
        with seeded("weights", seed):
            model = Dinosaur(
                backbone.checkpoint, *shape, layer=backbone.layer, **recipe.architecture
            )
    else:
        with seeded("weights", seed):
            model = SlotAutoencoder(**recipe.architecture)
        side = model.side
        features = frames.features(
            lambda images: pixel_tokens(images, side).unbind(), {"side": side}, torch.uint8
        )
    if isinstance(model, Dinosaur) or model.anchored:
        sample = stream("statistics", seed).permutation(len(frames))[:_FRAMES_FOR_STATISTICS]
        model.standardize_on(features.batch(sample)[0])
    encoder = SlotEncoder(model, hardware, backbone)
    shown = list(itertools.islice(frames.images(), _FRAMES_IN_PICTURES))

    def draw(step: int, log: Log) -> dict[str, Any]:
        (run.folder / "masks").mkdir(exist_ok=True)
        _draw_masks(encoder, shown, f"{name}, step {step}").save(
            run.folder / f"masks/{step:06}.jpg"
        )
        return {}

    features.keep_on(hardware)
    examples = Examples(len(frames), lambda indices: {"inputs": features.batch(indices)[0]})
    fit(
        model,
        examples,
        recipe.schedule,
        run,
        seed=seed,
        hardware=hardware,
        inspect=draw,
        compile=compile,
    )
    return run.folder


def _draw_masks(encoder: SlotEncoder, images: list[Image], title: str) -> Image:
    frames, overlays = [np.asarray(image) for image in images], []
    for frame, masks in zip(frames, as_array(encoder(images).masks), strict=True):
        overlays.append(frame // 2 + paint_labels(winners_of(masks, frame.shape[:2])) // 2)
    return contact_sheet([(title, frames), ("each pixel's largest slot", overlays)])
