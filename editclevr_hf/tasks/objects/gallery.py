"""A few failures of each kind, kept in the result for the report to draw."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.references import label_names
from editclevr_hf.files import encode_png
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.tasks.objects.masks import Masks, regions_of
from editclevr_hf.tasks.objects.matching import Match
from editclevr_hf.tasks.objects.outcomes import CAUSES, DecodedFrame
from editclevr_hf.tasks.objects.predictions import Prediction
from editclevr_hf.tasks.pairs.summary import ScoredPair, one_of_each_cause


@dataclass(frozen=True)
class DecodedPair(ScoredPair):
    before: DecodedFrame
    after: DecodedFrame

    def misreads(self) -> list[str]:
        notes, truth = [], self.case.truth
        for frame, labels, reading in zip(
            FRAMES, (truth.before, truth.after), (self.before, self.after), strict=True
        ):
            assert reading.labels is not None
            for index, (true, read) in enumerate(zip(labels, reading.labels, strict=True)):
                number = index if frame == FRAMES[0] else truth.numbers_after[index]
                if not reading.match.usable[index]:
                    notes.append(
                        f"{frame}, object {number}: overlap {reading.match.overlap[index]:.2f}"
                    )
                if reading.match.assigned[index]:
                    names = zip(
                        *(label_names(ids, self.case.vocabulary).values() for ids in (true, read)),
                        strict=True,
                    )
                    notes += [
                        f"{frame}, object {number}: {a} read as {b}" for a, b in names if a != b
                    ]
        return notes


class Gallery:
    """Draws the masks of a failure while they are at hand, if it may be one of those shown."""

    def __init__(self, *, authors: bool) -> None:
        self._authors = authors
        self._first: dict[tuple[str, str], str] = {}  # the least id, by cause and suite
        self._pictures: dict[str, dict[str, str]] = {}

    def offer(self, one: DecodedPair, prediction: Prediction) -> None:
        name, keys = one.case.pair_id, [(one.cause, s) for s in one.case.suites if one.cause]
        if not (leads := [key for key in keys if name <= self._first.get(key, name)]):
            return
        self._first |= dict.fromkeys(leads, name)
        pictures = self._pictures[name] = {}
        for frame, reading in zip(FRAMES, (one.before, one.after), strict=True):
            if (masks := prediction.frames[frame].masks) is not None:
                shape = one.case.labels(frame).shape
                png = encode_png(_label_map(masks, shape, reading.match, self._authors))
                pictures[f"matched_{frame}"] = base64.b64encode(png).decode()

    def entries(self, judged: Sequence[DecodedPair], suites: Sequence[str]) -> list[dict[str, Any]]:
        """One failure per cause in each of `suites`, from pairs in the order of their ids."""
        return [
            {"pair_id": name, "split": one.case.split, "cause": one.cause, "notes": one.misreads()}
            | self._pictures[name]
            for name, one in one_of_each_cause(judged, CAUSES, suites).items()
        ]


def _label_map(masks: Masks, shape: tuple[int, ...], match: Match, authors: bool) -> NDArray[Any]:
    labels = np.zeros(shape, np.uint8).ravel()
    if len(masks):
        regions = regions_of(masks, shape, authors=authors)[match.mask]
        for index in np.argsort(-regions.sum(axis=1)):
            if match.assigned[index]:
                labels[regions[index]] = index + 1
    return labels.reshape(shape)
