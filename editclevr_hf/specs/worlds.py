"""The part of a spec that says what its objects and frames are. A user's rows carry it."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from numbers import Real
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from editclevr_hf.arguments import one_of
from editclevr_hf.edits.registry import EDIT_KINDS
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.clevr import CLEVR
from editclevr_hf.scenes.clevrtex import CLEVRTEX
from editclevr_hf.scenes.edits import NO_EDIT
from editclevr_hf.scenes.layout import MAX_OBJECTS
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.world import Attributes, Factors, World
from editclevr_hf.specs.plain_errors import plain_errors
from editclevr_hf.specs.sections import Core, Many, Pattern, Section, Whole, matches
from editclevr_hf.specs.toml_files import in_lower_case

WORLDS = {"clevr": CLEVR, "clevrtex": CLEVRTEX}
BUILT_IN_WORLDS = tuple(WORLDS)
_HOW_TO_REGISTER = (
    "If it is a world of your own, first pass it to editclevr_hf.specs.worlds.register_world"
)
# A row's objects have these fields beside their factors, and `Spec.scene` takes x and y.
_NOT_FACTORS = (
    "position",
    "rotation",
    "bbox",
    "visibility",
    "id",
    "standard",
    "hue_offset",
    "size_ratio",
    "x",
    "y",
)
MAX_COLORS = 64
_MAX_DISTANCE = 20
_PLACE = ("x", "y", "rotation")

Side = Annotated[Whole, Field(ge=64, le=1024)]
Level = Annotated[Whole, Field(ge=0, le=255)]


def _checked_color(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w -]{0,39}", _without_marks(name)) or name != name.lower():
        raise InputError(
            "a colour's name has up to 40 small letters, digits, spaces, dashes and underscores, "
            "the first a letter"
        )
    return name


def _without_marks(text: str) -> str:
    """Drop accents and vowel signs that stand apart from their letters, and are none themselves."""
    return "".join(sign for sign in text if not unicodedata.category(sign).startswith("M"))


ColorName = Annotated[str, AfterValidator(_checked_color)]


def register_world(name: str, world: World) -> None:
    """Let specs name a new world.

    A spec takes it along to any worker, which must be able to import the world's module, unless
    that is the running script.
    """
    if name in BUILT_IN_WORLDS:
        raise InputError(f"{name} is a built-in world; choose another name")
    if world.excluded:
        raise InputError("a world has every combination of its values; a spec excludes some")
    words = [name, *world.factors]
    for factor, values in world.factors.items():
        if factor in (*_NOT_FACTORS, *EDIT_KINDS):
            raise InputError(f"a factor cannot be called {factor}")
        for value in values:
            one_of(factor, value, world.meanings.get(factor, ()), "Give it a meaning")
        words += values
    for word in words:
        if word != in_lower_case(word):
            raise InputError(f"specs and replies are read in lower case, so {word!r} must be too")
    WORLDS[name] = world


@dataclass(frozen=True)
class Vocabulary:
    """What a dataset's class ids mean, and which of its pairs form a core suite."""

    factors: Factors
    core: Core | None = None

    @property
    def edit_factors(self) -> tuple[str, ...]:
        return *self.factors, NO_EDIT

    def class_ids(self, attributes: Attributes) -> dict[str, int]:
        return {factor: names.index(attributes[factor]) for factor, names in self.factors.items()}

    def attributes_of(self, ids: Mapping[str, Any]) -> Attributes:
        return {factor: names[int(ids[factor])] for factor, names in self.factors.items()}

    def core_of(self, suite: str) -> str | None:
        return f"{suite}_core" if self.core and suite in self.core.suites else None

    def is_core(self, before: Iterable[Attributes], after: Iterable[Attributes]) -> bool:
        """Tell whether a pair belongs to the core, given its objects' types in both frames.

        It does if one of the core's `edits` changes an object that matches the core's `objects`,
        both before and after.
        """
        core = self.core or Core()
        return any(
            any(old[factor] != new[factor] for factor in core.edits)
            and matches(old, core.objects)
            and matches(new, core.objects)
            for old, new in zip(before, after, strict=True)
        )


