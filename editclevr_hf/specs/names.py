"""The names of benchmarks, and what a split's name says about its role."""

import re
from collections.abc import Collection

from editclevr_hf.errors import InputError

ROLES = ("train", "val", "test")
_ROLE_BY_NAME = {"train": "train", "val": "val", "validation": "val", "valid": "val", "dev": "val"}

_UNNAMED = "custom"
_MAX_LENGTH = 60


def role_from_name(split: str, suite: str | None = None) -> str:
    """Return the role of a split that states none. Its name may begin with its suite's."""
    if suite:
        split = split.removeprefix(f"{suite}_")
    return _ROLE_BY_NAME.get(split, "test")


def checked_name(name: str) -> str:
    """Return the name that a spec states, or refuse it."""
    if len(name) > _MAX_LENGTH or not re.fullmatch(r"\w[\w .-]*", name):
        raise InputError(
            f"a name has up to {_MAX_LENGTH} letters, digits, spaces, dots, dashes and underscores"
        )
    return name


def name_from_file(stem: str) -> str:
    """Make a spec's name of its file's."""
    name = re.sub(r"[^\w.-]+", "_", stem.lower()).strip("_.-")
    return name[:_MAX_LENGTH] or _UNNAMED


def custom_name(stated: str | None, reserved: Collection[str]) -> str:
    """Return the name of a spec that is not built in, which never reads as a built-in one's."""
    if stated is None:
        return _UNNAMED
    if _letters(stated) in map(_letters, reserved):
        return f"{stated}_{_UNNAMED}"
    return stated


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
