"""Load a user's model or task from `my.module:name`."""

import importlib
import re
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError

IMPORT_PATH = re.compile(r"(?!sam2:|kmeans:)(\w[\w.]*):([\w.]+)")


def imported(name: str) -> Any:
    """Load a function or a torch module. A class is called without arguments."""
    found = _attribute(name)
    if not callable(found):
        raise InputError(f"{name} is not a function, a torch module or a class")
    return found() if isinstance(found, type) else found


def task_name(name: str) -> str:
    """Return a task's name as it is, or load and register the task at `my.module:TASK`."""
    if not IMPORT_PATH.fullmatch(name):
        return name
    from editclevr_hf.tasks.registry import register_task

    found = _attribute(name)
    task = found() if isinstance(found, type) else found
    register_task(task)
    return str(task.name)


def _attribute(name: str) -> Any:
    path = IMPORT_PATH.fullmatch(name)
    if not path:
        raise InputError(f"expected my.module:encoder, not {name!r}")
    module, attributes = path.groups()
    sys.path.insert(0, str(Path.cwd()))
    try:
        return reduce(getattr, attributes.split("."), importlib.import_module(module))
    except (ModuleNotFoundError, AttributeError) as error:
        raise InputError(f"cannot load {name}: {error}") from None
