"""Read a built dataset's rows."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from editclevr_hf.arguments import as_list
from editclevr_hf.data.card import read_manifest
from editclevr_hf.data.manifest import Manifest, Shard
from editclevr_hf.data.old_rows import columns_to_read, upgrade_row
from editclevr_hf.data.parquet import read_rows, read_tables
from editclevr_hf.data.schema import ROW_KINDS, Row
from editclevr_hf.errors import InputError
from editclevr_hf.files import sha256_of
from editclevr_hf.prefetch import threaded_map
from editclevr_hf.specs.spec import MANIFEST_FILE, Spec

Chooser = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class Source:
    """A dataset in a folder or on the Hub. `fetch` gives the local path of one of its files."""

    name: str
    revision: str | None  # the commit, for a dataset on the Hub
    manifest: Manifest
    fetch: Callable[[str], Path]
    verifies: bool = True
    in_memory: ClassVar[bool] = False

    def verified(self, shard: Shard) -> Path:
        """Return a shard's file, hashed, since its rows' own checksums would not show an edit."""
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
        """List the stored splits of this benchmark, and of those that are scored with it."""
        specs = self.manifest.scored_with(benchmark)
        splits = [name for spec in specs for name in spec.splits if name in self.manifest.splits]
        if splits:
            return splits
        row_kind = self.manifest.spec(benchmark).row_kind
        lacking = f"{self.name} holds no {ROW_KINDS[row_kind].title} data"
        if self.in_memory:
            raise InputError(lacking)
        if self.has_only_questions:
            lacking += ", only single images with questions, which `ask` scores as the task vqa"
        raise InputError(f"{lacking}; `editclevr build DIR --benchmark {benchmark}` makes it")

    @property
    def has_only_questions(self) -> bool:
        """Whether all rows are single images with questions, and none is a pair."""
        return {spec.row_kind for spec in self.manifest.present} == {"images"}

    def parts_named(self, name: str) -> list[str]:
        """Return the splits or subsets behind a config. Any other name stands for itself."""
        for spec in self.manifest.present:
            if name in spec.configs:
                return spec.parts_named(name)
        return [name]

    def splits_named(self, names: Sequence[str] | None) -> list[str]:
        """List the stored splits that these split or config names stand for; by default, all."""
        stored, chosen = self.manifest.splits, []
        for name in as_list(names or stored.keys()):
            parts = [part for part in self.parts_named(name) if part in stored]
            if not parts:
                raise InputError(f"{self.name} has no split {name!r}; it has {', '.join(stored)}")
            chosen += parts
        return list(dict.fromkeys(chosen))

    def rows(self, part: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """Yield the rows of a split or subset. A shard is fetched only when it is reached."""
        for shard in self.manifest.parts[part]:
            yield from self._read(part, self.verified(shard), columns)

    def all_rows(self, part: str, columns: Sequence[str]) -> Iterator[Row]:
        """Yield the same rows to a reader who will not stop early, fetching later shards ahead."""
        for path in threaded_map(self.verified, self.manifest.parts[part]):
            yield from self._read(part, path, columns)

    def rows_with_ids(
        self, split: str, ids: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        """Yield the rows with these ids, in stored order. Other shards are not read through."""
        wanted = set(ids)
        key = ROW_KINDS[self.spec_of(split).row_kind].id_column

        def only_wanted(table: pa.Table) -> pa.Table:
            return table.filter([id in wanted for id in table[key].to_pylist()])

        for shard in self.manifest.splits[split].shards:
            if not wanted:
                return
            path = self.verified(shard)
            if wanted.isdisjoint(row[key] for row in read_rows(path, [key])):
                continue
            for row in self._read(split, path, columns, only_wanted):
                wanted.discard(row[key])
                yield row

    def _read(
        self, part: str, path: Path, columns: Sequence[str] | None, choose: Chooser | None = None
    ) -> Iterator[Row]:
        splits = self.manifest.splits
        name = next(name for name in splits if part == name or part in splits[name].subsets)
        return read_shard(path, self.spec_of(name), splits[name].row_format, columns, choose)


def read_shard(
    path: Path,
    spec: Spec,
    row_format: int,
    columns: Sequence[str] | None = None,
    choose: Chooser | None = None,
) -> Iterator[Row]:
    """Yield a shard's rows in the current format. `choose` filters each row group."""
    stored_columns = None if columns is None else columns_to_read(columns, row_format)
    for table in read_tables(path, stored_columns):
        chosen = table if choose is None else choose(table)
        for stored in chosen.to_pylist():
            row = upgrade_row(stored, spec, row_format)
            yield row if columns is None else {column: row[column] for column in columns}


@lru_cache(maxsize=2**16)
def _sha256(path: Path, *changed_at: int) -> str:
    """Hash a file, and again only when its times of change differ."""
    return sha256_of(path)


def open_folder(folder: Path, name: str) -> Source:
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{folder} has no {MANIFEST_FILE}: it is not a built dataset, or its build has not "
            "finished a split. Run `editclevr build` or `editclevr import`"
        )
    return Source(name, None, manifest, folder.joinpath)
