"""Measure DINOv2-B's localization on several datasets, to show the effect of render noise."""

import argparse
from typing import Any

import numpy as np
from datasets import load_dataset

import editclevr_hf as ec

PAIRS = 20  # of each split

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="+", metavar="DIR")
folders = parser.parse_args().folders
encoder = ec.baseline("dinov2-oracle")


def predict(row: dict[str, Any]) -> dict[str, Any]:
    """Return the vectors of a pair's objects in both frames, pooled under the true masks."""
    prediction = {}
    for frame in ("before", "after"):
        label_map = np.asarray(row[f"mask_{frame}"])
        masks = np.stack([label_map == index + 1 for index in range(row["num_objects"])])
        [vectors] = encoder([row[f"image_{frame}"]], [masks])
        prediction[f"vectors_{frame}"] = vectors
    return prediction


for folder in folders:
    metric = ec.load_metric()
    for split in ("test_id", "test_noop"):
        for row in load_dataset(folder, split=split, streaming=True).take(PAIRS):
            metric.add(prediction=predict(row), reference=row)
    scores = metric.compute()
    figures = " ".join(f"{name} {scores[name]:.3f}" for name in ("eoa", "cls", "ned"))
    print(folder, figures)
