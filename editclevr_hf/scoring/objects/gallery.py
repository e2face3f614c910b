"""A few failures of each kind, kept in the result for the report to draw."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.files import encode_png
from editclevr_hf.metrics.matching import Match, pixel_masks
from editclevr_hf.metrics.outcomes import CAUSES
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scoring.objects.submissions import read_submission
from editclevr_hf.scoring.objects.summary import ScoredPair


def pick_failures(
    judged: Sequence[ScoredPair], suites: Sequence[str], submission: Path | None, *, authors: bool
) -> list[dict[str, Any]]:
    """One failure per cause in each of `suites`, with the masks that were matched."""
    picked = {}
    for cause in CAUSES:
        for suite in suites:
            found = (one for one in judged if one.cause == cause and suite in one.case.suites)
            if one := next(found, None):
                picked[one.case.pair_id] = one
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
