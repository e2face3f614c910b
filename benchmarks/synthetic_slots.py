"""Make up a slot model's output from the ground truth, for the benchmarks of scoring."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import editclevr_hf as ec

SLOTS = 7  # the background, and up to six objects


class SlotMaker:
    """Makes slots in which an object is the sum of a random vector for each of its attributes."""

    def __init__(self, rng: np.random.Generator, width: int, noise: float) -> None:
        self.rng = rng
        self.width = width
        self.noise = noise
        factors = ec.Spec.load("editclevr").factors
        self.class_vectors = [rng.normal(size=(len(names), width)) for names in factors.values()]

    def vectors(self, class_ids: NDArray[Any]) -> NDArray[Any]:
        """Turn class ids [objects, factors] into noisy slots [SLOTS, width].

        The first slot is the background's. It, and those that no object takes, hold only noise.
        """
        objects = np.zeros((len(class_ids), self.width))
        for factor, vectors in enumerate(self.class_vectors):
            objects += vectors[class_ids[:, factor]]
        slots = self.rng.normal(0, self.noise, (SLOTS, self.width))
        slots[1 : len(objects) + 1] += objects
        return slots


def true_masks(label_map: NDArray[Any]) -> NDArray[np.bool_]:
    """Turn a label map [height, width] into a mask for each slot, [SLOTS, height, width]."""
    return np.stack([label_map == slot for slot in range(SLOTS)])
