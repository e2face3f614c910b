"""The `Spec`: all that says what a benchmark is."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from editclevr_hf.arguments import as_list, one_of
from editclevr_hf.edits.draft import SplitPlan
from editclevr_hf.edits.graded import GradedKind
from editclevr_hf.edits.kind import EditKind
from editclevr_hf.edits.registry import BUILT_IN_KINDS, EDIT_KINDS, kind_in_spec
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath
from editclevr_hf.scenes.edits import NO_EDIT
from editclevr_hf.scenes.layout import PLAINLY_VISIBLE, VisibilityRule
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.scenes.split_types import SplitTypes
from editclevr_hf.scenes.world import World
from editclevr_hf.specs.checks import check_splits
from editclevr_hf.specs.gaps import compared_suites, is_shifted
from editclevr_hf.specs.mistakes import require_no_mistakes, warn_of_unread_values
from editclevr_hf.specs.names import checked_name, custom_name, name_from_file, role_from_name
from editclevr_hf.specs.object_types import types_by_split
from editclevr_hf.specs.old_manifests import frozen_spec, upgrade_manifest
from editclevr_hf.specs.plain_errors import plain_errors
from editclevr_hf.specs.sections import Condition, CountRange, Many, Name, Split, Whole
from editclevr_hf.specs.toml_files import in_lower_case, read_toml
from editclevr_hf.specs.worlds import BUILT_IN_WORLDS, WORLDS, WorldSpec

EDITCLEVR = "editclevr"
PLUS = "editclevr_plus"
TEXTURED = "editclevr_tex"
CHALLENGE = "editclevr_challenge"
CLEVRTEX = "clevrtex"
BENCHMARKS_OF_PAIRS = (EDITCLEVR, PLUS, TEXTURED, CHALLENGE)
# These have no train split, and are scored with the probes of EditCLEVR's.
BORROW_PROBES = (PLUS, CHALLENGE)
BUILT_IN = (*BENCHMARKS_OF_PAIRS, CLEVRTEX)
# The kind of row that each value of a spec's key `task` asks for.
_ROW_KIND_OF_KEY = {"objects": "pairs", "answers": "images"}
# For each kind of row, the benchmark whose place in a folder a user's spec takes.
_MAIN_BENCHMARKS = {"pairs": EDITCLEVR, "images": CLEVRTEX}
# Marks keys that are read without `mistakes.py`, since a stored spec must open as it is.
_AS_IT_IS = {"as_it_is": True}

PASSES = ("depth", "normals", "amodal")
NOISES = ("fresh", "shared")
PROBE_SPLITS = ("train", "val")
MAX_SPLITS = 64
CLEVRTEX_QUESTIONS = 42  # about each image
MAX_QUESTIONS = 200
MANIFEST_FILE = "editclevr.json"


class Spec(WorldSpec):
    """A benchmark: its name, world, factors, resolution, object counts, passes, noise and splits.

    Its rows are pairs, or single images if it states a number of `questions` about each.

    It is usually read from TOML, by `Spec.load`. `Spec(**keys)` takes the same keys, which
    docs/specs.md describes.
    """

    stated_name: Annotated[str, AfterValidator(checked_name)] | None = Field(None, alias="name")
    task: str = "objects"  # names no `Task`, but the kind of row: code reads `row_kind`
    questions: Annotated[Whole, Field(ge=1, le=MAX_QUESTIONS)] | None = None
    objects: CountRange = (3, 6)
    min_pixels: Annotated[Whole, Field(ge=1)] = 50
    noise: str = "shared"
    passes: Many[str] = ()
    # Whether it is EditCLEVR or CLEVRTex, or adds splits to a folder of one. The splits that it
    # shares with that benchmark keep their pair ids. The package sets this, and no file does.
    standard: bool = False
    # The benchmark that a folder stores it under, where its scenes do not tell that, as after a
    # built-in spec has changed. The package sets this too.
    stored_as: str | None = None
    conditions: dict[Name, Condition] = Field({}, max_length=MAX_SPLITS)
    splits: dict[Name, Split] = Field(min_length=1, max_length=MAX_SPLITS)

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        one_of("task", self.task, _ROW_KIND_OF_KEY)
        one_of("noise", self.noise, NOISES)
        for name in self.passes:
            one_of("pass", name, PASSES)
        check_splits(self, reserved_prefix=CLEVRTEX)
        if info.context != _AS_IT_IS:
            _reviewed(self)
        return self

    # Reading, writing and copying

    @classmethod
    def load(cls, name_or_path: "StrPath | Spec") -> "Spec":
        """Read and check a spec.

        Args:
            name_or_path: "editclevr", "editclevr_plus", "editclevr_tex", "editclevr_challenge" or
                "clevrtex"; a TOML file; or a built folder, whose spec states the folder's
                noise. A folder with one of those names is given as a `Path`, or as "./editclevr".

        Returns:
            The spec.
        """
        spec = read_spec(name_or_path)
        if isinstance(name_or_path, str | os.PathLike):
            warn_of_unread_values(spec)
        return spec

    def to_toml(self) -> str:
        """The spec as a file that `load` reads.

        Returns:
            The text.
        """
        keys = self.to_dict()
        keys.pop("standard", None)
        keys.pop("stored_as", None)
        return tomli_w.dumps(keys)

    def to_dict(self) -> dict[str, Any]:
        """Return its keys as JSON holds them. Most that have their default are left out."""
        always = {"world", "resolution", "objects"}
        if self.stated_noise:
            always.add("noise")
        keys = self.model_dump(mode="json", include=always)
        return keys | self.model_dump(mode="json", exclude_defaults=True, by_alias=True)

    def changed(self, **changes: Any) -> "Spec":
        """Make a checked copy with other values for some keys.

        Args:
            **changes: Such as `resolution=(640, 480)`.

        Returns:
            The new spec.
        """
        changed = _read(self.to_dict() | in_lower_case(changes))
        return _reviewed(changed, stored=self)

    def with_noise(self, noise: str) -> "Spec":
        """Return a copy that states this noise."""
        return spec_from_json(json.dumps(self.to_dict() | {"noise": noise}))

    def with_standard(self, standard: bool) -> "Spec":
        """Return a copy with this value of `standard`."""
        if standard == self.standard:
            return self
        return spec_from_json(json.dumps(self.to_dict() | {"standard": standard}))

    def stored_under(self, benchmark: str) -> "Spec":
        """Return a copy that stays a folder's `benchmark`, whatever the built-in specs say."""
        if benchmark == self.benchmark:
            return self
        return spec_from_json(json.dumps(self.to_dict() | {"stored_as": benchmark}))

    def for_a_new_folder(self) -> "Spec":
        """Return a copy that is `standard` only if it is EditCLEVR or CLEVRTex itself."""
        return self.with_standard(self.is_built_in and self.benchmark in _MAIN_BENCHMARKS.values())

    def continuing(self, stored: "Spec") -> "Spec":
        """Return a copy for the folder of `stored`, whose pair ids, roles and rules it keeps."""
        keys = self.to_dict()
        keys["standard"] = stored.standard
        for name, split in stored.splits.items():
            if name not in self.splits:
                continue
            if split.role:
                keys["splits"][name].setdefault("role", split.role)
            is_stated = "one_kind_per_pair" in self.splits[name].model_fields_set
            if split.one_kind_per_pair and not is_stated:
                keys["splits"][name]["one_kind_per_pair"] = True
        return spec_from_json(json.dumps(keys))

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process has only the built-in worlds and edits, so a user's own go with the spec.
        worlds = {} if self.world in BUILT_IN_WORLDS else {self.world: WORLDS[self.world]}
        kinds = {self.kind_of(edit) for name in self.splits for edit in self.edits_of(name)}
        own_kinds = {kind.name: kind for kind in kinds if kind.name not in BUILT_IN_KINDS}
        return _unpickled, (json.dumps(self.to_dict()), worlds, own_kinds)

    # Which benchmark it is

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self._same_but_for(other, "stated_name")

    def _same_but_for(self, other: "Spec", *keys: str) -> bool:
        return self.model_dump(exclude=set(keys)) == other.model_dump(exclude=set(keys))

    def _has_the_scenes_of(self, other: "Spec") -> bool:
        return self._same_but_for(other, "stated_name", "noise", "standard", "stored_as")

    @cached_property
    def name(self) -> str:
        """What results call the benchmark: the key `name`, the file's stem, or "custom"."""
        if self.is_built_in and self.stated_name in (None, *BUILT_IN):
            return self.benchmark
        return custom_name(self.stated_name, reserved=BUILT_IN)

    @cached_property
    def benchmark(self) -> str:
        """The built-in name under which a folder stores it. Results show `name` instead.

        A user's own spec takes the place of "editclevr", or of "clevrtex" if it has no pairs.
        """
        if self.stored_as:
            return self.stored_as
        for name in (PLUS, TEXTURED, CHALLENGE):
            if self._has_the_scenes_of(built_in(name)) or self._has_the_scenes_of(_frozen(name)):
                return name
        return _MAIN_BENCHMARKS[self.row_kind]

    @cached_property
    def is_built_in(self) -> bool:
        """Whether it plans the same scenes as a built-in spec."""
        return self._has_the_scenes_of(built_in(self.benchmark))

    @property
    def row_kind(self) -> str:
        """What its rows are: "pairs", or single "images" with questions."""
        return "images" if self.questions else _ROW_KIND_OF_KEY[self.task]

    @property
    def questions_per_image(self) -> int:
        """How many questions each image gets, in a spec without pairs."""
        return self.questions or CLEVRTEX_QUESTIONS

    @property
    def has_pairs(self) -> bool:
        """Whether its rows are pairs, and not single images with questions."""
        return self.row_kind == "pairs"

    @property
    def stated_noise(self) -> str | None:
        """The noise, if the spec names it. Otherwise a folder's own noise comes first."""
        return self.noise if "noise" in self.model_fields_set else None

    def digest_of(self, name: str) -> str:
        """Hash all that decides a split's rows. It is empty where the frozen spec gives the same.

        Pair ids and stored settings hold it, so it must not follow the built-in specs.
        """
        digest = self._digests[name]
        return "" if digest == _frozen(self.benchmark)._digests.get(name) else digest

    @cached_property
    def columns_digest(self) -> str:
        """A hash of what all splits of one dataset must share."""
        parts = [self.world_json, sorted(self.passes), self.standard]
        if self.stores_offsets:
            parts.append("offsets")
        return digest_of(*parts)

    @cached_property
    def stores_offsets(self) -> bool:
        """Whether its rows' objects have the fields `hue_offset` and `size_ratio`."""
        kinds = [kind for name in self.splits for kind in self._graded_kinds_of(name)]
        return any(kind.needs_offsets for kind in kinds)

    @cached_property
    def _digests(self) -> dict[str, str]:
        digests = {}
        for name, split in self.splits.items():
            parts = [
                self.columns_digest,
                self.min_pixels,
                self.counts_of(name),
                self.edits_of(name),
                self.suite_of(name),
                split.condition,
                split.edits_per_pair,
                split.distractor,
                self.types[name].key,
                name in self.subsets,
                self._asks_for_jitter(name),
            ]
            # Any other key counts only where it is set, so that stored digests hold.
            if split.amount:
                parts.append(("amount", split.amount))
            if self.combines_edits(name):
                parts.append(("combined", split.orbit))
            if self.questions:
                parts.append(("questions", self.questions))
            digests[name] = digest_of(*parts)[:16]
        return digests

    # What each split holds

    @cached_property
    def types(self) -> dict[str, SplitTypes]:
        """For each split, the types of object (a value of each factor) that it allows."""
        return types_by_split(self)

    def plan_of(self, name: str) -> SplitPlan:
        """Gather what the kinds of edit need to know about a split."""
        split, counts = self.splits[name], self.counts_of(name)
        combines_edits = self.combines_edits(name)
        if self.changes_counts(name) and not combines_edits:
            counts = counts[1:]  # these count the fuller frame, and the other has one object fewer
        visibility = VisibilityRule(self.min_pixels)
        if combines_edits:
            visibility = VisibilityRule(self.min_pixels, min_share=PLAINLY_VISIBLE)
        # Where each pair has one kind of edit, and `none` is among them, jitter is for those pairs.
        only_without_edit = NO_EDIT in self.edits_of(name) and not combines_edits
        return SplitPlan(
            types=self.types[name],
            edits=self.edits_of(name),
            counts=counts,
            visibility=visibility,
            edits_per_pair=split.edits_per_pair,
            distractor=split.distractor,
            amount=split.amount,
            names_targets=bool(split.target),
            combines_edits=combines_edits,
            orbit=split.orbit,
            jitter=self._asks_for_jitter(name) and not only_without_edit,
        )

    def combines_edits(self, name: str) -> bool:
        """Tell whether a split needs more than one kind of edit in a pair, or a graded one."""
        split = self.splits[name]
        least, most = split.edits_per_pair
        other_kinds = set(self.edits_of(name)) - {*self.factors, NO_EDIT}
        kinds_together = most > 1 and bool(other_kinds) and not split.one_kind_per_pair
        return kinds_together or least == 0 or bool(split.orbit or self._graded_kinds_of(name))

    def has_own_noise(self, name: str) -> bool:
        """Tell whether each frame of a split has its own render noise, whatever the folder's is.

        Shared noise would show a graded edit to any model that subtracts the frames. After an orbit
        no pixel is the same anyway, and unshared noise is quicker to render.
        """
        return bool(self._graded_kinds_of(name) or self.splits[name].orbit)

    def asks_which_object(self, name: str) -> bool:
        """Tell whether each pair of a split has exactly one edit, which is graded."""
        edits = self.edits_of(name)
        all_graded = all(edit in EDIT_KINDS and EDIT_KINDS[edit].unit for edit in edits)
        return bool(edits) and all_graded and self.splits[name].edits_per_pair == (1, 1)

    def may_lack_edits(self, name: str) -> bool:
        """Tell whether some pairs of a split have neither an edit nor an orbit."""
        split = self.splits[name]
        return not split.orbit and (NO_EDIT in self.edits_of(name) or split.edits_per_pair[0] == 0)

    def _asks_for_jitter(self, name: str) -> bool:
        stated = self.splits[name].jitter
        return bool(self._graded_kinds_of(name)) if stated is None else stated

    def _graded_kinds_of(self, name: str) -> list[GradedKind]:
        edits = [edit for edit in self.edits_of(name) if edit not in self.factors]
        kinds = [EDIT_KINDS.get(edit) for edit in edits]
        return [kind for kind in kinds if isinstance(kind, GradedKind)]

    def counts_of(self, name: str) -> range:
        """Return the numbers of objects that a frame of the split may have."""
        least, most = self.splits[name].objects or self.objects
        return range(least, most + 1)

    @property
    def most_objects(self) -> int:
        return max(self.counts_of(name)[-1] for name in self.splits)

    def edits_of(self, name: str) -> tuple[str, ...]:
        """Return a split's `edits`: by default, every factor that has two values or more."""
        varying = tuple(factor for factor, values in self.factors.items() if len(values) > 1)
        return self.splits[name].edits or varying

    def kind_of(self, edit: str) -> EditKind:
        """Return the kind of an entry of a split's `edits`, such as "color" or "move"."""
        return kind_in_spec(edit, self.factors)

    def changes_counts(self, name: str) -> bool:
        """Tell whether the frames of the split's pairs may differ in their numbers of objects."""
        return any(self.kind_of(edit).count_change for edit in self.edits_of(name))

    def edits_one_attribute(self, name: str) -> bool:
        """Tell whether each pair of the split changes one attribute of one object, or nothing."""
        of_factors = set(self.edits_of(name)) <= {*self.factors, NO_EDIT}
        split = self.splits[name]
        return of_factors and split.edits_per_pair == (1, 1) and not split.orbit

    # Roles, suites and configs

    def role_of(self, name: str) -> str:
        """Return "train", "val" or "test": the split's key `role`, or what its name says."""
        split = self.splits[name]
        return split.role or role_from_name(name, split.suite)

    def suite_of(self, name: str) -> str:
        """Return the name under which results show a split."""
        return self.splits[name].suite or name

    @cached_property
    def train_split(self) -> str | None:
        return next((name for name in self.splits if self.role_of(name) == "train"), None)

    @cached_property
    def test_splits(self) -> list[str]:
        """The splits that are scored, with those that have no edit last."""
        tests = [name for name in self.splits if self.role_of(name) == "test"]
        return sorted(tests, key=lambda name: self.edits_of(name) == (NO_EDIT,))

    @cached_property
    def cores(self) -> dict[str, str]:
        """The core suite of each test split that has one. `Vocabulary.is_core` picks its pairs."""
        cores = {name: self.vocabulary.core_of(self.suite_of(name)) for name in self.test_splits}
        return {name: core for name, core in cores.items() if core}

    @property
    def suites(self) -> list[str]:
        """The suite of each test split, each followed by its core."""
        suites = []
        for name in self.test_splits:
            suites.append(self.suite_of(name))
            if name in self.cores:
                suites.append(self.cores[name])
        return suites

    @cached_property
    def subsets(self) -> dict[str, str]:
        """Those of `cores` that are out of distribution.

        Their rows are also stored in files of their own, so that `load_dataset` need not filter.
        """
        return {name: core for name, core in self.cores.items() if is_shifted(self, name)}

    @property
    def gaps(self) -> list[tuple[str, str]]:
        """The (familiar, shifted) pairs of suites whose scores are compared."""
        return compared_suites(self)

    @cached_property
    def configs(self) -> dict[str, dict[str, str]]:
        """Each config's splits as `datasets` shows them, and the split or subset behind each."""
        configs = {}
        if self.benchmark == EDITCLEVR or not all(split.suite for split in self.splits.values()):
            configs["default"] = {name: name for name in self.splits}
        for name, split in self.splits.items():
            if split.suite or self.role_of(name) == "test":
                configs.setdefault(self.suite_of(name), {})[self.role_of(name)] = name
        return configs | {core: {"test": core} for core in self.subsets.values()}

    def parts_named(self, name: str) -> list[str]:
        """Return the splits or subsets behind a config. Any other name stands for itself."""
        return list(self.configs[name].values()) if name in self.configs else [name]

    def splits_named(self, names: Sequence[str] | None) -> list[str]:
        """Return the splits that these split or config names stand for; by default, all."""
        chosen = set()
        for name in as_list(names or self.splits.keys()):
            for part in self.parts_named(name):
                chosen.add(one_of("split", part, self.splits))
        return [name for name in self.splits if name in chosen]


