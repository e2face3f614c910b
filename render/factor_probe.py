"""Show that CLEVRTex's factors can be read from DINOv2 features, on images the probes never saw."""

import argparse
from typing import Any

import numpy as np
from datasets import load_dataset
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import editclevr_hf as ec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="a build with clevrtex_super_easy and clevrtex_cood")
data = parser.parse_args().data
encoder = ec.baseline("facebook/dinov2-small")


def objects_in(config: str, split: str, images: int) -> tuple[Any, dict[str, Any]]:
    vectors, objects = [], []
    for row in load_dataset(data, config, split=split, streaming=True).take(images):
        masks = np.asarray(row["mask"]) == np.arange(len(row["objects"]))[:, None, None] + 1
        vectors.append(normalize(encoder([row["image"]], [masks])[0].cpu()))
        objects += row["objects"]
    labels = {f: np.array([thing[f] for thing in objects]) for f in ("material", "shape", "size")}
    return np.concatenate(vectors), labels


train, train_labels = objects_in("clevrtex_super_easy", "train", 600)
probes = {f: LogisticRegression(C=20, max_iter=1000).fit(train, y) for f, y in train_labels.items()}
for config in ("clevrtex_super_easy", "clevrtex_cood"):
    vectors, labels = objects_in(config, "test", 100)
    small = labels["size"] == 0
    for factor, probe in probes.items():
        right = probe.predict(vectors) == labels[factor]
        print(f"{config} {factor}: {right.mean():.3f}, on small objects {right[small].mean():.3f}")
