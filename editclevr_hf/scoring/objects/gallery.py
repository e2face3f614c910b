"""A few failures of each kind, kept in the result for the report to draw."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.files import encode_png
from editclevr_hf.metrics.matching import Match, pixel_masks
from editclevr_hf.metrics.outcomes import CAUSES, DecodedFrame
from editclevr_hf.metrics.references import label_names
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scoring.objects.submissions import read_submission
from editclevr_hf.scoring.pairs.summary import ScoredPair, one_of_each_cause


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
                if not reading.match.confident[index]:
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


def pick_failures(
    judged: Sequence[DecodedPair], suites: Sequence[str], submission: Path | None, *, authors: bool
) -> list[dict[str, Any]]:
    """One failure per cause in each of `suites`, with the masks that were matched."""
    picked = one_of_each_cause(judged, CAUSES, suites)
    entries = {
        name: {
            "pair_id": name,
            "split": one.case.split,
            "cause": one.cause,
            "notes": one.misreads(),
        }
        for name, one in picked.items()
    }
    for row in read_submission(submission, only=set(picked)) if submission else ():
        one = picked[row["pair_id"]]
        for frame, reading in zip(FRAMES, (one.before, one.after), strict=True):
            if f"masks_{frame}" in row:
                shape = one.case.labels(frame).shape
                png = encode_png(_label_map(row[f"masks_{frame}"], shape, reading.match, authors))
                entries[row["pair_id"]][f"matched_{frame}"] = base64.b64encode(png).decode()
    return list(entries.values())


def _label_map(
    masks: NDArray[Any], shape: tuple[int, ...], match: Match, authors: bool
) -> NDArray[Any]:
    labels = np.zeros(shape, np.uint8).ravel()
    if len(masks):
        regions = pixel_masks(masks, shape, authors=authors)[1][match.mask]
        for index in np.argsort(-regions.sum(axis=1)):
            if match.assigned[index]:
                labels[regions[index]] = index + 1
    return labels.reshape(shape)
