"""The sections of a spec (a split, a condition, the core), and the types of their keys."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from editclevr_hf.arguments import one_of
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.layout import MAX_OBJECTS
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.names import ROLES

T = TypeVar("T")

MAX_ROWS = 1_000_000
MAX_ORBIT = 60  # degrees, as far as the edit `viewpoint` goes
_RESERVED = re.compile(r"all|default|none|previews|.*_core")


def without_repeats(items: tuple[T, ...]) -> tuple[T, ...]:
    """Refuse a list that has a name twice."""
    seen = set()
    for item in items:
        if not isinstance(item, str):
            continue
        if item in seen:
            raise InputError(f"{item!r:.60} is listed twice")
        seen.add(item)
    return items


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_range(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    least, most = ends
    if least > most:
        raise InputError(f"the least comes first: [{most}, {least}]")
    return ends


def _checked_name(text: str) -> str:
    if not re.fullmatch(r"[a-z]\w{0,39}", text, re.ASCII):
        raise InputError("a name has up to 40 letters, digits and underscores, the first a letter")
    if _RESERVED.fullmatch(text):
        raise InputError(f"the name {text} is reserved")
    return text


def _checked_role(role: str) -> str:
    return one_of("role", role, ROLES)


# One item may stand for a list of it, and one number for a range.
Many = Annotated[tuple[T, ...], BeforeValidator(_as_list), AfterValidator(without_repeats)]
Range = Annotated[tuple[T, T], BeforeValidator(_as_range), AfterValidator(_ascending)]
Whole = Annotated[int, Field(strict=True)]
Name = Annotated[str, AfterValidator(_checked_name)]
CountRange = Range[Annotated[Whole, Field(ge=1, le=MAX_OBJECTS)]]
EditsRange = Range[Annotated[Whole, Field(ge=0, le=MAX_OBJECTS)]]
OrbitRange = Range[Annotated[float, Field(gt=0, le=MAX_ORBIT, strict=True)]]
AmountRange = Range[Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]]
Pattern = dict[str, Many[str]]  # an object matches if it has one of the values of each factor named


def matches(kind: Attributes, patterns: Collection[Pattern]) -> bool:
    """Tell whether a type of object matches any of the patterns."""
    return any(
        all(kind[factor] in values for factor, values in pattern.items()) for pattern in patterns
    )


class Section(BaseModel):
    """A table of a spec's TOML. An unknown key is refused, with the nearest known one."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _require_known_keys(cls, table: Any) -> Any:
        if isinstance(table, Mapping):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in table:
                one_of("key", key, known)
        return table


class Condition(Section):
    """Which types of object may appear. `only` may also name earlier conditions."""

    exclude: Many[Pattern] = ()
    only: Many[Pattern | str] = ()


class Split(Condition):
    size: Annotated[Whole, Field(ge=1, le=MAX_ROWS)]
    edits: Many[str] = ()
    edits_per_pair: EditsRange = (1, 1)
    one_kind_per_pair: bool = False  # then `edits_per_pair` counts only edits of factors
    orbit: OrbitRange | None = None
    amount: AmountRange | None = None
    target: Many[Pattern | str] = ()
    distractor: Annotated[Whole, Field(ge=0)] = 0
    jitter: bool | None = None  # by default, only where edits are graded
    objects: CountRange | None = None
    suite: Name | None = None
    role: Annotated[str, AfterValidator(_checked_role)] | None = None
    condition: str | None = None


class Core(Section):
    """The pairs of `suites` that edit one of `edits`, on one of `objects` in both frames."""

    suites: Many[str] = ()
    edits: Many[str] = ()
    objects: Many[Pattern] = ({},)
