"""`editclevr.json`: a dataset's spec, the files of each split, and what made them."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, TypeAdapter

from editclevr_hf.data.schema import ROW_FORMAT
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import require_format
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.old_manifests import upgrade_manifest
from editclevr_hf.specs.plain_errors import plain_errors
from editclevr_hf.specs.spec import (
    BORROW_PROBES,
    BUILT_IN,
    CLEVRTEX,
    EDITCLEVR,
    Spec,
    built_in,
    share_probes,
    spec_from_json,
)

WORK_FOLDER = ".editclevr"
FORMAT_VERSION = 4
# Raise this when the same settings would give other rows, so that old and new never mix.
RECIPE = 1
CONTENT_NAMED = re.compile(
    r"data/(?:\w+/\d{5}|\w+/preview|previews/\w+)-([0-9a-f]{16})\.(?:parquet|jpg)"
)


@dataclass(frozen=True)
class Settings:
    """How a split was generated. `spec` is its digest in a user's spec.

    The defaults are what a stored file means by leaving a key out. They are not a new build's.
    """

    engine: str
    seed: int = 0
    samples: int = 0
    noop_jitter: bool = False
    recipe: int = RECIPE
    noise: str = "fresh"
    spec: str = ""

    def __str__(self) -> str:
        parts = [f"engine {self.engine}", f"seed {self.seed}", f"samples {self.samples}"]
        if self.noise == "shared":
            parts.append("shared noise")
        if self.noop_jitter:
            parts.append("no-edit jitter")
        parts.append(f"recipe {self.recipe}")
        if self.spec:
            parts.append(f"spec {self.spec}")
        return ", ".join(parts)


@dataclass(frozen=True)
class Imported:
    """A split of the authors' release. The formats mark it where an engine and a seed would be."""

    engine: Literal["authors"]
    seed: int  # a hash of the release's index, so that two releases never mix in one split
    noise: ClassVar = "shared"
    spec: ClassVar = ""

    def __str__(self) -> str:
        return "the authors' release"


Origin = Annotated[Imported | Settings, Field(union_mode="left_to_right")]


def origin_to_dict(origin: Origin) -> dict[str, Any]:
    """Return settings as manifests and results store them: without fresh noise or an empty spec."""
    keys = asdict(origin)
    if keys.get("noise") == "fresh":
        del keys["noise"]
    if keys.get("spec") == "":
        del keys["spec"]
    return keys


def origin_from_json(text: bytes) -> Origin:
    return TypeAdapter[Origin](Origin).validate_json(text)


@dataclass(frozen=True)
class Shard:
    path: str
    rows: int
    bytes: int
    sha256: str


@dataclass(frozen=True)
class StoredSplit:
    """`digest` covers the rows' content alone, so it is the same however they were encoded."""

    benchmark: str
    settings: Origin
    digest: str
    rendered_with: list[str]
    preview: str
    shards: list[Shard]
    # Copies of some rows, for configs that would otherwise have to filter the whole split.
    subsets: dict[str, list[Shard]] = field(default_factory=dict)
    row_format: Annotated[int, Field(ge=1, le=ROW_FORMAT)] = ROW_FORMAT

    @property
    def imported(self) -> bool:
        return isinstance(self.settings, Imported)

    @property
    def rows(self) -> int:
        return sum(shard.rows for shard in self.shards)

    @property
    def files(self) -> list[str]:
        groups = [self.shards, *self.subsets.values()]
        return [self.preview, *(shard.path for group in groups for shard in group)]


