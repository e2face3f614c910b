"""Read arguments as callers pass them: numpy's numbers, one item for a list, a mistyped name."""

import difflib
import operator
import os
from collections.abc import Collection, Iterable, Mapping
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


def one_of(kind: str, name: Any, known: Collection[str], advice: str = "") -> str:
    """Return `name` if it is known. Otherwise refuse it, and suggest the nearest."""
    if name in known:
        return str(name)
    nearest = difflib.get_close_matches(str(name)[:60], known, 1, 0.5)
    hint = f". Did you mean {nearest[0]!r}? The choices" if nearest else "; the choices"
    message = f"unknown {kind} {name!r:.60}{hint} are: {', '.join(known) or 'none'}"
    raise InputError(f"{message}. {advice}" if advice else message)
