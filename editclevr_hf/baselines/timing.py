"""Estimate how long training would take on this processor, with no data and no downloads."""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.hub_ids import TEXT_WIDTHS, TOKEN_SHAPES
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import Recipe
from editclevr_hf.baselines.training import seeded
from editclevr_hf.baselines.vqa.models import VqaTransformer
from editclevr_hf.baselines.vqa.recipes import (
    ORACLE_SHAPE,
    QUESTION_TOKENS,
    SLOTS,
    Shape,
    StudyRecipe,
)

_LONG_ENOUGH_TO_TIME = 0.1  # seconds: shorter passes are mostly overhead that a full batch shares
_SECONDS_PER_UNIT = {"years": 365 * 86_400, "days": 86_400, "hours": 3_600, "minutes": 60}


def token_shape(recipe: Recipe, hardware: Hardware) -> Shape:
    """Return the (tokens, width) that the recipe's backbone gives for an image."""
    if recipe.backbone in TOKEN_SHAPES:
        return TOKEN_SHAPES[recipe.backbone]
    backbone = Backbone(str(recipe.backbone), layer=recipe.layer, device=str(hardware.device))
    _, rows, columns, width = backbone([torch.zeros(1, 1, 3).numpy()]).shape
    return rows * columns, width


def seconds_to_train_slots(recipe: Recipe, hardware: Hardware) -> float:
    """Estimate the time of all of a slot model's training steps."""
    model: SlotAutoencoder | Dinosaur
    with seeded("timing"):
        if recipe.backbone:
            shape = token_shape(recipe, hardware)
            model = Dinosaur(recipe.backbone, *shape, **recipe.architecture)
        else:
            model = SlotAutoencoder(**recipe.architecture)
            shape = model.side**2, 3

        def random_batch(rows: int) -> dict[str, Tensor]:
            return {"inputs": torch.rand(rows, *shape)}

        return _seconds_to_train(model, random_batch, recipe.schedule, hardware)


def seconds_to_train_cell(
    representation: str, depth: int, recipe: StudyRecipe, slot_recipe: Recipe, hardware: Hardware
) -> float:
    """Estimate the time of all training steps of one cell of the study, with T5's features.

    A user's own encoder is taken to give as many tokens as DINOv2, whose place it takes.
    """
    dense = token_shape(slot_recipe, hardware)
    slots = SLOTS, slot_recipe.architecture["width"]
    kind = representation.removesuffix("-resized")
    image = {"oracle": ORACLE_SHAPE, "dinosaurv2": slots, "dinov2": dense, "encoder": dense}.get(
        kind
    )
    resize = None
    if representation.endswith("-resized"):
        resize = dense if kind == "dinosaurv2" else slots
    text_width = TEXT_WIDTHS[str(recipe.text_model)]

    def random_batch(rows: int) -> dict[str, Tensor]:
        batch = {
            "text": torch.rand(rows, QUESTION_TOKENS, text_width),
            "text_real": torch.ones(rows, QUESTION_TOKENS, dtype=torch.bool),
            "answers": torch.zeros(rows, dtype=torch.long),
        }
        if image:
            batch["image"] = torch.rand(rows, *image)
            batch["image_real"] = torch.ones(rows, image[0], dtype=torch.bool)
        return batch

    with seeded("timing"):
        image_width = image[1] if image else None
        model = VqaTransformer(text_width, image_width, resize, depth, recipe.heads, recipe.dropout)
        return _seconds_to_train(model, random_batch, recipe.schedule, hardware)


def _seconds_to_train(
    model: nn.Module,
    random_batch: Callable[[int], dict[str, Tensor]],
    schedule: Schedule,
    hardware: Hardware,
) -> float:
    """Time a forward and backward pass, and scale it to the whole schedule.

    A whole batch of a paper's recipe can take a minute, so the pass gets only as many rows as
    it needs to be timed.
    """

    def time_pass(rows: int) -> float:
        batch = random_batch(rows)
        start = time.perf_counter()
        with hardware.autocast():
            loss = model(**batch)["loss"]
        loss.backward()
        return time.perf_counter() - start

    model.train()
    time_pass(1)  # the first pass also allocates memory and chooses kernels
    rows = 1
    seconds = time_pass(rows)
    while seconds < _LONG_ENOUGH_TO_TIME and rows < schedule.batch_size:
        rows = min(4 * rows, schedule.batch_size)
        seconds = time_pass(rows)
    return seconds / rows * schedule.batch_size * schedule.steps


def in_words(seconds: float) -> str:
    """Word a rough duration, such as "about 12 days"."""
    for unit, length in _SECONDS_PER_UNIT.items():
        if seconds >= 2 * length:
            two_digits = float(f"{seconds / length:.2g}")
            return f"about {two_digits:,.0f} {unit}"
    return "a minute or two"
