"""`editclevr.json`: which files make up each split, and the settings that made them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.files import require_format
from editclevr_hf.scenes.seeds import digest_of

MANIFEST_FILE = "editclevr.json"
WORK_FOLDER = ".editclevr"
FORMAT_VERSION = 2  # adds shared noise; a dataset without it is still written as version 1
# Raise this when the same settings would give other rows, so that old and new never mix.
RECIPE = 1
AUTHORS = "authors"  # the engine recorded for imported data


@dataclass(frozen=True)
class Settings:
    engine: str
    seed: int = 0
    samples: int = 0
    noop_jitter: bool = False
    recipe: int = RECIPE
    noise: str = "fresh"

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if (k, v) != ("noise", "fresh")}

    def __str__(self) -> str:
        if self.engine == AUTHORS:
            return "the authors' release"
        jitter = ", no-edit jitter" if self.noop_jitter else ""
        noise = ", shared noise" if self.noise == "shared" else ""
        return (
            f"engine {self.engine}, seed {self.seed}, samples {self.samples}{noise}{jitter}, "
            f"recipe {self.recipe}"
        )


def pair_settings(
    settings: Settings, suite: str, noise: str | None, noop_jitter: bool, like_paper: bool
) -> Settings:
    """`settings` for one suite of pairs, with the options that say how its two frames differ."""
    if noise not in (None, "fresh", "shared"):
        raise InputError(f"noise must be shared or fresh, not {noise!r}")
    if like_paper and noise == "fresh":
        raise InputError("the paper's frames share their noise: drop like-paper or fresh noise")
    return replace(
        settings,
        noise="shared" if like_paper else noise or "fresh",
        noop_jitter=bool(noop_jitter or like_paper) and suite == "no_edit",
    )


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
    settings: Settings
    digest: str
    rendered_with: list[str]
    preview: str
    shards: list[Shard]
    # Copies of some rows, for configs that would otherwise have to filter the whole split.
    subsets: dict[str, list[Shard]] = field(default_factory=dict)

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
        return {name: split for name, split in self.splits.items() if split.benchmark == benchmark}

    def digest(self, benchmark: str) -> str:
        splits = sorted(self.of(benchmark).items())
        return content_digest(f"{name}={split.digest}" for name, split in splits)

    def to_json(self) -> str:
        splits = {
            name: asdict(split) | {"settings": split.settings.to_dict()}
            for name, split in sorted(self.splits.items())
        }
        version = 2 if any("noise" in split["settings"] for split in splits.values()) else 1
        return json.dumps({"format_version": version, "splits": splits}, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: bytes, origin: str) -> "Manifest":
        try:
            stored = json.loads(text)
            require_format(stored.get("format_version"), FORMAT_VERSION, origin)
            manifest = cls({name: _split(split) for name, split in stored["splits"].items()})
        except (json.JSONDecodeError, UnicodeError, AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{origin} is damaged, or is not ours: {error!r}") from None
        for path in manifest.files:
            parts = PurePosixPath(path).parts
            if parts[:1] != ("data",) or ".." in parts or "\\" in path:
                raise InputError(f"{origin} names a file outside its data folder: {path}")
        return manifest


def content_digest(checksums: Iterable[str]) -> str:
    return digest_of(*checksums)[:16]


def _split(stored: dict[str, Any]) -> StoredSplit:
    subsets = stored["subsets"].items()
    nested: dict[str, Any] = {
        "settings": Settings(**stored["settings"]),
        "shards": [Shard(**shard) for shard in stored["shards"]],
        "subsets": {name: [Shard(**shard) for shard in shards] for name, shards in subsets},
    }
    return StoredSplit(**stored | nested)
