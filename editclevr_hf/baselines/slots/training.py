"""Train a slot model on a split's images."""

import itertools
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image

from editclevr_hf.baselines.backbones import LAYERS_COUNTED_FROM, Backbone
from editclevr_hf.baselines.checkpoints import training_record
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.features import Features
from editclevr_hf.baselines.frames import Frames
from editclevr_hf.baselines.runs import Log, Run
from editclevr_hf.baselines.slots.encoders import SlotEncoder, pixel_tokens
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import Recipe
from editclevr_hf.baselines.training import Examples, fit, seeded
from editclevr_hf.data.inputs import as_array
from editclevr_hf.data.label_colors import paint_labels
from editclevr_hf.data.sheets import contact_sheet
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.scenes.seeds import stream
from editclevr_hf.tasks.objects.masks import winners_of

_FRAMES_FOR_STATISTICS = 256
_FRAMES_IN_PICTURES = 4


def backbone_of(recipe: Recipe, hardware: Hardware, compile: bool) -> Backbone:
    """Load the recipe's backbone, at the recipe's layer."""
    return Backbone(
        str(recipe.backbone),
        hardware.precision,
        layer=recipe.layer,
        device=str(hardware.device),
        compile=compile,
    )


def train_slots(
    name: str,
    recipe: Recipe,
    frames: Frames,
    output: StrPath,
    seed: int,
    hardware: Hardware,
    compile: bool = False,
) -> Path:
    """Train the model called `name` in the folder `output`, or resume it, and return the folder."""
    backbone = backbone_of(recipe, hardware, compile) if recipe.backbone else None
    settings = {
        "model": name,
        **asdict(recipe),
        "split": frames.split,
        "digest": frames.digest,
        "frames": len(frames),
        **frames.sample,
        "seed": seed,
    }
    if backbone:
        settings["backbone_weights"] = backbone.weights
    if backbone and backbone.counts_from_one:
        _require_same_layer_numbers(Path(output), backbone)
        settings[LAYERS_COUNTED_FROM] = 1
    settings["precision"] = hardware.precision
    run = Run(output, settings)
    model, features = _model_and_inputs(recipe, backbone, frames, seed)
    if isinstance(model, Dinosaur) or model.anchored:
        sample = stream("statistics", seed).permutation(len(frames))[:_FRAMES_FOR_STATISTICS]
        inputs, _ = features.batch(sample)
        model.standardize_on(inputs)
    encoder = SlotEncoder(model, hardware, backbone)
    shown = list(itertools.islice(frames.images(), _FRAMES_IN_PICTURES))

    def draw(step: int, log: Log) -> dict[str, Any]:
        (run.folder / "masks").mkdir(exist_ok=True)
        picture = _draw_masks(encoder, shown, f"{name}, step {step}")
        picture.save(run.folder / f"masks/{step:06}.jpg")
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


def _require_same_layer_numbers(folder: Path, backbone: Backbone) -> None:
    """Refuse to resume a run in whose record the same `layer` stands for other tokens."""
    record = training_record(folder)
    if record.get("backbone_weights") == backbone.weights and LAYERS_COUNTED_FROM not in record:
        raise InputError(
            f"{folder} holds a run of an earlier release, whose layer N of {backbone.checkpoint} "
            "is this release's layer N + 1. It still serves as a checkpoint; to train, choose "
            "another folder"
        )


def _model_and_inputs(
    recipe: Recipe, backbone: Backbone | None, frames: Frames, seed: int
) -> tuple[SlotAutoencoder | Dinosaur, Features]:
    """Build the untrained model, and cache what it sees of each frame: tokens, or pixels."""
    if backbone:
        tokens = frames.tokens(backbone)
        with seeded("weights", seed):
            dinosaur = Dinosaur(
                backbone.checkpoint,
                tokens=int(tokens.lengths[0]),
                token_width=tokens.width,
                layer=backbone.layer,
                layer_is_index=False,
                **recipe.architecture,
            )
        return dinosaur, tokens
    with seeded("weights", seed):
        autoencoder = SlotAutoencoder(**recipe.architecture)
    side = autoencoder.side
    pixels = frames.features(
        lambda images: pixel_tokens(images, side).unbind(), {"side": side}, torch.uint8
    )
    return autoencoder, pixels


def _draw_masks(encoder: SlotEncoder, images: list[Image], title: str) -> Image:
    """Draw the images, and under them each pixel tinted by its largest slot."""
    frames = [np.asarray(image) for image in images]
    overlays = []
    for frame, masks in zip(frames, as_array(encoder(images).masks), strict=True):
        tints = paint_labels(winners_of(masks, frame.shape[:2]))
        overlays.append(frame // 2 + tints // 2)
    return contact_sheet([(title, frames), ("each pixel's largest slot", overlays)])
