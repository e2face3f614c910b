"""A user's own scikit-learn classifier as a probe."""

import re
import sys
from typing import Any

from numpy.typing import NDArray

from editclevr_hf.data.truth import Labels
from editclevr_hf.errors import InputError

_MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def require_classifier(probe: Any) -> None:
    """Refuse anything but an instance of a scikit-learn classifier."""
    from sklearn.base import is_classifier

    if isinstance(probe, type):
        raise InputError(f"probe is the class {probe.__name__}; pass {probe.__name__}()")
    if not (hasattr(probe, "get_params") and is_classifier(probe)):
        raise InputError(f"probe must be a name or a scikit-learn classifier, not {probe!r:.60}")


def describe_classifier(classifier: Any) -> str:
    """Return a classifier's class and settings on one line, the same in every process."""
    from sklearn import config_context
    from sklearn.base import BaseEstimator

    with config_context(print_changed_only=True):
        if isinstance(classifier, BaseEstimator):  # whose usual text leaves out the middle
            text = classifier.__repr__(N_CHAR_MAX=sys.maxsize)
        else:
            text = repr(classifier)
    return _MEMORY_ADDRESS.sub("", " ".join(text.split()))


def fit_clone(classifier: Any, vectors: NDArray[Any], labels: Labels) -> Any:
    """Fit a copy of the classifier. Any seed that it leaves open is 0, so that figures repeat."""
    from sklearn.base import clone

    copy = clone(classifier)
    open_seeds = [
        name
        for name, value in copy.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    # The vectors are used again, and some steps write into their input.
    return copy.set_params(**dict.fromkeys(open_seeds, 0)).fit(vectors.copy(), labels)
