"""Fit DINOv2 probes on fast frames, and read the same scenes from both engines with them."""

import argparse
from typing import Any

import numpy as np
from datasets import load_dataset
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import editclevr_hf as ec

FACTORS, FRAMES, TRAIN_FRAMES = ("color", "material", "size", "shape"), ("before", "after"), 1000
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fast", help="built with --noise fresh --scale 0.1")
parser.add_argument(
    "cycles",
    help="built with --engine cycles --noise fresh --scale 0.02 --split test_id --split test_noop",
)
fast, cycles = vars(parser.parse_args()).values()
encoder = ec.baseline("facebook/dinov2-small")


def rows_of(folder: str, split: str, count: int | None = None) -> list[Any]:
    rows = load_dataset(folder, split=split, streaming=True)
    return list(rows.take(count) if count else rows)


def vectors(row: Any, frame: str) -> Any:
    masks = np.asarray(row[f"mask_{frame}"]) == np.arange(row["num_objects"])[:, None, None] + 1
    return normalize(encoder([row[f"image_{frame}"]], [masks])[0].cpu())


train = rows_of(fast, "train", TRAIN_FRAMES)
seen = np.concatenate([vectors(row, "before") for row in train])
probes = {
    factor: LogisticRegression(C=10_000 / len(train), max_iter=1000).fit(
        seen, [thing[factor] for row in train for thing in row["objects_before"]]
    )
    for factor in FACTORS
}
references = {split: rows_of(cycles, split) for split in ("test_id", "test_noop")}
same_scenes = [row for split, rows in references.items() for row in rows_of(fast, split, len(rows))]
for engine, rows in ("fast", same_scenes), ("cycles", [r for s in references.values() for r in s]):
    metric, right = ec.load_metric(), []
    for row in rows:
        prediction = {f"vectors_{frame}": vectors(row, frame) for frame in FRAMES}
        for frame in FRAMES:
            read = {f: probe.predict(prediction[f"vectors_{frame}"]) for f, probe in probes.items()}
            prediction[f"objects_{frame}"] = read
            objects = enumerate(row[f"objects_{frame}"])
            right += [[read[f][index] == thing[f] for f in FACTORS] for index, thing in objects]
        metric.add(prediction=prediction, reference=row)
    scores = metric.compute()
    shares = ", ".join(f"{f} {x:.3f}" for f, x in zip(FACTORS, np.mean(right, axis=0), strict=True))
    print(f"{engine}, {len(right)} objects: {shares}")
    print(f"{engine}: SGIA {scores['sgia']:.3f}, NED {scores['ned']:.3f}")
