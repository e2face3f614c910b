"""Which values each probe takes for which."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from editclevr_hf.tasks.objects.gallery import DecodedPair


def confusions(scored: Sequence[DecodedPair], suites: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Count the readings of the objects that were found in after frames.

    Each suite and factor gets its `values`, and `counts[true][read]`.
    """
    found: dict[str, dict[str, Any]] = {}
    for suite in suites:
        rows = [row for row in scored if suite in row.pair.suites]
        true_labels, read_labels = [], []
        for row in rows:
            if row.after.labels is not None:
                true_labels.append(row.pair.truth.after[row.after.match.usable])
                read_labels.append(row.after.labels[row.after.match.usable])
        if not true_labels:
            continue
        true, read = np.concatenate(true_labels), np.concatenate(read_labels)
        found[suite] = {}
        for column, (factor, values) in enumerate(rows[0].pair.vocabulary.factors.items()):
            counts = np.zeros((len(values), len(values)), np.int64)
            np.add.at(counts, (true[:, column], read[:, column]), 1)
            found[suite][factor] = {"values": list(values), "counts": counts.tolist()}
    return found
