"""Check a name that a user has typed against the known ones."""

import difflib
from collections.abc import Collection
from typing import Any

from editclevr_hf.errors import InputError


def one_of(kind: str, name: Any, known: Collection[str], advice: str = "") -> str:
    """Return `name` if it is known. Otherwise refuse it, and suggest the nearest."""
    if name in known:
        return str(name)
    nearest = difflib.get_close_matches(str(name)[:60], known, 1, 0.5)
    hint = f". Did you mean {nearest[0]!r}? The choices" if nearest else "; the choices"
    message = f"unknown {kind} {name!r:.60}{hint} are: {', '.join(known) or 'none'}"
    raise InputError(f"{message}. {advice}" if advice else message)