def built_in_file(name: str) -> Path:
    return Path(__file__).with_name(f"{one_of('benchmark', name, BUILT_IN)}.toml")


def share_probes(first: str, second: str) -> bool:
    """Tell whether one of two benchmarks is scored with the probes of the other."""
    return any({first, second} == {EDITCLEVR, borrower} for borrower in BORROW_PROBES)


@cache
def built_in(name: str) -> Spec:
    """Return the spec of a built-in benchmark."""
    keys = read_toml(built_in_file(name)) | {"standard": name in _MAIN_BENCHMARKS.values()}
    return Spec.model_validate(keys, context=_AS_IT_IS)


@lru_cache(maxsize=32)
def spec_from_json(text: str) -> Spec:
    """Read a spec as a manifest stores it. That takes a while, so an equal one is read once."""
    return Spec.model_validate_json(text, context=_AS_IT_IS)


def _unpickled(text: str, worlds: dict[str, World], kinds: dict[str, EditKind]) -> Spec:
    # A worker gets the spec with every job. It keeps the first copies, and so their meshes.
    for name, world in worlds.items():
        WORLDS.setdefault(name, world)
    for name, kind in kinds.items():
        EDIT_KINDS.setdefault(name, kind)
    return spec_from_json(text)


@cache
def _frozen(benchmark: str) -> Spec:
    """Return a benchmark as `frozen/` has it, which stays the same when the built-in one grows."""
    return Spec.model_validate(frozen_spec(benchmark), context=_AS_IT_IS)


