"""Measure a submission with soft masks of the frame's size, and what storing them changes."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measuring import MEGABYTE, against
from scipy import ndimage, special
from synthetic_slots import SlotMaker, true_masks

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.pairs.selection import Selection

PAIRS = 100  # of each of the two splits
STORED_FRAMES = 3 * PAIRS  # a training pair needs one frame, and a test pair two
BLUR_PIXELS = 7
LOGIT_INSIDE_MASK = 6
LARGEST_CHANGE_ALLOWED = {"strict": 0, "soft": 0.001}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "data", help=f"a build with at least {PAIRS} training and {PAIRS} ID test pairs"
)
data = parser.parse_args().data

limits = dict.fromkeys(ec.Spec.load("editclevr").splits, 0)
limits.update(train=PAIRS, test_id=PAIRS)
rng = np.random.default_rng(0)
slot_maker = SlotMaker(rng, width=128, noise=2)


def soft_masks(label_map: Any) -> Any:
    """Blur the true masks, and add noise to every pixel, which makes them hard to compress."""
    masks = true_masks(label_map).astype(np.float32)
    blurred = ndimage.uniform_filter(masks, size=(1, BLUR_PIXELS, BLUR_PIXELS))
    noise = rng.standard_normal(masks.shape, np.float32)
    return special.softmax(LOGIT_INSIDE_MASK * blurred + noise, axis=0)


rows = []
for pair in Selection(open_source(data), limits).chosen.values():
    row: dict[str, Any] = {"pair_id": pair.pair_id}
    for frame in pair.frames:
        row[f"vectors_{frame}"] = slot_maker.vectors(getattr(pair.truth, frame))
        row[f"masks_{frame}"] = soft_masks(pair.label_map(frame))
    rows.append(row)

with tempfile.TemporaryDirectory() as scratch:
    path = ec.write_submission(Path(scratch, "submission"), rows, data=data, limits=limits)
    megabytes_per_frame = path.stat().st_size / STORED_FRAMES / MEGABYTE
    against("MB for a pair of two frames", 2 * megabytes_per_frame, most=0.3)
    for matching, allowed in LARGEST_CHANGE_ALLOWED.items():
        scorer = ec.Scorer(data, matching=matching, limits=limits)
        in_memory = scorer.fit(rows).score(rows).flat()
        stored = ec.score(path, data, matching=matching).flat()
        change = max(abs(stored[name] - in_memory[name]) for name in in_memory)
        against(f"largest change of a {matching} figure", change, most=allowed)
