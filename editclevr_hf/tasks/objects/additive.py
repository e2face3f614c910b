"""The additive readout, which assumes only that each factor adds its own part to a vector.

A free linear probe may read an object's colour from its shape, where training ties the two
together. This readout instead predicts a vector for every type of object, seen or not, and reads
an object as the type whose vector is nearest.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.truth import Labels
from editclevr_hf.tasks.objects.probes import Probe

Matrix = NDArray[np.float64]

# Vectors that are exactly additive leave no residuals. Distances are then Euclidean.
_LEAST_VARIANCE = 1e-10
_DECIMALS = 12  # prototypes that differ only by rounding errors must tie, and the first wins


def fit_additive(vectors: NDArray[Any], labels: Labels, value_counts: Sequence[int]) -> list[Probe]:
    """Fit the readout, as a probe for each factor. They share one affine layer over the types.

    Args:
        vectors: The training objects' unit vectors, [objects, width].
        labels: Their class ids, [objects, factors].
        value_counts: How many values each factor has.
    """
    types = np.array(list(itertools.product(*map(range, value_counts))))
    codes = _one_hot(labels, value_counts)
    effects = np.linalg.lstsq(codes, vectors, rcond=None)[0]
    prototypes = (_one_hot(types, value_counts) @ effects).round(_DECIMALS)
    # With the covariance S, the nearest prototype p has the largest  z' S^-1 p - p' S^-1 p / 2.
    weights = _divide_by_covariance(prototypes, residuals=vectors - codes @ effects)
    biases = -0.5 * (weights * prototypes).sum(axis=1)
    layer = np.ascontiguousarray(np.vstack([weights.T, biases]))
    return [Probe((layer,), np.ascontiguousarray(classes)) for classes in types.T]


def _one_hot(labels: Labels, value_counts: Sequence[int]) -> Matrix:
    """Write each factor's label as a one-hot code, and set the codes side by side."""
    columns = zip(value_counts, labels.T, strict=True)
    return np.hstack([np.eye(count)[ids] for count, ids in columns])


def _divide_by_covariance(rows: Matrix, residuals: Matrix) -> Matrix:
    """Multiply `rows` by the inverse of the residuals' covariance, with Ledoit-Wolf shrinkage.

    scikit-learn would build that matrix, whose size is the square of the vectors' width. This
    works along the residuals' principal axes, of which there are no more than objects.
    """
    count, width = residuals.shape
    triangle = np.linalg.qr(residuals, mode="r")
    _, singular_values, axes = np.linalg.svd(triangle, full_matrices=False)
    variances = singular_values**2 / count
    shrinkage = _ledoit_wolf_shrinkage(residuals, variances)
    # Shrinking scales each axis's variance down, and adds this much in every direction.
    added = max(shrinkage * variances.sum() / width, _LEAST_VARIANCE)
    along_axes = rows @ axes.T
    off_axes = rows - along_axes @ axes
    return np.asarray(along_axes / ((1 - shrinkage) * variances + added) @ axes + off_axes / added)


def _ledoit_wolf_shrinkage(residuals: Matrix, variances: Matrix) -> float:
    """Return the share by which to shrink the covariance, whose eigenvalues are `variances`."""
    count, width = residuals.shape
    squared_norm = (variances**2).sum()
    distance_from_sphere = squared_norm - variances.sum() ** 2 / width
    if distance_from_sphere <= 0:
        return 0.0
    squared_lengths = (residuals**2).sum(axis=1)
    sampling_error = ((squared_lengths**2).mean() - squared_norm) / count
    return float(np.clip(sampling_error / distance_from_sphere, 0, 1))
