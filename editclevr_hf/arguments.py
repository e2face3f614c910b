"""Read arguments as callers pass them: numpy's numbers, and one item in place of a list."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, overload

from editclevr_hf.errors import InputError


@overload
def whole_number(name: str, value: int, least: int | None = None) -> int: ...
@overload
def whole_number(name: str, value: None, least: int | None = None) -> None: ...
def whole_number(name: str, value: Any, least: int | None = None) -> int | None:
    """Check an argument and return it as a plain int, which JSON can hold. None stays None."""
    if value is None:
        return None
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if least is not None and value < least:
        raise InputError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)


def as_list(items: Any) -> list[Any]:
    """Return the items as a list. A string, a path or a mapping counts as one item."""
    if isinstance(items, str | os.PathLike | Mapping) or not isinstance(items, Iterable):
        return [items]
    return list(items)
