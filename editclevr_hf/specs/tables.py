"""The tables of a spec, and reading them as people type them."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from editclevr_hf.errors import InputError
from editclevr_hf.scenes.layout import MAX_OBJECTS
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.names import ROLES

T = TypeVar("T")

MAX_BYTES, MAX_ROWS = 2**17, 1_000_000
_RESERVED = re.compile(r"all|default|none|previews|.*_core")


def one_of(kind: str, name: Any, known: Collection[str]) -> str:
    if name not in known:
        nearest = difflib.get_close_matches(str(name)[:60], known, 1, 0.5)
        hint = f". Did you mean {nearest[0]!r}? The choices" if nearest else "; the choices"
        raise InputError(f"unknown {kind} {name!r:.60}{hint} are: {', '.join(known) or 'none'}")
    return str(name)


def _distinct(items: tuple[T, ...]) -> tuple[T, ...]:
    seen = set()
    for item in filter(lambda item: isinstance(item, str), items):
        if item in seen:
            raise InputError(f"{item!r:.60} is listed twice")
        seen.add(item)
    return items


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z]\w{0,39}", text, re.ASCII):
        raise InputError("a name has up to 40 letters, digits and underscores, the first a letter")
    if _RESERVED.fullmatch(text):
        raise InputError(f"the name {text} is reserved")
    return text


def _ascending(ends: tuple[int, int]) -> tuple[int, int]:
    if ends[0] > ends[1]:
        raise InputError(f"the least comes first: [{ends[1]}, {ends[0]}]")
    return ends


Many = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    AfterValidator(_distinct),
]
Whole = Annotated[int, Field(strict=True)]
Name = Annotated[str, AfterValidator(_name)]
Count = Annotated[Whole, Field(ge=1, le=MAX_OBJECTS)]
CountRange = Annotated[
    tuple[Count, Count],
    BeforeValidator(lambda value: (value, value) if isinstance(value, int) else value),
    AfterValidator(_ascending),
]
Pattern = dict[str, Many[str]]  # an object matches if it has one of the values of each factor named


def matches(kind: Attributes, patterns: Collection[Pattern]) -> bool:
    return any(all(kind[f] in values for f, values in one.items()) for one in patterns)


class Table(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _require_known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            one_of("key", key, [field.alias or name for name, field in cls.model_fields.items()])
        return table


class Condition(Table):
    """Which types of object may appear. `only` may also name earlier conditions."""

    exclude: Many[Pattern] = ()
    only: Many[Pattern | str] = ()


class Split(Condition):
    size: Annotated[Whole, Field(ge=1, le=MAX_ROWS)]
    edits: Many[str] = ()
    edits_per_pair: CountRange = (1, 1)
    target: Many[Pattern | str] = ()
    distractor: Annotated[Whole, Field(ge=0)] = 0
    jitter: bool = False  # whether the camera and lights shift in pairs without an edit
    objects: CountRange | None = None
    suite: Name | None = None
    role: Annotated[str, AfterValidator(lambda role: one_of("role", role, ROLES))] | None = None
    condition: str | None = None


class Core(Table):
    """The pairs of `suites` that edit one of `edits`, on one of `objects` in both frames."""

    suites: Many[str] = ()
    edits: Many[str] = ()
    objects: Many[Pattern] = ({},)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(f"it is over the limit of {MAX_BYTES // 1024} KiB")
        text = content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError("it is not UTF-8 text; save it again as UTF-8") from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    try:
        return dict(folded(tomllib.loads(text)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}") from None


def folded(value: Any) -> Any:
    """In lower case, and without stray spaces."""
    if isinstance(value, Mapping):
        keys = _distinct(tuple(map(folded, value)))
        return dict(zip(keys, map(folded, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return list(map(folded, value))
    return " ".join(value.lower().split()) if isinstance(value, str) else value


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn pydantic's report into one line: the place of the first fault, and its cause."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(
            str(part)[:60] for part in first["loc"] if re.fullmatch(r"[^\[]+", str(part))
        )
        cause = first["msg"].replace("Input", "it").replace("valid ", "")
        cause = cause.replace("a integer", "a whole number")
        cause = re.sub(r"dictionary( or instance of \w+)?", "table", cause).replace("tuple", "list")
        if first["type"] == "value_error":
            cause = str(first["ctx"]["error"])
        elif first["type"] == "missing":
            cause = "it is missing"
        elif first["type"] not in ("too_long", "too_short"):
            cause += f", not {first['input']!r:.60}"
        raise InputError(f"{place}: {cause}" if place else cause) from None
