"""Choose a model's best layer, without a look at any test split."""

from collections.abc import Iterable
from statistics import fmean

from editclevr_hf.results.readouts import layer_of
from editclevr_hf.results.result import Result

_DECIMALS = 9  # so that rounding errors break no tie


def val_accuracy(result: Result) -> float | None:
    """Return the probes' accuracy on `val`, as a mean over the factors, if `val` was scored."""
    by_factor = result["probe_accuracy"]
    return fmean(by_factor.values()) if by_factor else None


def best_layer(results: Iterable[Result]) -> int | None:
    """Return the layer whose probes are most accurate on `val`, and the earliest on a tie.

    Args:
        results: One for each layer of a model, all with the same readout.

    Returns:
        The layer's number; or None if a result has no `val`, or records no layer.
    """
    accuracies = {}
    for result in results:
        layer, accuracy = layer_of(result), val_accuracy(result)
        if layer is None or accuracy is None:
            return None
        accuracies[layer] = round(accuracy, _DECIMALS)
    return max(sorted(accuracies), key=accuracies.__getitem__, default=None)
