"""Show that CLEVRTex's factors can be read from DINOv2 features, on images the probes never saw."""

import argparse
from typing import Any

import numpy as np
from datasets import load_dataset
from sklearn.preprocessing import normalize

import editclevr_hf as ec
from editclevr_hf.tasks.objects.probes import logistic_regression

FACTORS = ("material", "shape", "size")
TRAIN_IMAGES = 600
TEST_IMAGES = 100
SMALL = 0  # the class id of the smallest size

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="a build with clevrtex_super_easy and clevrtex_cood")
data = parser.parse_args().data
encoder = ec.baseline("facebook/dinov2-small")


def encode_objects(config: str, split: str, images: int) -> tuple[Any, dict[str, Any]]:
    """Return the unit vectors of the objects in a split's first images, and their class ids."""
    vectors = []
    objects = []
    for row in load_dataset(data, config, split=split, streaming=True).take(images):
        label_map = np.asarray(row["mask"])
        masks = np.stack([label_map == index + 1 for index in range(len(row["objects"]))])
        [pooled] = encoder([row["image"]], [masks])
        vectors.append(normalize(pooled.cpu()))
        objects.extend(row["objects"])
    labels = {}
    for factor in FACTORS:
        labels[factor] = np.array([thing[factor] for thing in objects])
    return np.concatenate(vectors), labels


train_vectors, train_labels = encode_objects("clevrtex_super_easy", "train", TRAIN_IMAGES)
probes = {
    factor: logistic_regression(c=20).fit(train_vectors, train_labels[factor]) for factor in FACTORS
}
for config in ("clevrtex_super_easy", "clevrtex_cood"):
    vectors, labels = encode_objects(config, "test", TEST_IMAGES)
    small = labels["size"] == SMALL
    for factor, probe in probes.items():
        right = probe.predict(vectors) == labels[factor]
        print(f"{config} {factor}: {right.mean():.3f}, on small objects {right[small].mean():.3f}")
