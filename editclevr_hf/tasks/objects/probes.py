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
_MAX_LINEAR_ITERATIONS = 1000
_MLP_HIDDEN_LAYERS = (512, 512)
_MLP_SEED = 42


@dataclass(frozen=True)
class Probe:
    """Affine layers with ReLUs between, each a weight matrix with its bias as the last row."""

    layers: tuple[NDArray[np.float64], ...]
    classes: NDArray[np.int64]

    def predict(self, vectors: NDArray[Any]) -> NDArray[np.int64]:
        """Return the class of each vector."""
        values = vectors
        for depth, layer in enumerate(self.layers):
            if depth > 0:
                values = np.maximum(values, 0)
            weights, bias = layer[:-1], layer[-1]
            values = values @ weights + bias
        if values.shape[1] == 1:  # of two classes, scikit-learn scores only the second
            return np.where(values[:, 0] > 0, self.classes[-1], self.classes[0])
        return np.asarray(self.classes[values.argmax(axis=1)])

    def to_arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """Return the arrays to save: NAME.classes, and the layers as NAME.0, NAME.1, ..."""
        layers = {f"{name}.{depth}": layer for depth, layer in enumerate(self.layers)}
        return {f"{name}.classes": self.classes, **layers}

    @classmethod
    def from_arrays(cls, name: str, arrays: Mapping[str, NDArray[Any]]) -> "Probe":
        """Read the probe that `to_arrays` saved under `name`."""
        keys = [key for key in arrays if key.startswith(f"{name}.")]
        layer_count = len(keys) - 1  # all but the classes
        layers = tuple(arrays[f"{name}.{depth}"] for depth in range(layer_count))
        return cls(layers, arrays[f"{name}.classes"])


def fit_probe(vectors: NDArray[Any], labels: Labels, kind: str, c: float) -> Probe:
    """Fit a probe of one factor: "linear", with the inverse penalty `c`, or else an MLP."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) == 1:
        constant_layer = np.zeros((vectors.shape[1] + 1, 1))
        return Probe((constant_layer,), classes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # said below, in the user's terms
        if kind == "linear":
            model = logistic_regression(c).fit(vectors, labels)
            weights, biases = [model.coef_.T], [model.intercept_]
        else:
            # With two classes, early stopping holds out some of each, and so needs two of each.
            has_lone_object = len(classes) == 2 and counts.min() < 2
            if len(labels) < _MIN_MLP_OBJECTS or has_lone_object:
                raise InputError(f"{len(labels)} training objects are too few for the MLP probe")
            model = MLPClassifier(_MLP_HIDDEN_LAYERS, early_stopping=True, random_state=_MLP_SEED)
            model.fit(vectors, labels)
            weights, biases = model.coefs_, model.intercepts_
    if np.max(model.n_iter_) >= model.max_iter:
        logger.warning(
            f"A {kind} probe stopped at the protocol's limit of {model.max_iter} iterations."
        )
    layers = [
        np.ascontiguousarray(np.vstack([weight, bias]), np.float64)
        for weight, bias in zip(weights, biases, strict=True)
    ]
    return Probe(tuple(layers), classes)


def logistic_regression(c: float) -> Any:
    """Return an unfitted linear probe with the inverse penalty `c`."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(max_iter=_MAX_LINEAR_ITERATIONS)
    # scikit-learn 1.10 replaces `C` by its inverse `alpha`, and does not exist for Python 3.11.
    if "alpha" in model.get_params():
        return model.set_params(alpha=1 / c)
    return model.set_params(C=c)
