"""Probes that decode each factor from object vectors. Once fitted, they are plain arrays."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.truth import Labels
from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger

_MIN_MLP_OBJECTS = 20  # early stopping holds out a tenth


@dataclass(frozen=True)
class Probe:
    """Affine layers with ReLUs between, each a weight matrix with its bias as the last row."""

    layers: tuple[NDArray[np.float64], ...]
    classes: NDArray[np.int64]

    def predict(self, vectors: NDArray[Any]) -> NDArray[np.int64]:
        values = vectors
        for depth, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values) @ layer[:-1] + layer[-1]
        return self.classes.take(values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0] > 0)

    def to_arrays(self, name: str) -> dict[str, NDArray[Any]]:
        layers = {f"{name}.{depth}": layer for depth, layer in enumerate(self.layers)}
        return {f"{name}.classes": self.classes, **layers}

    @classmethod
    def from_arrays(cls, name: str, arrays: Mapping[str, NDArray[Any]]) -> "Probe":
        depth = sum(key.startswith(f"{name}.") for key in arrays) - 1
        return cls(tuple(arrays[f"{name}.{i}"] for i in range(depth)), arrays[f"{name}.classes"])


def fit_probe(vectors: NDArray[Any], labels: Labels, kind: str, c: float) -> Probe:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier

    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) == 1:
        return Probe((np.zeros((vectors.shape[1] + 1, 1)),), classes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # said below, in the user's terms
        if kind == "linear":
            model = LogisticRegression(C=c, max_iter=1000).fit(vectors, labels)
            weights, biases = [model.coef_.T], [model.intercept_]
        elif len(labels) < _MIN_MLP_OBJECTS or counts.min() < 2 == len(classes):
            raise InputError(f"{len(labels)} training objects are too few for the MLP probe")
        else:
            model = MLPClassifier((512, 512), early_stopping=True, random_state=42)
            weights, biases = model.fit(vectors, labels).coefs_, model.intercepts_
    if np.max(model.n_iter_) >= model.max_iter:
        logger.warning(
            f"A {kind} probe stopped at the protocol's limit of {model.max_iter} iterations."
        )
    layers = (np.vstack(layer).astype(np.float64) for layer in zip(weights, biases, strict=True))
    return Probe(tuple(np.ascontiguousarray(layer) for layer in layers), classes)
