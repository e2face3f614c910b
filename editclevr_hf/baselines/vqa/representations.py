"""What the downstream model is shown of each image."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor

from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.features import Features, cached_features
from editclevr_hf.baselines.frames import Frames
from editclevr_hf.baselines.slots.models import Dinosaur
from editclevr_hf.baselines.slots.recipes import Recipe
from editclevr_hf.baselines.slots.training import backbone_of, train_slots
from editclevr_hf.data.schema import Row
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.specs.spec import QUESTIONS, built_in
from editclevr_hf.tasks.objects.encoders import Encoder, details_of, encode_vectors, name_of

_BATCH_SIZE = 64


@dataclass
class Representations:
    """Those of one variant. Its DINOSAURv2 is trained when it is first needed."""

    train: Frames
    folder: Path
    slot_recipe: Recipe
    encoder: Encoder | None
    seed: int
    hardware: Hardware
    compile: bool = False
    slot_centres: bool = False

    def features(self, name: str, frames: Frames) -> Features | None:
        kind = name.removesuffix("-resized")
        if kind == "question-only":
            return None
        if kind == "dinov2":
            return frames.tokens(self._backbone)
        return {"oracle": _truth, "dinosaurv2": self._slots, "encoder": self._own}[kind](frames)

    def target_shape(self, name: str) -> tuple[int, int] | None:
        if name == "dinosaurv2-resized":
            tokens = self.train.tokens(self._backbone)
            return int(tokens.lengths[0]), tokens.width
        return (7, self.slot_recipe.architecture["width"]) if name.endswith("-resized") else None

    def details(self, name: str) -> dict[str, Any]:
        if name.startswith("encoder"):
            return {"name": name_of(self.encoder), **details_of(self.encoder)}
        if name.startswith("dinosaurv2"):
            return details_of(self._dinosaur) | {"steps": self.slot_recipe.schedule.steps}
        return self._backbone.details if name.startswith("dinov2") else {}

    @cached_property
    def _backbone(self) -> Backbone:
        return backbone_of(self.slot_recipe, self.hardware, self.compile)

    @cached_property
    def _dinosaur(self) -> Dinosaur:
        recipe, folder = self.slot_recipe, self.folder / "dinosaurv2"
        train_slots(
            "dinosaurv2", recipe, self.train, folder, self.seed, self.hardware, self.compile
        )
        return Dinosaur.from_pretrained(folder).to(self.hardware.device)

    def _slots(self, frames: Frames) -> Features:
        tokens, model = frames.tokens(self._backbone), self._dinosaur

        def compute(done: int) -> Iterator[Sequence[Tensor]]:
            for start in range(done, len(frames), _BATCH_SIZE):
                inputs, _ = tokens.batch(np.arange(start, min(start + _BATCH_SIZE, len(frames))))
                with torch.no_grad(), self.hardware.autocast():
                    slots = model.find_slots(self.hardware.move(inputs), self.slot_centres)
                yield slots.unbind()

        key = {"of": f"slots of {frames.split}", "digest": frames.digest, **details_of(model)}
        key |= {"tokens": self._backbone.details, "centres": self.slot_centres}
        return cached_features(frames.cache, key, len(frames), compute)

    def _own(self, frames: Frames) -> Features:
        def encode(images: list[Image]) -> list[Tensor]:
            return [torch.tensor(vectors) for vectors in encode_vectors(self.encoder, images)]

        # Only its output tells two versions of a plain function apart, so its features stay in
        # this study, and the first is computed again before any more are added.
        private, details = replace(frames, cache=self.folder / "features"), self.details("encoder")
        checked = replace(private, limit=1)
        stored = checked.features(encode, details).batch(np.arange(1))[0][0].float()
        first, second = (encode([*checked.images()])[0].float() for _ in range(2))
        if _alike(first, second) and not _alike(first, stored):
            raise InputError(
                f"{private.cache} holds the features of another encoder of the same name; "
                "choose another folder"
            )
        return private.features(encode, details)


def _alike(first: Tensor, second: Tensor) -> bool:
    """Up to half precision."""
    return first.shape == second.shape and bool((first - second).norm() <= 0.01 * first.norm())


def _truth(frames: Frames) -> Features:
    def compute(done: int) -> Iterator[Sequence[Tensor]]:
        rows = frames.source.rows(frames.split, ["objects", "camera"])
        return ([_true_objects(row)] for row in itertools.islice(rows, done, len(frames)))

    key = {"of": f"objects of {frames.split}", "digest": frames.digest}
    return cached_features(frames.cache, key, len(frames), compute)


def _true_objects(row: Row) -> Tensor:
    """One-hot attributes, and the place along the camera's axes, by which relations are defined."""
    objects, axes = row["objects"], Camera(tuple(row["camera"])).ground_axes
    columns = [
        np.eye(len(v))[[one[f] for one in objects]] for f, v in built_in(QUESTIONS).factors.items()
    ]
    places = np.array([one["position"][:2] for one in objects]) @ axes.T
    # Scaled to the spread of the other representations, for which the projection is initialised.
    return torch.from_numpy(np.hstack([3 * np.hstack(columns), places]))