@dataclass(frozen=True)
class Manifest:
    splits: Mapping[str, StoredSplit] = field(default_factory=dict)
    specs: Mapping[str, Spec] = field(default_factory=dict)  # by benchmark

    def spec(self, benchmark: str) -> Spec:
        """Return the folder's spec of a benchmark, or the built-in one if it has none."""
        return self.specs.get(benchmark) or built_in(benchmark)

    @property
    def main_spec(self) -> Spec:
        """The spec that the folder stands for: a user's own of questions, or else that of pairs."""
        questions = self.specs.get(CLEVRTEX)
        if questions and not questions.is_built_in and EDITCLEVR not in self.specs:
            return questions
        return self.spec(EDITCLEVR)

    @property
    def present(self) -> list[Spec]:
        """The specs of the benchmarks that have rows."""
        return [self.spec(name) for name in BUILT_IN if self.of(name)]

    @property
    def parts(self) -> dict[str, list[Shard]]:
        """The shards of each split and of each subset."""
        parts = {name: split.shards for name, split in self.splits.items()}
        for split in self.splits.values():
            parts.update(split.subsets)
        return parts

    @property
    def files(self) -> set[str]:
        return {path for split in self.splits.values() for path in split.files}

    def of(self, benchmark: str) -> dict[str, StoredSplit]:
        """Return the stored splits of one benchmark."""
        return {name: split for name, split in self.splits.items() if split.benchmark == benchmark}

    def scored_with(self, benchmark: str) -> list[Spec]:
        """List the benchmarks here with the same kind of row, which share a result."""
        return [spec for spec in self.present if spec.row_kind == built_in(benchmark).row_kind]

    def splits_scored_with(self, split: str) -> list[str]:
        """List the other splits of its benchmark, and those that give it probes or take its."""
        benchmark = self.splits[split].benchmark
        names = list(self.of(benchmark))
        train = self.spec(EDITCLEVR).train_split
        if benchmark in BORROW_PROBES and train is not None and train in self.splits:
            names.append(train)
        if benchmark == EDITCLEVR and split == train:
            names += [name for borrower in BORROW_PROBES for name in self.of(borrower)]
        return [name for name in names if name != split]

    def digests(self, benchmark: str) -> dict[str, str]:
        """Return the digest of each split that is scored with this benchmark."""
        digests: dict[str, str] = {}
        for spec in self.scored_with(benchmark):
            digests |= {name: split.digest for name, split in self.of(spec.benchmark).items()}
        return digests

    def row_format_of(self, benchmark: str) -> int | None:
        """Return the row format that all stored splits of a benchmark have, if there are any."""
        return next((split.row_format for split in self.of(benchmark).values()), None)

    def digest(self, benchmark: str) -> str:
        return dataset_digest(self.digests(benchmark))

    def with_splits(self, spec: Spec, splits: Mapping[str, StoredSplit]) -> "Manifest":
        """Return the manifest with these splits of `spec` added or replaced."""
        self.require_room_for(spec)
        stored = {**self.splits, **splits}
        first = next(name for name in spec.splits if name in stored)
        spec = spec.with_noise(stored[first].settings.noise)
        return Manifest(stored, {**self.specs, spec.benchmark: spec})

    def require_room_for(self, spec: Spec) -> None:
        """Refuse a user's spec that clashes with a built-in benchmark beside it."""
        for other in self.present:
            if other.benchmark == spec.benchmark:
                continue
            shared = _names_in(spec) & _names_in(other)
            if shared and other.row_kind != spec.row_kind:
                raise InputError(
                    f"the folder holds {other.row_kind}, and this would add {spec.row_kind} under "
                    f"the same name, {min(shared)}; build them in another folder"
                )
            if shared:
                raise InputError(
                    f"{min(shared)} is a name both in your spec and in a built-in benchmark, "
                    "so they cannot share a dataset"
                )
            if share_probes(spec.benchmark, other.benchmark) and _look_of(spec) != _look_of(other):
                borrower = other.benchmark if spec.benchmark == EDITCLEVR else spec.benchmark
                raise InputError(
                    f"{borrower} is scored with the probes of EditCLEVR's train split, so it "
                    "cannot share a dataset with a spec of another world, resolution, factors or "
                    "colors"
                )

    def at_odds_with(self, spec: Spec) -> list[str]:
        """List the stored splits that `spec` lacks, or would make otherwise."""
        return [
            name
            for name, split in self.of(spec.benchmark).items()
            if name not in spec.splits or split.settings.spec != spec.digest_of(name)
        ]

    def to_json(self) -> str:
        splits = {
            name: asdict(split) | {"settings": origin_to_dict(split.settings)}
            for name, split in sorted(self.splits.items())
        }
        specs = {spec.benchmark: spec.to_dict() for spec in self.present}
        content = {"format_version": FORMAT_VERSION, "splits": splits, "specs": specs}
        return json.dumps(content, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: bytes, origin: str) -> "Manifest":
        damaged = f"{origin} is damaged, or is not ours"
        with error_context(damaged), plain_errors():
            stored = TypeAdapter(dict[str, Any]).validate_json(text)
        require_format(stored.get("format_version"), FORMAT_VERSION, origin)
        with error_context(damaged), plain_errors():
            stored = upgrade_manifest(stored)
            splits = TypeAdapter(dict[str, StoredSplit]).validate_python(stored["splits"])
        # A sound spec may name a world or an edit that this process has not registered.
        with error_context(f"the spec in {origin} cannot be used"), plain_errors():
            specs = {
                name: spec_from_json(json.dumps(keys)).stored_under(name)
                for name, keys in stored["specs"].items()
                if name in BUILT_IN
            }
        manifest = cls(splits, specs)
        for path in manifest.files:
            parts = PurePosixPath(path).parts
            if parts[:1] != ("data",) or ".." in parts or "\\" in path:
                raise InputError(f"{origin} names a file outside its data folder: {path}")
        return manifest


def _names_in(spec: Spec) -> set[str]:
    return {*spec.splits, *spec.configs, *spec.suites}


def _look_of(spec: Spec) -> tuple[Any, ...]:
    return spec.world, spec.resolution, spec.factors, spec.colors


def content_digest(checksums: Iterable[str]) -> str:
    return digest_of(*checksums)[:16]


def dataset_digest(split_digests: Mapping[str, str]) -> str:
    return content_digest(f"{name}={digest}" for name, digest in sorted(split_digests.items()))
