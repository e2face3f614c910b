"""The size of a submission with soft masks of the frame's size, and what storing them changes."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measuring import against
from scipy import ndimage, special

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.pairs.selection import Selection

EDITCLEVR = ec.Spec.load("editclevr")
LIMITS = dict.fromkeys(EDITCLEVR.splits, 0) | {"train": 100, "test_id": 100}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="a build with at least 100 training and 100 ID test pairs")
data, rng, rows = parser.parse_args().data, np.random.default_rng(0), []
codes = [rng.normal(size=(len(names), 128)) for names in EDITCLEVR.factors.values()]
for case in Selection(open_source(data), LIMITS).chosen.values():
    row: dict[str, Any] = {"pair_id": case.pair_id}
    for frame in case.frames:  # seven slots, with blurred masks and noise in every pixel
        labels, slots = getattr(case.truth, frame), rng.normal(0, 2, (7, 128))
        slots[1 : len(labels) + 1] += sum(code[labels[:, i]] for i, code in enumerate(codes))
        true = case.labels(frame) == np.arange(7)[:, None, None]
        logits = 6 * ndimage.uniform_filter(true.astype("f4"), (1, 7, 7))
        masks = special.softmax(logits + rng.standard_normal(true.shape, "f4"), axis=0)
        row |= {f"vectors_{frame}": slots, f"masks_{frame}": masks}
    rows.append(row)

with tempfile.TemporaryDirectory() as scratch:
    path = ec.write_submission(Path(scratch, "submission"), rows, data=data, limits=LIMITS)
    against("MB for a pair of two frames", 2 * path.stat().st_size / 300 / 1e6, most=0.3)
    for matching, most in (("strict", 0), ("soft", 0.001)):
        whole = ec.Scorer(data, matching=matching, limits=LIMITS).fit(rows).score(rows).flat()
        stored = ec.score(path, data, matching=matching).flat()
        change = max(abs(stored[name] - whole[name]) for name in whole)
        against(f"largest change of a {matching} figure", change, most=most)
