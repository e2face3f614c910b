"""The `Spec`: all that says what a benchmark is."""

import json
import os
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import AfterValidator, Field, model_validator

from editclevr_hf.arguments import as_list
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath
from editclevr_hf.scenes.edits import ADD, MOVE, NO_EDIT, REMOVE, SCENE_EDITS, SWAP
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs import names
from editclevr_hf.specs.object_types import SplitTypes, resolve
from editclevr_hf.specs.old_manifests import frozen_spec, upgrade_manifest
from editclevr_hf.specs.tables import (
    Condition,
    CountRange,
    Many,
    Name,
    Split,
    Whole,
    folded,
    one_of,
    plain_errors,
    read_toml,
)
from editclevr_hf.specs.worlds import WorldSpec

PAIRS, PLUS, TEXTURED, QUESTIONS = BUILT_IN = names.BUILT_IN
# The first benchmark of each task. It names the task's results, and a user's spec takes its place.
FIRST_BENCHMARKS = {"objects": PAIRS, "answers": QUESTIONS}
_CONDITIONS_OF_WORLD = {"clevr": PAIRS, "clevrtex": QUESTIONS}
PASSES, NOISES = ("depth", "normals", "amodal"), ("fresh", "shared")
PROBE_SPLITS = ("train", "val")
MAX_SPLITS = 64
MANIFEST_FILE = "editclevr.json"
_OLD_COLUMNS = "first_release_columns"