class WorldSpec(Section):
    world: str = "clevr"
    resolution: tuple[Side, Side] = CLEVR.studios["plain"].camera.resolution
    factors: dict[str, Annotated[Many[str], Field(min_length=1)]] = Field(default_factory=dict)
    colors: dict[ColorName, tuple[Level, Level, Level]] = Field({}, max_length=MAX_COLORS)
    core: Core | None = None

    @model_validator(mode="after")
    def _check_world(self) -> Self:
        world = WORLDS[one_of("world", self.world, WORLDS, _HOW_TO_REGISTER)]
        if self.colors and "color" not in world.factors:
            raise InputError(f"colors: the world {self.world} has no factor color")
        with error_context("factors"):
            self.check_patterns([self.factors])
        # Filled in, and in the world's order, so that equal specs are equal however they are typed.
        factors = {**world.factors, **self.factors}
        self.factors.clear()
        self.factors.update(factors)
        self._require_distinct_colors()
        if self.core:
            with error_context("core"):
                self.check_patterns(self.core.objects)
                for factor in self.core.edits:
                    one_of("factor", factor, factors)
        return self

    def _require_distinct_colors(self) -> None:
        name_by_shade: dict[Any, str] = {}
        for name in self.factors.get("color", ()):
            earlier = name_by_shade.setdefault(self._meanings["color"][name], name)
            if earlier != name:
                raise InputError(f"colors: {earlier} and {name} are the same")

    def check_patterns(self, patterns: Iterable[Pattern]) -> None:
        """Refuse a factor or a value that the world does not have."""
        for pattern in patterns:
            for factor, values in pattern.items():
                known = self._meanings[one_of("factor", factor, self._meanings)]
                for value in values:
                    one_of(factor, value, known)

    @cached_property
    def _meanings(self) -> dict[str, Mapping[str, Any]]:
        meanings = dict(WORLDS[self.world].meanings)
        if self.colors:
            meanings["color"] = {**meanings["color"], **self.colors}
        return meanings

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.factors, self.core)

    @cached_property
    def full_world(self) -> World:
        """The world with every combination of the factors' values."""
        world = WORLDS[self.world]
        studios = {
            floor: replace(studio, camera=replace(studio.camera, resolution=self.resolution))
            for floor, studio in world.studios.items()
        }
        return replace(world, factors=self.factors, meanings=self._meanings, studios=studios)

    @cached_property
    def world_json(self) -> str:
        """What the column `world` holds."""
        return self.model_dump_json(include=set(WorldSpec.model_fields), exclude_none=True)

    def scene(self, objects: Iterable[Mapping[str, Any]], floor: str | None = None) -> Scene:
        """A scene made by hand, for a renderer or a `Pair`. No rule of spacing is enforced.

        Args:
            objects: Up to 12 dicts, each with a value for every factor, `x` and `y` (the floor
                from -3 to 3 is in view), and optionally `rotation` in radians.
            floor: In the textured world: concrete (the default), planks, carpet or slate.

        Returns:
            The scene.
        """
        if isinstance(objects, str | Mapping) or not isinstance(objects, Iterable):
            raise InputError("a scene is a list of objects")
        placed: list[SceneObject] = []
        for index, written in enumerate(objects):
            if index == MAX_OBJECTS:
                raise InputError(f"a scene has at most {MAX_OBJECTS} objects")
            with error_context(f"object {index}"):
                placed.append(self._object(in_lower_case(written), index))
        studios = self.full_world.studios
        floor = one_of("floor", floor or next(iter(studios)), studios)
        return Scene(tuple(placed), studios[floor])

    def _object(self, written: Any, index: int) -> SceneObject:
        if not isinstance(written, dict):
            raise InputError(f"expected a dict, not {written!r:.60}")
        for key in written:
            one_of("key", key, (*self.factors, *_PLACE))
        missing = [key for key in (*self.factors, "x", "y") if key not in written]
        if missing:
            raise InputError(f"it lacks {', '.join(missing)}")
        kind = {
            factor: one_of(factor, written[factor], names) for factor, names in self.factors.items()
        }
        x, y, rotation = (written.get(key, 0) for key in _PLACE)
        finite = all(isinstance(value, Real) and math.isfinite(value) for value in (x, y, rotation))
        if not finite or math.hypot(x, y) > _MAX_DISTANCE:
            raise InputError(
                f"x, y and rotation must be numbers, within {_MAX_DISTANCE} of the centre"
            )
        return SceneObject(self.full_world, kind, float(x), float(y), float(rotation), index)


@lru_cache(maxsize=32)
def world_from_json(text: str) -> WorldSpec:
    with error_context("world"), plain_errors():
        return WorldSpec.model_validate_json(text)
