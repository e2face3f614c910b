"""A few failures of each kind, kept in the result for the report to draw."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.references import label_names
from editclevr_hf.data.truth import Labels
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
        """List, in words, each object that was not found and each value that was misread."""
        truth = self.pair.truth
        before = self._misreads_in("before", self.before, truth.before, range(len(truth.before)))
        return before + self._misreads_in("after", self.after, truth.after, truth.numbers_after)

    def _misreads_in(
        self, frame: str, reading: DecodedFrame, labels: Labels, numbers: Iterable[Any]
    ) -> list[str]:
        assert reading.labels is not None
        match, notes = reading.match, []
        for index, number in enumerate(numbers):
            subject = f"{frame}, object {number}"
            if not match.usable[index]:
                notes.append(f"{subject}: overlap {match.overlap[index]:.2f}")
            if match.assigned[index]:
                true = label_names(labels[index], self.pair.vocabulary)
                read = label_names(reading.labels[index], self.pair.vocabulary)
                wrong = [factor for factor in true if true[factor] != read[factor]]
                notes += [f"{subject}: {true[factor]} read as {read[factor]}" for factor in wrong]
        return notes


class Gallery:
    """Draws the masks of a failure while they are at hand, if it may be one of those shown."""

    def __init__(self, *, authors: bool) -> None:
        self._authors = authors
        self._first: dict[tuple[str, str], str] = {}  # the least id, by cause and suite
        self._pictures: dict[str, dict[str, str]] = {}

    def offer(self, row: DecodedPair, prediction: Prediction) -> None:
        """Draw a pair's masks if it is, so far, the first failure of its cause in a suite."""
        if row.cause is None:
            return
        name = row.pair.pair_id
        keys = [(row.cause, suite) for suite in row.pair.suites]
        first_in = [key for key in keys if name <= self._first.get(key, name)]
        if not first_in:
            return
        self._first |= dict.fromkeys(first_in, name)
        self._pictures[name] = {}
        for frame, reading in zip(FRAMES, (row.before, row.after), strict=True):
            masks = prediction.frames[frame].masks
            if masks is not None:
                shape = row.pair.label_map(frame).shape
                png = encode_png(_label_map(masks, shape, reading.match, self._authors))
                self._pictures[name][f"matched_{frame}"] = base64.b64encode(png).decode()

    def entries(self, scored: Sequence[DecodedPair], suites: Sequence[str]) -> list[dict[str, Any]]:
        """Return one failure of each cause in each suite, from pairs in the order of their ids."""
        return [
            {"pair_id": name, "split": row.pair.split, "cause": row.cause, "notes": row.misreads()}
            | self._pictures[name]
            for name, row in one_of_each_cause(scored, list(CAUSES), suites).items()
        ]


def _label_map(masks: Masks, shape: tuple[int, ...], match: Match, authors: bool) -> NDArray[Any]:
    """Paint each matched mask with its object's number, the largest first."""
    labels = np.zeros(shape, np.uint8).ravel()
    if len(masks):
        regions = regions_of(masks, shape, authors=authors)[match.mask]
        for index in np.argsort(-regions.sum(axis=1)):
            if match.assigned[index]:
                labels[regions[index]] = index + 1
    return labels.reshape(shape)
