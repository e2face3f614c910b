"""A pytest plugin that fails a test in which this repository's code uses something deprecated.

A warnings filter by module cannot do that: scikit-learn, for one, reports its own file as the place
of a deprecation. So this reads the stack. What one library says about another stays a warning.
Only the tests' own process is watched.
"""

import sys
import traceback
import warnings
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
# These stand between a caller and the library that warns, as decorators and reporters.
GO_BETWEENS = {"warnings", "_py_warnings", "contextlib", "functools", "typing_extensions", __name__}


@pytest.hookimpl(wrapper=True, trylast=True)  # inside pytest's own capture of warnings
def pytest_collection():
    warnings.showwarning = failing_on_own_deprecations(warnings.showwarning)
    return (yield)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_protocol():
    warnings.showwarning = failing_on_own_deprecations(warnings.showwarning)
    return (yield)


def failing_on_own_deprecations(show_warning):
    """Wrap `warnings.showwarning`, which pytest puts back after each test."""

    def show_or_fail(message, category, *details):
        # torch's C++ code reports its deprecations as a UserWarning.
        if issubclass(category, DEPRECATIONS) or "deprecated" in str(message):
            caller = own_caller()
            if caller:
                pytest.fail(f"{caller} uses something deprecated: {message}")
        show_warning(message, category, *details)

    return show_or_fail


def own_caller():
    """Return the file and line that called the library which is warning, if that file is ours."""
    library = None
    for frame, line in traceback.walk_stack(sys._getframe()):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in GO_BETWEENS or package == library:
            continue
        path = Path(frame.f_code.co_filename)
        if path.is_relative_to(ROOT) and "site-packages" not in path.parts:
            return f"{path.relative_to(ROOT)}:{line}"
        if library is not None:
            return None
        library = package
    return None
