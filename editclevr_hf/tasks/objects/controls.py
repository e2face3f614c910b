"""Encoders with known behaviour, which show what a score is worth."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL.Image import Image

from editclevr_hf.specs.spec import Spec
from editclevr_hf.tasks.objects.encoders import Oracle
from editclevr_hf.tasks.pairs.selection import LabeledPair


class GroundTruth:
    """One-hot true attributes: the ceiling. It reads labels, so it is no encoder.

    No label changes in a graded pair, so there it turns the changed object's vector a little.
    """

    name = "ground-truth"

    def __call__(self, pair: LabeledPair, width: int = 0) -> dict[str, Any]:
        row: dict[str, Any] = {"pair_id": pair.pair_id}
        for frame in pair.frames:
            labels = getattr(pair.truth, frame)
            sizes = [len(values) for values in pair.vocabulary.factors.values()]
            codes = np.hstack([np.eye(size)[labels[:, i]] for i, size in enumerate(sizes)])
            if frame == "after" and pair.graded:
                codes[pair.graded.object, : sizes[0]] *= 2
            row[f"vectors_{frame}"] = np.pad(codes, [(0, 0), (0, max(0, width - codes.shape[1]))])
        return row

    def rows(self, pairs: Iterable[LabeledPair], specs: Sequence[Spec]) -> Iterator[dict[str, Any]]:
        """Return a row for each pair, all of one width even if the pairs are of two worlds."""
        width = max(sum(map(len, spec.factors.values())) for spec in specs)
        return (self(pair, width) for pair in pairs)


def constant(images: Sequence[Image], masks: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    return [np.ones((len(planes), 8)) for planes in masks]


def random(images: Sequence[Image], masks: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Return noise that is seeded by the pixels, so that any change gives unrelated vectors."""
    return [
        np.random.default_rng(xxhash.xxh3_64_intdigest(image.tobytes())).normal(
            size=(len(planes), 64)
        )
        for image, planes in zip(images, masks, strict=True)
    ]


def pixels(images: Sequence[Image], masks: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Return colour and outline statistics under the true masks, which take no learning."""
    return [
        np.array([_statistics(np.asarray(image), mask) for mask in planes])
        for image, planes in zip(images, masks, strict=True)
    ]


def _statistics(image: NDArray[Any], mask: NDArray[Any]) -> NDArray[Any]:
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return np.ones(15)
    colors = image[rows, columns] / 255
    height, width = np.ptp(rows) + 1, np.ptp(columns) + 1
    unit = len(image) * 5 / 24  # about a large object's height
    outline = [len(rows) ** 0.5 / unit, height / unit, width / unit, len(rows) / (height * width)]
    brightness = np.quantile(colors.mean(axis=1), (0.05, 0.5, 0.95))
    # The constant keeps magnitudes readable after the vector is normalised.
    return np.hstack(
        [colors.mean(0), 3 * colors.std(0), brightness, outline, rows.mean() / len(image), 1]
    )


CONTROLS: dict[str, Any] = {
    "ground-truth": GroundTruth(),
    "constant": Oracle(constant),
    "random": Oracle(random),
    "pixels": Oracle(pixels),
}
