"""Read a spec's file as people type it."""

import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.specs.sections import without_repeats

MAX_BYTES = 2**17


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file, with its keys and text in lower case."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 1024} KiB")
    try:
        return dict(in_lower_case(tomllib.loads(content.decode("utf-8-sig"))))
    except UnicodeError:
        raise InputError("it is not UTF-8 text; save it again as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}") from None


def in_lower_case(value: Any) -> Any:
    """Put all text in nested tables and lists in lower case, and drop stray spaces."""
    if isinstance(value, Mapping):
        keys = without_repeats(tuple(in_lower_case(key) for key in value))
        return dict(zip(keys, map(in_lower_case, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return [in_lower_case(item) for item in value]
    if isinstance(value, str):
        # An editor may write "ü" as one character or as two.
        return unicodedata.normalize("NFC", " ".join(value.lower().split()))
    return value
