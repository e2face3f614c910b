"""Load a user's encoder from `my.module:encoder`."""

import importlib
import re
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError

IMPORT_PATH = re.compile(r"(?!sam2:)(\w[\w.]*):([\w.]+)")


def imported(name: str) -> Any:
    """A function or a torch module as it is; a class is called without arguments."""
    if not (path := IMPORT_PATH.fullmatch(name)):
        raise InputError(f"expected my.module:encoder, not {name!r}")
    sys.path.insert(0, str(Path.cwd()))
    try:
        found: Any = reduce(getattr, path[2].split("."), importlib.import_module(path[1]))
    except (ModuleNotFoundError, AttributeError) as error:
        raise InputError(f"cannot load {name}: {error}") from None
    if not callable(found):
        raise InputError(f"{name} is not a function, a torch module or a class")
    return found() if isinstance(found, type) else found
