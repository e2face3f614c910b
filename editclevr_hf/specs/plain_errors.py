"""Turn pydantic's report into one line, in the words of a TOML file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from editclevr_hf.errors import InputError

# By the type of pydantic's error: what the value should be. The gaps are of the error's context.
_EXPECTED = {
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "string_type": "text",
    "string_pattern_mismatch": "text that matches {pattern}",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
    "dataclass_type": "a table",
    "greater_than": "above {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
}
_CAUSES = {
    "value_error": "{error}",
    "missing": "it is missing",
    "too_short": "it should have at least {min_length} entries",
    "too_long": "it should have at most {max_length} entries",
}


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise an `InputError` with the place and the cause of pydantic's first error."""
    try:
        yield
    except ValidationError as report:
        error = report.errors()[0]
        # A part with a bracket is pydantic's own, such as "[key]" or a member of a union.
        place = ".".join(str(part)[:60] for part in error["loc"] if "[" not in str(part))
        cause = _cause_of(error)
        raise InputError(f"{place}: {cause}" if place else cause) from None


def _cause_of(error: Mapping[str, Any]) -> str:
    context = error.get("ctx", {})
    if error["type"] in _CAUSES:
        return _CAUSES[error["type"]].format(**context)
    if error["type"] in _EXPECTED:
        expected = _EXPECTED[error["type"]].format(**context)
        return f"it should be {expected}, not {error['input']!r:.60}"
    return str(error["msg"])
