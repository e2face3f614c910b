"""Fit DINOv2 probes on fast frames, and read the same scenes from both engines with them."""

import argparse
from typing import Any

import numpy as np
from datasets import load_dataset
from sklearn.preprocessing import normalize

import editclevr_hf as ec
from editclevr_hf.tasks.objects.probes import logistic_regression

FACTORS = ("color", "material", "size", "shape")
TRAIN_FRAMES = 1000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fast", help="built with --noise fresh --scale 0.1")
parser.add_argument(
    "cycles",
    help="built with --engine cycles --noise fresh --scale 0.02 --split test_id --split test_noop",
)
options = parser.parse_args()
encoder = ec.baseline("facebook/dinov2-small")


def read_rows(folder: str, split: str, count: int | None = None) -> list[Any]:
    """Read a split's first `count` rows, or all of them."""
    rows = load_dataset(folder, split=split, streaming=True)
    if count is not None:
        rows = rows.take(count)
    return list(rows)


def encode_objects(row: Any, frame: str) -> Any:
    """Return a unit vector for each object of a frame, pooled under its true mask."""
    label_map = np.asarray(row[f"mask_{frame}"])
    masks = np.stack([label_map == index + 1 for index in range(row["num_objects"])])
    [pooled] = encoder([row[f"image_{frame}"]], [masks])
    return normalize(pooled.cpu())


def fit_probes(rows: list[Any]) -> dict[str, Any]:
    """Fit a linear probe for each factor on the objects of the before frames."""
    vectors = np.concatenate([encode_objects(row, "before") for row in rows])
    objects = []
    for row in rows:
        objects.extend(row["objects_before"])
    probes = {}
    for factor in FACTORS:
        # C keeps the penalty for each frame as it is with C=1 on the full 10,000 frames.
        probe = logistic_regression(c=10_000 / len(rows))
        probes[factor] = probe.fit(vectors, [thing[factor] for thing in objects])
    return probes


def print_scores(engine: str, rows: list[Any], probes: dict[str, Any]) -> None:
    """Print each probe's accuracy on the objects of both frames, and then SGIA and NED."""
    metric = ec.load_metric()
    object_count = 0
    correct = dict.fromkeys(FACTORS, 0)
    for row in rows:
        prediction = {}
        for frame in ("before", "after"):
            vectors = encode_objects(row, frame)
            predicted = {factor: probes[factor].predict(vectors) for factor in FACTORS}
            prediction[f"vectors_{frame}"] = vectors
            prediction[f"objects_{frame}"] = predicted
            objects = row[f"objects_{frame}"]
            object_count += len(objects)
            for factor in FACTORS:
                truth = [thing[factor] for thing in objects]
                correct[factor] += int(np.sum(predicted[factor] == truth))
        metric.add(prediction=prediction, reference=row)
    scores = metric.compute()
    accuracies = ", ".join(f"{factor} {correct[factor] / object_count:.3f}" for factor in FACTORS)
    print(f"{engine}, {object_count} objects: {accuracies}")
    print(f"{engine}: SGIA {scores['sgia']:.3f}, NED {scores['ned']:.3f}")


probes = fit_probes(read_rows(options.fast, "train", TRAIN_FRAMES))

# Both builds begin each split with the same scenes, and the one by Cycles is the shorter.
cycles_rows = []
fast_rows = []
for split in ("test_id", "test_noop"):
    rows = read_rows(options.cycles, split)
    cycles_rows.extend(rows)
    fast_rows.extend(read_rows(options.fast, split, len(rows)))
print_scores("fast", fast_rows, probes)
print_scores("cycles", cycles_rows, probes)
