"""A split's images, as the features that a model is trained on."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from editclevr_hf.arguments import whole_number
from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.features import Features, cached_features
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, decode_image
from editclevr_hf.prefetch import prefetched
from editclevr_hf.scenes.seeds import stream

_BATCH_SIZE = 32


@dataclass(frozen=True)
class Frames:
    """A fair sample of `limit` images of a split, in stored order; of a pair, the before frame.

    Generated rows are independent draws, so the first ones serve. The authors' are grouped by kind.
    """

    source: Source
    split: str
    limit: int | None = None
    cache: StrPath | None = None

    def __post_init__(self) -> None:
        self.source.splits_named([self.split])  # raises if the dataset lacks it
        if self.limit is not None and whole_number("frames", self.limit) < 1:
            raise InputError(f"at least one image is needed, not {self.limit}")

    def __len__(self) -> int:
        rows = self.source.manifest.splits[self.split].rows
        return int(min(rows, self.limit or rows))

    @property
    def digest(self) -> str:
        """Return the digest of the whole split."""
        return self.source.manifest.splits[self.split].digest

    @property
    def sample(self) -> dict[str, int]:
        """Return what caches and runs record of a drawn sample. For the first rows, nothing."""
        stored = self.source.manifest.splits[self.split]
        drawn = stored.imported and len(self) < stored.rows
        return {"sample": len(self)} if drawn else {}

    def images(self, start: int = 0) -> Iterator[Image]:
        """Yield the images, from number `start` on."""
        column = "image_before" if self.source.spec_of(self.split).has_pairs else "image"
        rows = self.source.rows(self.split, [column])
        if self.sample:
            count = self.source.manifest.splits[self.split].rows
            is_drawn = stream("frames").permutation(count) < len(self)
            rows = itertools.compress(rows, is_drawn)
        for row in itertools.islice(rows, start, len(self)):
            yield decode_image(row[column]["bytes"])

    def features(
        self,
        encode: Callable[[list[Image]], Sequence[Tensor]],
        details: Mapping[str, Any],
        dtype: torch.dtype = torch.float16,
    ) -> Features:
        """Return what `encode` gives for each image, from the cache where it is there.

        `details` must tell `encode` apart from every other, since they key the cache.
        """

        def compute(start: int) -> Iterator[Sequence[Tensor]]:
            return map(encode, prefetched(self._decoded_batches(start)))

        key = {"of": self.split, "digest": self.digest, "encoder": dict(details), **self.sample}
        return cached_features(self.cache, key, len(self), compute, dtype)

    def tokens(self, backbone: Backbone) -> Features:
        """Return a backbone's patch tokens for each image, row by row."""
        return self.features(
            lambda images: backbone(images).flatten(1, 2).unbind(), backbone.details
        )

    def _decoded_batches(self, start: int) -> Iterator[list[Image]]:
        images = self.images(start)
        while batch := list(itertools.islice(images, _BATCH_SIZE)):
            yield [image.copy() for image in batch]  # PIL decodes an image when it is first used
