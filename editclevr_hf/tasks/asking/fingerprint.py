"""Tell two models of one name apart by their code and settings, without calling them."""

import functools
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from editclevr_hf.scenes.seeds import digest_of

_DEPTH = 4  # such as from a function to its helper, to a dict of settings, to a model's name
_MAX_SETTINGS = 50  # a larger dict holds data
_CREDENTIAL = re.compile(r"key|token|secret|password", re.IGNORECASE)


def fingerprint(model: Any) -> str:
    """Return a digest of a model's code, and of the texts and floats that the code refers to.

    Those are settings such as a hosted model's name or its temperature. Integers, booleans and
    lists are left out, since they tend to be counters, flags and logs. So are credentials.
    """
    return digest_of(*_parts(model, _DEPTH))


def _parts(value: Any, depth: int) -> Iterator[object]:
    if isinstance(value, str | float):
        yield value
    elif depth == 0 or inspect.ismodule(value) or inspect.isclass(value):
        return
    elif isinstance(value, FunctionType):
        yield from _parts_of_code(value.__code__)
        yield from _parts_of_settings(_variables_of(value), depth)
    elif isinstance(value, functools.partial):
        arguments = {str(place): argument for place, argument in enumerate(value.args)}
        yield from _parts(value.func, depth)
        yield from _parts_of_settings(arguments | value.keywords, depth)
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


def _variables_of(function: FunctionType) -> dict[str, Any]:
    """Return the globals, enclosed variables and default arguments that a function uses."""
    code = function.__code__
    variables = {name: function.__globals__.get(name) for name in code.co_names}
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
