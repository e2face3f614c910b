"""The part of a spec that says what its objects and frames are. A user's rows carry it."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from numbers import Real
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.clevr import CLEVR
from editclevr_hf.scenes.clevrtex import CLEVRTEX
from editclevr_hf.scenes.edits import NO_EDIT
from editclevr_hf.scenes.layout import MAX_OBJECTS
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.world import Attributes, Factors, World
from editclevr_hf.specs.tables import (
    Core,
    Many,
    Pattern,
    Table,
    Whole,
    folded,
    matches,
    one_of,
    plain_errors,
)

WORLDS = {"clevr": CLEVR, "clevrtex": CLEVRTEX}
MAX_COLORS = 64
_MAX_DISTANCE = 20
_PLACE = ("x", "y", "rotation")

Side = Annotated[Whole, Field(ge=64, le=1024)]
Level = Annotated[Whole, Field(ge=0, le=255)]
ColorName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9 _-]{0,39}$")]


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
        core = self.core or Core()
        return any(
            any(old[factor] != new[factor] for factor in core.edits)
            and matches(old, core.objects)
            and matches(new, core.objects)
            for old, new in zip(before, after, strict=True)
        )


class WorldSpec(Table):
    world: str = "clevr"
    resolution: tuple[Side, Side] = CLEVR.studios["plain"].camera.resolution
    factors: dict[str, Annotated[Many[str], Field(min_length=1)]] = Field(default_factory=dict)
    colors: dict[ColorName, tuple[Level, Level, Level]] = Field({}, max_length=MAX_COLORS)
    core: Core | None = None

    @model_validator(mode="after")
    def _check_world(self) -> Self:
        usual = WORLDS[one_of("world", self.world, WORLDS)]
        if self.colors and "color" not in usual.factors:
            raise InputError(f"colors: the world {self.world} has textures, and no factor color")
        with error_context("factors"):
            self.check_patterns([self.factors])
        # Filled in, and in the world's order, so that equal specs are equal however they are typed.
        factors = {**usual.factors, **self.factors}
        self.factors.clear()
        self.factors.update(factors)
        shades = {self._meanings["color"][name]: name for name in factors.get("color", ())}
        for name in set(factors.get("color", ())) - set(shades.values()):
            raise InputError(
                f"colors: {name} and {shades[self._meanings['color'][name]]} are the same"
            )
        with error_context("core"):
            self.check_patterns(self.core.objects if self.core else ())
            for factor in self.core.edits if self.core else ():
                one_of("factor", factor, factors)
        return self

    def check_patterns(self, patterns: Iterable[Pattern]) -> None:
        for factor, values in (entry for pattern in patterns for entry in pattern.items()):
            known: Collection[str] = self._meanings[one_of("factor", factor, self._meanings)]
            for value in values:
                one_of(factor, value, known)

    @cached_property
    def _meanings(self) -> dict[str, Mapping[str, Any]]:
        meanings = dict(WORLDS[self.world].meanings)
        return meanings | ({"color": {**meanings["color"], **self.colors}} if self.colors else {})

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.factors, self.core)

    @cached_property
    def full_world(self) -> World:
        """With every combination of the factors' values."""
        usual = WORLDS[self.world]
        studios = {
            floor: replace(studio, camera=replace(studio.camera, resolution=self.resolution))
            for floor, studio in usual.studios.items()
        }
        return replace(usual, factors=self.factors, meanings=self._meanings, studios=studios)

    @cached_property
    def world_json(self) -> str:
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
        studios, placed = self.full_world.studios, list[SceneObject]()
        for index, written in enumerate(objects):
            if index == MAX_OBJECTS:
                raise InputError(f"a scene has at most {MAX_OBJECTS} objects")
            with error_context(f"object {index}"):
                placed.append(self._object(folded(written), index))
        return Scene(tuple(placed), studios[one_of("floor", floor or next(iter(studios)), studios)])

    def _object(self, written: Any, index: int) -> SceneObject:
        if not isinstance(written, dict):
            raise InputError(f"expected a dict, not {written!r:.60}")
        for key in written:
            one_of("key", key, (*self.factors, *_PLACE))
        if missing := [key for key in (*self.factors, "x", "y") if key not in written]:
            raise InputError(f"it lacks {', '.join(missing)}")
        kind = {
            factor: one_of(factor, written[factor], names) for factor, names in self.factors.items()
        }
        x, y, rotation = place = [written.get(key, 0) for key in _PLACE]
        if (
            not all(isinstance(n, Real) and math.isfinite(n) for n in place)
            or math.hypot(x, y) > _MAX_DISTANCE
        ):
            raise InputError(
                f"x, y and rotation must be numbers, within {_MAX_DISTANCE} of the centre"
            )
        return SceneObject(self.full_world, kind, float(x), float(y), float(rotation), index)


@lru_cache(maxsize=32)
def world_from_json(text: str) -> WorldSpec:
    with error_context("world"), plain_errors():
        return WorldSpec.model_validate_json(text)
