"""Read a built dataset's rows."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

from editclevr_hf.arguments import as_list
from editclevr_hf.data.card import read_manifest
from editclevr_hf.data.manifest import Manifest, Shard
from editclevr_hf.data.parquet import read_rows, read_tables
from editclevr_hf.data.schema import ROW_KINDS, Row
from editclevr_hf.errors import InputError
from editclevr_hf.files import sha256_of
from editclevr_hf.prefetch import threaded_map
from editclevr_hf.specs.spec import MANIFEST_FILE, Spec


@dataclass(frozen=True)
class Source:
    name: str
    revision: str | None  # the commit, for a dataset on the Hub
    manifest: Manifest
    fetch: Callable[[str], Path]
    verifies: bool = True
    in_memory: ClassVar[bool] = False

    def verified(self, shard: Shard) -> Path:
        """A shard's file. Its rows' own checksums would not show an edit, so it is hashed."""
        path = self.fetch(shard.path)
        if self.verifies and path.exists():
            status = path.stat()
            if _sha256(path.resolve(), status.st_mtime_ns, status.st_ctime_ns) != shard.sha256:
                raise InputError(
                    f"{shard.path} of {self.name} has changed since it was written, or is damaged; "
                    "run `editclevr validate`, or build it again"
                )
        return path

    def spec_of(self, split: str) -> Spec:
        return self.manifest.spec(self.manifest.splits[split].benchmark)

    def splits_of(self, benchmark: str) -> list[str]:
        """The stored splits of this benchmark, and of those that are scored with it."""
        specs, stored = self.manifest.scored_with(benchmark), self.manifest.splits
        if not (splits := [name for spec in specs for name in spec.splits if name in stored]):
            title = ROW_KINDS[self.manifest.spec(benchmark).task].title
            advice = (
                "" if self.in_memory else f"; `editclevr build --benchmark {benchmark}` adds it"
            )
            raise InputError(f"{self.name} holds no {title} data{advice}")
        return splits

    def parts_named(self, name: str) -> list[str]:
        """The splits or subsets behind a config; any other name stands for itself."""
        configs = {k: v for spec in self.manifest.present for k, v in spec.configs.items()}
        return list(configs[name].values()) if name in configs else [name]

    def splits_named(self, names: Sequence[str] | None) -> list[str]:
        """The stored splits that these split or config names stand for; by default, all."""
        stored, chosen = self.manifest.splits, []
        for name in as_list(names or stored.keys()):
            parts = [part for part in self.parts_named(name) if part in stored]
            if not parts:
                raise InputError(f"{self.name} has no split {name!r}; it has {', '.join(stored)}")
            chosen += parts
        return list(dict.fromkeys(chosen))

    def rows(self, part: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        for shard in self.manifest.parts[part]:
            yield from read_rows(self.verified(shard), columns)

    def all_rows(self, part: str, columns: Sequence[str]) -> Iterator[Row]:
        """For a reader who will not stop early: later shards are fetched and hashed meanwhile."""
        for path in threaded_map(self.verified, self.manifest.parts[part]):
            yield from read_rows(path, columns)

    def rows_with_ids(
        self, split: str, ids: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        """The rows with these ids, in stored order. Shards that hold none are not read through."""
        stored, wanted = self.manifest.splits[split], set(ids)
        key = ROW_KINDS[self.spec_of(split).task].id_column
        for shard in stored.shards:
            if not wanted:
                return
            path = self.verified(shard)
            if wanted.isdisjoint(row[key] for row in read_rows(path, [key])):
                continue
            for table in read_tables(path, columns):
                chosen = table.filter([name in wanted for name in table[key].to_pylist()])
                wanted.difference_update(chosen[key].to_pylist())
                yield from chosen.to_pylist()


@lru_cache(maxsize=2**16)
def _sha256(path: Path, *changed: int) -> str:
    return sha256_of(path)


def open_folder(folder: Path, name: str) -> Source:
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{folder} has no {MANIFEST_FILE}: it is not a built dataset, or its build has not "
            "finished a split. Run `editclevr build` or `editclevr import`"
        )
    return Source(name, None, manifest, folder.joinpath)
