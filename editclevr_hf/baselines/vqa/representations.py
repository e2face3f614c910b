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
from editclevr_hf.baselines.vqa.recipes import SLOTS, Shape, slots_folder
from editclevr_hf.data.schema import Row
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.specs.spec import CLEVRTEX, built_in
from editclevr_hf.tasks.objects.closeness import are_close
from editclevr_hf.tasks.objects.encoders import Encoder, details_of, name_of
from editclevr_hf.tasks.objects.seeding import seeded_vectors

_BATCH_SIZE = 64
_HALF_PRECISION = 0.01  # how far cached features may be from fresh ones, as a share of their norm


@dataclass
class Representations:
    """Computes the representations of one variant's images.

    Its DINOSAURv2 is trained on `train`, in `folder`, when it is first needed.
    """

    train: Frames
    folder: Path
    slot_recipe: Recipe
    encoder: Encoder | None
    seed: int
    hardware: Hardware
    compile: bool = False
    slot_centres: bool = False

    def features(self, name: str, frames: Frames) -> Features | None:
        """Return the representation `name` of each image. `question-only` has none."""
        kind = name.removesuffix("-resized")
        if kind == "question-only":
            return None
        if kind == "dinov2":
            return frames.tokens(self._backbone)
        if kind == "dinosaurv2":
            return self._slots(frames)
        if kind == "oracle":
            return _oracle_features(frames)
        return self._encoder_features(frames)

    def target_shape(self, name: str) -> Shape | None:
        """Return the (tokens, width) to which a representation is resized, if it is."""
        if name == "dinosaurv2-resized":
            tokens = self.train.tokens(self._backbone)
            return int(tokens.lengths[0]), tokens.width
        if name.endswith("-resized"):
            return SLOTS, self.slot_recipe.architecture["width"]
        return None

    def details(self, name: str) -> dict[str, Any]:
        """Return what a cell records of the model that gives its representation."""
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
        recipe, folder = self.slot_recipe, slots_folder(self.folder)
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

    def _encoder_features(self, frames: Frames) -> Features:
        """Return the features of the user's encoder, which are cached in this study alone."""
        frames = replace(frames, cache=self.folder / "features")
        details = self.details("encoder")
        # The details key the cache, and hold the hash of a torch module's weights. Only their
        # outputs tell apart two versions of a plain function, or of a module's code.
        self._require_same_outputs(frames, details)
        return frames.features(self._encode, details)

    def _encode(self, images: list[Image]) -> list[Tensor]:
        return [torch.tensor(vectors) for vectors in seeded_vectors(self.encoder, images)]

    def _require_same_outputs(self, frames: Frames, details: dict[str, Any]) -> None:
        """Encode the first image again, and refuse to go on if the cache holds other features."""
        first_frame = replace(frames, limit=1)
        cached, _ = first_frame.features(self._encode, details).batch(np.arange(1))
        [once] = seeded_vectors(self.encoder, list(first_frame.images()))
        [twice] = seeded_vectors(self.encoder, list(first_frame.images()))
        is_repeatable = are_close(once, twice, _HALF_PRECISION)  # or nothing can be told
        if is_repeatable and not are_close(once, cached[0].numpy(), _HALF_PRECISION):
            raise InputError(
                f"{frames.cache} holds the features of another encoder of the same name; "
                "choose another folder"
            )


def _oracle_features(frames: Frames) -> Features:
    def compute(done: int) -> Iterator[Sequence[Tensor]]:
        rows = frames.source.rows(frames.split, ["objects", "camera"])
        return ([_true_objects(row)] for row in itertools.islice(rows, done, len(frames)))

    key = {"of": f"objects of {frames.split}", "digest": frames.digest}
    return cached_features(frames.cache, key, len(frames), compute)


def _true_objects(row: Row) -> Tensor:
    """Describe each object by its one-hot attributes, and its place along the camera's axes.

    The questions' relations are defined by those axes.
    """
    objects = row["objects"]
    one_hots = []
    for factor, values in built_in(CLEVRTEX).factors.items():
        labels = [scene_object[factor] for scene_object in objects]
        one_hots.append(np.eye(len(values))[labels])
    positions = np.array([scene_object["position"][:2] for scene_object in objects])
    places = positions @ Camera(tuple(row["camera"])).ground_axes.T
    # Scaled to the spread of the other representations, for which the projection is initialised.
    return torch.from_numpy(np.hstack([3 * np.hstack(one_hots), places]))
