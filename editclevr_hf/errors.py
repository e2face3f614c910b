"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class EditCLEVRError(Exception):
    """Something outside the package is wrong, and the message says what."""


class InputError(EditCLEVRError, ValueError):
    """An argument, a row or a file cannot be used."""


class MissingExtraError(EditCLEVRError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def error_context(subject: str) -> Iterator[None]:
    """Prefix any InputError with what was being read, such as a pair or a field."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. In a clone of editclevr-hf, run: "
            f'pip install ".[{extra}]"'
        ) from None