class Spec(WorldSpec):
    """A benchmark: its world, factors, resolution, object counts, passes, noise and splits.

    It is usually read from TOML, by `Spec.load`. `Spec(**keys)` takes the same keys, which
    docs/specs.md describes.
    """

    stated_name: Annotated[str, AfterValidator(names.checked_name)] | None = Field(
        None, alias="name"
    )
    task: str = "objects"
    objects: CountRange = (3, 6)
    min_pixels: Annotated[Whole, Field(ge=1)] = 50
    noise: str = "shared"
    passes: Many[str] = ()
    first_release_columns: bool = False  # without `edits`, `world` and the objects' ids
    conditions: dict[Name, Condition] = Field({}, max_length=MAX_SPLITS)
    splits: dict[Name, Split] = Field(min_length=1, max_length=MAX_SPLITS)

    @classmethod
    def load(cls, name_or_path: "StrPath | Spec") -> "Spec":
        """Read and check a spec.

        Args:
            name_or_path: "editclevr", "editclevr_plus", "editclevr_tex" or "clevrtex"; a TOML
                file; or a built folder of pairs, whose spec states the folder's noise. A folder
                with one of those four names is given as a `Path`, or as "./editclevr".

        Returns:
            The spec.
        """
        if isinstance(name_or_path, Spec):
            return name_or_path.with_usual_columns()
        path, name = Path(name_or_path), os.fspath(name_or_path).lower()
        is_built_folder = not isinstance(name_or_path, str) and (path / MANIFEST_FILE).exists()
        is_name = name in BUILT_IN or (name.isidentifier() and not path.exists())
        if is_name and not is_built_folder:
            return built_in(name)
        with error_context(str(path)):
            if not path.is_dir():
                return _read_file(path)
            try:
                manifest = json.loads((path / MANIFEST_FILE).read_bytes())
            except (OSError, ValueError):
                raise InputError(f"it has no {MANIFEST_FILE} that can be read") from None
            stored = upgrade_manifest(manifest)["specs"].get(PAIRS)
            return _read(stored) if stored else built_in(PAIRS)

    def to_toml(self) -> str:
        """The spec as a file that `load` reads.

        Returns:
            The text.
        """
        return tomli_w.dumps({k: v for k, v in self.to_dict().items() if k != _OLD_COLUMNS})

    def to_dict(self) -> dict[str, Any]:
        keys = {"world", "resolution", "objects"}
        if self.stated_noise:
            keys.add("noise")
        stated = self.model_dump(mode="json", include=keys)
        return stated | self.model_dump(mode="json", exclude_defaults=True, by_alias=True)

    @cached_property
    def name(self) -> str:
        """What results call the benchmark: the key `name`, the file's stem, or "custom"."""
        if self.is_built_in and self.stated_name in (None, *BUILT_IN):
            return self.benchmark
        return names.custom_name(self.stated_name)

    def changed(self, **changes: Any) -> "Spec":
        """Make a checked copy with other values for some keys.

        Args:
            **changes: Such as `resolution=(640, 480)`.

        Returns:
            The new spec.
        """
        return _read(self.to_dict() | folded(changes))

    @property
    def stated_noise(self) -> str | None:
        """The noise, if the spec names it. Otherwise a folder's own noise comes first."""
        return self.noise if "noise" in self.model_fields_set else None

    def with_noise(self, noise: str) -> "Spec":
        """Return a copy that states this noise, and keeps its columns."""
        return spec_from_json(json.dumps(self.to_dict() | {"noise": noise}))

    def with_columns(self, *, first_release: bool) -> "Spec":
        """Splits that are added to the built-in benchmark must match its rows."""
        if first_release == self.first_release_columns:
            return self
        with plain_errors():
            return Spec.model_validate(self.to_dict() | {_OLD_COLUMNS: first_release})

    def with_usual_columns(self) -> "Spec":
        old = self.is_built_in and self.benchmark in FIRST_BENCHMARKS.values()
        return self.with_columns(first_release=old)

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker gets it with every job, and should make its meshes once.
        return spec_from_json, (json.dumps(self.to_dict()),)

    def __eq__(self, other: object) -> bool:
        free = {"stated_name"}
        if not isinstance(other, Spec):
            return False
        return self.model_dump(exclude=free) == other.model_dump(exclude=free)

    @cached_property
    def types(self) -> dict[str, SplitTypes]:
        return resolve(self, _conditions_of(self.world) | self.conditions, self.splits)

    @model_validator(mode="after")
    def _check(self) -> Self:
        one_of("task", self.task, FIRST_BENCHMARKS)
        one_of("noise", self.noise, NOISES)
        for name in self.passes:
            one_of("pass", name, PASSES)
        for name, types in self.types.items():
            with error_context(f"splits.{name}"):
                self._check_split(name, self.splits[name], types)
        tests = [self.suite_of(name) for name in self.test_splits]
        if shared := [suite for suite in tests if tests.count(suite) > 1]:
            raise InputError(f"two test splits are the suite {shared[0]}")
        for role in PROBE_SPLITS if self.task == "objects" else ():
            if (both := [name for name in self.splits if self.role_of(name) == role])[1:]:
                raise InputError(
                    f"both {both[0]} and {both[1]} would be the probes' {role}; "
                    'give one of them role = "test"'
                )
        return self

    def _check_split(self, name: str, split: Split, types: SplitTypes) -> None:
        if not types.allowed.any():
            raise InputError("every type of object is excluded")
        if self.task != "objects":
            return
        if self.suite_of(name).startswith(QUESTIONS) or name.startswith(QUESTIONS):
            raise InputError(f"names that begin with {QUESTIONS} are reserved")
        if not (edits := self.edits_of(name)):
            raise InputError(f'no factor has two values, so the only edit is "{NO_EDIT}"')
        for edit in edits:
            self._check_edit(name, one_of("edit", edit, self._known_edits), types)
        least, several = self.planned_counts(name)[0], split.edits_per_pair[1]
        if several > least:
            raise InputError(f"{several} edits need as many objects, and a scene may have {least}")
        if several > 1 and (SWAP in edits or self.factors.keys().isdisjoint(edits)):
            raise InputError("edits_per_pair counts edits of factors, in a split without swaps")
        simple = several == 1 and set(edits) <= set(self.vocabulary.edit_factors)
        if not simple and self.first_release_columns:
            raise InputError("these edits need the column `edits`, which this dataset's rows lack")
        if split.distractor and (least < 2 or not simple or split.distractor > len(self.factors)):
            raise InputError(
                f"a distractor needs two objects and one edit of a factor, "
                f"and shares at most {len(self.factors)} values"
            )
        if split.jitter and NO_EDIT not in edits:
            raise InputError(f'jitter is for pairs whose edit is "{NO_EDIT}"')

    @property
    def _known_edits(self) -> tuple[str, ...]:
        return *self.vocabulary.edit_factors, SWAP, *SCENE_EDITS

    def _check_edit(self, name: str, edit: str, types: SplitTypes) -> None:
        of_a_target = ", one of them a target" * bool(self.splits[name].target)
        if not (counts := self.planned_counts(name)):
            raise InputError("add and remove need a range of objects, such as objects = [3, 6]")
        if edit in self.factors and not types.editable(edit).any():
            raise InputError(
                f"no edit of {edit} is allowed: it needs two allowed types that differ in "
                f"{edit} alone{of_a_target}"
            )
        if edit in (SWAP, MOVE) and counts[0] < 2:
            raise InputError(f"a {edit} needs two objects, and a scene may have one")
        if edit == SWAP and not any(map(types.swaps, self.factors)):
            raise InputError(
                "no swap is allowed: it needs two types that differ in two factors, and that "
                "are allowed, and targets, with one of those exchanged"
            )
        if edit in (MOVE, ADD, REMOVE) and not types.targets.any():
            raise InputError(f"no allowed type is a target, so there is nothing to {edit}")

    @cached_property
    def benchmark(self) -> str:
        """Its place in a folder: that of the built-in benchmark that it equals, or replaces."""
        later = (PLUS, TEXTURED) if self.task == "objects" else ()
        return next(filter(self._equals, later), FIRST_BENCHMARKS[self.task])

    @cached_property
    def is_built_in(self) -> bool:
        return self._equals(self.benchmark)

    def _equals(self, benchmark: str) -> bool:
        free = {"stated_name", "noise", _OLD_COLUMNS}
        return self.model_dump(exclude=free) == built_in(benchmark).model_dump(exclude=free)

    def digest_of(self, name: str) -> str:
        """Hash all that decides a split's rows. It is empty where the frozen spec gives the same.

        Pair ids and stored settings hold it, so it must not follow the built-in specs.
        """
        frozen = _frozen(self.benchmark)
        return "" if self._digests[name] == frozen._digests.get(name) else self._digests[name]

    @cached_property
    def columns_digest(self) -> str:
        """Of what all splits of one dataset must share."""
        return digest_of(self.world_json, sorted(self.passes), self.first_release_columns)

    @cached_property
    def _digests(self) -> dict[str, str]:
        return {
            name: digest_of(
                *(self.columns_digest, self.min_pixels, self.counts_of(name), self.edits_of(name)),
                *(self.suite_of(name), split.condition, split.edits_per_pair, split.distractor),
                *(self.types[name].key, name in self.subsets, split.jitter),
            )[:16]
            for name, split in self.splits.items()
        }

    def counts_of(self, name: str) -> range:
        least, most = self.splits[name].objects or self.objects
        return range(least, most + 1)

    def changes_counts(self, name: str) -> bool:
        return not {ADD, REMOVE}.isdisjoint(self.edits_of(name))

    def planned_counts(self, name: str) -> range:
        """Of a pair's fuller frame."""
        return self.counts_of(name)[self.changes_counts(name) :]

    @property
    def most_objects(self) -> int:
        return max(self.counts_of(name)[-1] for name in self.splits)

    def edits_of(self, name: str) -> tuple[str, ...]:
        return self.splits[name].edits or tuple(
            f for f, values in self.factors.items() if values[1:]
        )

    def suite_of(self, name: str) -> str:
        return self.splits[name].suite or name

    def role_of(self, name: str) -> str:
        """Return "train", "val" or "test": the split's key `role`, or what its name says."""
        split = self.splits[name]
        return split.role or names.role_from_name(name, split.suite)

    def with_roles_of(self, earlier: "Spec") -> "Spec":
        """Return a copy whose splits keep the roles that `earlier` states, unless they state one."""
        keys = self.to_dict()
        for name, split in earlier.splits.items():
            if split.role and name in self.splits:
                keys["splits"][name].setdefault("role", split.role)
        return spec_from_json(json.dumps(keys))

    @cached_property
    def train_split(self) -> str | None:
        return next((name for name in self.splits if self.role_of(name) == "train"), None)

    @cached_property
    def test_splits(self) -> list[str]:
        tests = [name for name in self.splits if self.role_of(name) == "test"]
        return sorted(tests, key=lambda name: self.edits_of(name) == (NO_EDIT,))

    @cached_property
    def cores(self) -> dict[str, str]:
        """The core suite of each test split that has one."""
        return {
            n: core for n in self.test_splits if (core := self.vocabulary.core_of(self.suite_of(n)))
        }

    @property
    def suites(self) -> list[str]:
        return [
            s for name in self.test_splits for s in (self.suite_of(name), self.cores.get(name)) if s
        ]

    def _is_shifted(self, name: str) -> bool:
        """Whether it is drawn from other types, or other numbers of objects, than `train`."""
        if not self.train_split:
            return False
        drawn = [(self.types[n].key, self.counts_of(n)) for n in (name, self.train_split)]
        return drawn[0] != drawn[1]

    @cached_property
    def subsets(self) -> dict[str, str]:
        """The shifted cores, which are also stored apart, so that loading filters nothing."""
        return {name: core for name, core in self.cores.items() if self._is_shifted(name)}

    @property
    def gaps(self) -> list[tuple[str, str]]:
        """To each shifted suite or its core, from the first like `train` with like edits."""

        def sort_of(name: str) -> tuple[Any, ...]:
            kinds = set(self.edits_of(name)) - {*self.factors, NO_EDIT}
            return self.splits[name].edits_per_pair, kinds

        edited = {n: self.splits[n] for n in self.test_splits if self.edits_of(n) != (NO_EDIT,)}
        usual = [n for n, split in edited.items() if not (self._is_shifted(n) or split.distractor)]
        gaps = []
        for end in filter(self._is_shifted, edited):
            for start in [name for name in usual if sort_of(name) == sort_of(end)][:1]:
                gaps.append((self.suite_of(start), self.cores.get(end, self.suite_of(end))))
                if {start, end} <= set(self.cores):
                    gaps.append((self.cores[start], self.cores[end]))
        return gaps

    @cached_property
    def configs(self) -> dict[str, dict[str, str]]:
        """Each config's splits as `datasets` shows them, and the split or subset behind each."""
        configs = {"default": {n: n for n in self.splits}} if self.benchmark == PAIRS else {}
        for name, split in self.splits.items():
            if split.suite:
                configs.setdefault(split.suite, {})[self.role_of(name)] = name
        return configs | {core: {"test": core} for core in self.subsets.values()}

    def parts_named(self, name: str) -> list[str]:
        """The splits or subsets behind a config; any other name stands for itself."""
        return list(self.configs[name].values()) if name in self.configs else [name]

    def splits_named(self, names: Sequence[str] | None) -> list[str]:
        parts = [
            part for name in as_list(names or self.splits.keys()) for part in self.parts_named(name)
        ]
        chosen = {one_of("split", part, self.splits) for part in parts}
        return [name for name in self.splits if name in chosen]


