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
from editclevr_hf.scenes.studio import HEIGHT, WIDTH
from editclevr_hf.scoring.objects.submissions import read_submission
from editclevr_hf.scoring.objects.summary import ScoredPair
from editclevr_hf.specs.pairs import FRAMES


def pick_failures(
    judged: Sequence[ScoredPair], submission: Path | None, *, authors: bool
) -> list[dict[str, Any]]:
    """One in-distribution and one OOD-core failure per cause, with the masks that were matched."""
    picked = {}
    for cause in CAUSES:
        for suite in ("atomic_id", "cogent_ood_core"):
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
                png = encode_png(_label_map(row[f"masks_{frame}"], reading.match, authors))
                entries[row["pair_id"]][f"matched_{frame}"] = base64.b64encode(png).decode()
    return list(entries.values())


def _label_map(masks: NDArray[Any], match: Match, authors: bool) -> NDArray[Any]:
    labels = np.zeros(HEIGHT * WIDTH, np.uint8)
    if len(masks):
        regions = pixel_masks(masks, (HEIGHT, WIDTH), authors=authors)[1][match.mask]
        for index in np.argsort(-regions.sum(axis=1)):
            if match.assigned[index]:
                labels[regions[index]] = index + 1
    return labels.reshape(HEIGHT, WIDTH)
