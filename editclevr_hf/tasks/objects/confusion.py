"""Which values each probe takes for which."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from editclevr_hf.tasks.objects.gallery import DecodedPair


def confusions(judged: Sequence[DecodedPair], suites: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By suite and factor: `values`, and `counts[true][read]` of after frames' found objects."""
    found = {}
    for suite in suites:
        rows = [one for one in judged if suite in one.case.suites]
        labels = [
            np.stack([one.case.truth.after, one.after.labels])[:, one.after.match.usable]
            for one in rows
            if one.after.labels is not None
        ]
        if labels:
            true, read = np.concatenate(labels, axis=1)
            found[suite] = {
                factor: {
                    "values": list(values),
                    "counts": _counts(true[:, i], read[:, i], len(values)),
                }
                for i, (factor, values) in enumerate(rows[0].case.vocabulary.factors.items())
            }
    return found


def _counts(true: Any, read: Any, size: int) -> list[list[int]]:
    return list(np.bincount(true * size + read, minlength=size**2).reshape(size, size).tolist())