def built_in_file(name: str) -> Path:
    return Path(__file__).with_name(f"{one_of('benchmark', name, BUILT_IN)}.toml")


@cache
def built_in(name: str) -> Spec:
    old_columns = name in FIRST_BENCHMARKS.values()
    return Spec.model_validate(read_toml(built_in_file(name)) | {_OLD_COLUMNS: old_columns})


@cache
def _frozen(benchmark: str) -> Spec:
    return Spec.model_validate(frozen_spec(benchmark))


@cache
def _conditions_of(world: str) -> dict[str, Condition]:
    """Return the conditions that any spec of this world may name, a stored one too."""
    tables = frozen_spec(_CONDITIONS_OF_WORLD[world])["conditions"]
    return {name: Condition(**table) for name, table in tables.items()}


def _read_file(path: Path) -> Spec:
    table = read_toml(path)
    spec = _read(table)
    if spec.stated_name or spec.is_built_in:
        return spec
    return _read(table | {"name": names.name_from_file(path.stem)})


def _read(table: dict[str, Any]) -> Spec:
    with plain_errors():
        spec = Spec.model_validate(table | {_OLD_COLUMNS: False})
    return spec.with_usual_columns()


@lru_cache(maxsize=32)
def spec_from_json(text: str) -> Spec:
    return Spec.model_validate_json(text)
