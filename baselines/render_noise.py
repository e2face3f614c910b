"""DINOv2-B's localization on several datasets, to show how much of it is their render noise."""

import argparse

import numpy as np
from datasets import load_dataset

import editclevr_hf as ec

PAIRS = 20  # of each split
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="+", metavar="DIR")
folders = parser.parse_args().folders
encoder = ec.baseline("dinov2-oracle")

for folder in folders:
    metric = ec.load_metric()
    for split in ("test_id", "test_noop"):
        for row in load_dataset(folder, split=split, streaming=True).take(PAIRS):
            numbers, prediction = np.arange(row["num_objects"])[:, None, None] + 1, {}
            for frame in ("before", "after"):
                masks = np.asarray(row[f"mask_{frame}"]) == numbers
                prediction[f"vectors_{frame}"] = encoder([row[f"image_{frame}"]], [masks])[0]
            metric.add(prediction=prediction, reference=row)
    scores = metric.compute()
    print(folder, *(f"{name} {scores[name]:.3f}" for name in ("eoa", "cls", "ned")))