def read_spec(given: StrPath | Spec, stored: Mapping[str, Spec] | None = None) -> Spec:
    """Do what `Spec.load` does, without its warnings.

    `stored` has the specs of the folder to build into, whose mistakes a file may keep.
    """
    if isinstance(given, Spec):
        return given.for_a_new_folder()
    path, name = Path(given), os.fspath(given).lower()
    is_built_folder = not isinstance(given, str) and (path / MANIFEST_FILE).exists()
    is_name = name in BUILT_IN or (name.isidentifier() and not path.exists())
    if is_name and not is_built_folder:
        return built_in(name)
    with error_context(str(path)):
        if path.is_dir():
            return _read_folder(path)
        spec = _read_file(path)
        require_no_mistakes(spec, (stored or {}).get(spec.benchmark))
        return spec


def _reviewed(spec: Spec, stored: Spec | None = None) -> Spec:
    require_no_mistakes(spec, stored)
    warn_of_unread_values(spec)
    return spec


def _read(keys: dict[str, Any]) -> Spec:
    set_by_the_package = {"standard": False, "stored_as": None}
    with plain_errors():
        spec = Spec.model_validate(keys | set_by_the_package, context=_AS_IT_IS)
    return spec.for_a_new_folder()


def _read_file(path: Path) -> Spec:
    keys = read_toml(path)
    spec = _read(keys)
    if spec.stated_name or spec.is_built_in:
        return spec
    return _read(keys | {"name": name_from_file(path.stem)})


def _read_folder(folder: Path) -> Spec:
    try:
        manifest = json.loads((folder / MANIFEST_FILE).read_bytes())
    except (OSError, ValueError):
        raise InputError(f"it has no {MANIFEST_FILE} that can be read") from None
    specs = upgrade_manifest(manifest)["specs"]
    stored = specs.get(EDITCLEVR) or specs.get(CLEVRTEX)
    return _read(stored) if stored else built_in(EDITCLEVR)
