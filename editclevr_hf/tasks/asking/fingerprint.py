"""Tell two models of one name apart by their code and settings, without calling them."""

import dis
import functools
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

from editclevr_hf.scenes.seeds import digest_of

_DEPTH = 4  # such as from a function to its helper, to a dict of settings, to a model's name
_MAX_SETTINGS = 50  # a larger dict holds data
_LIST_ALTERATIONS = {"append", "extend", "insert", "pop", "remove", "clear", "shuffle"}
_CREDENTIAL = re.compile(r"key|token(?!s|izer)|secret|password", re.IGNORECASE)  # not max_tokens


def fingerprint(model: Any) -> str:
    """Return a digest of a model's code, and of the settings that the code refers to.

    Those are texts, floats, paths and tuples, such as a hosted model's name or its temperature.
    An integer or a boolean tends to be a counter or a flag, so it counts only where it is fixed:
    as an argument, an enclosed variable or a global in capitals. A list may be a log, so it counts
    only in a function that alters none. Credentials are left out, and so is any variable that the
    code itself assigns.
    """
    return digest_of(*_parts(model, _DEPTH))


def _parts(value: Any, depth: int) -> Iterator[object]:
    if isinstance(value, str | float):
        yield value
    elif isinstance(value, PurePath | Enum):
        yield str(value)
    elif depth == 0 or inspect.ismodule(value) or inspect.isclass(value):
        return
    elif isinstance(value, FunctionType):
        yield from _parts_of_code(value.__code__)
        yield from _parts_of_settings(_settings_of(value), depth)
    elif isinstance(value, functools.partial):
        arguments = {str(place): argument for place, argument in enumerate(value.args)}
        yield from _parts(value.func, depth)
        yield from _parts_of_settings(_as_fixed(arguments | value.keywords), depth)
    elif isinstance(value, tuple):
        entries = {str(place): entry for place, entry in enumerate(value[:_MAX_SETTINGS])}
        yield from _parts_of_settings(_as_fixed(entries), depth)
    elif inspect.ismethod(value):
        yield from _parts(value.__func__, depth)
        yield from _parts(value.__self__, depth - 1)
    elif isinstance(value, dict):
        if len(value) <= _MAX_SETTINGS:
            yield from _parts_of_settings(value, depth)
    elif hasattr(value, "__dict__"):
        methods = {name: getattr(type(value), name, None) for name in ("__call__", "batch")}
        # A client's private attributes hold its connections and caches.
        attributes = {
            name: attribute
            for name, attribute in vars(value).items()
            if depth == _DEPTH or not name.startswith("_")
        }
        yield from _parts_of_settings(methods | attributes, depth)


def _parts_of_settings(settings: Mapping[Any, Any], depth: int) -> Iterator[object]:
    for name in sorted(key for key in settings if isinstance(key, str)):
        if not _CREDENTIAL.search(name):
            yield from _parts(settings[name], depth - 1)


def _as_fixed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Write the integers and booleans as text, so that they count."""
    return {
        name: str(value) if isinstance(value, int) else value for name, value in settings.items()
    }


def _settings_of(function: FunctionType) -> dict[str, Any]:
    """Return the globals, enclosed variables and default arguments that a function only reads."""
    steps = list(_instructions(function.__code__))
    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    settings = {name: function.__globals__.get(name) for name in read}
    constants = {name: value for name, value in settings.items() if name.isupper()}
    settings |= _as_fixed(constants | _bound_variables(function))
    if not any(map(_may_alter_a_list, steps)):
        lists = {name: value for name, value in settings.items() if isinstance(value, list)}
        settings |= {name: tuple(entries) for name, entries in lists.items()}
    return {name: value for name, value in settings.items() if name not in assigned}


def _may_alter_a_list(step: dis.Instruction) -> bool:
    if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        return step.argval in _LIST_ALTERATIONS
    return step.opname == "STORE_SUBSCR"


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of a function, and of the functions that it defines."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _bound_variables(function: FunctionType) -> dict[str, Any]:
    """Return a function's enclosed variables and default arguments."""
    code = function.__code__
    variables = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable has no value yet
            variables[name] = cell.cell_contents
    last_arguments = reversed(code.co_varnames[: code.co_argcount])
    variables.update(zip(last_arguments, reversed(function.__defaults__ or ()), strict=False))
    return variables | (function.__kwdefaults__ or {})


def _parts_of_code(code: CodeType) -> Iterator[object]:
    yield code.co_code
    yield code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _parts_of_code(constant)
        elif isinstance(constant, frozenset):  # its order differs between processes
            yield sorted(map(repr, constant))
        else:
            yield repr(constant)
