"""Read a built dataset, from a folder or from the Hub."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from huggingface_hub import HfApi
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils import validate_repo_id

from editclevr_hf.data.benchmarks import BENCHMARKS, Benchmark, parts_named
from editclevr_hf.data.card import mend_card
from editclevr_hf.data.columns import Row
from editclevr_hf.data.manifest import MANIFEST_FILE, Manifest, Shard
from editclevr_hf.data.parquet import read_rows, read_tables
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, sha256_of
from editclevr_hf.hub.errors import hub_errors
from editclevr_hf.hub.register import DATASET_NAME, registered_folder


@dataclass(frozen=True)
class Source:
    name: str
    revision: str | None  # the commit, for a dataset on the Hub
    manifest: Manifest
    fetch: Callable[[str], Path]
    verifies: bool = True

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

    def splits_of(self, benchmark: Benchmark) -> list[str]:
        splits = [name for name in benchmark.sizes if name in self.manifest.splits]
        if not splits:
            raise InputError(f"{self.name} holds no {benchmark.title} data")
        return splits

    def splits_named(self, names: Sequence[str] | None) -> list[str]:
        """The stored splits that these split or config names stand for; by default, all."""
        stored, chosen = self.manifest.splits, []
        for name in [names] if isinstance(names, str) else names or stored:
            parts = [part for part in parts_named(name) if part in stored]
            if not parts:
                raise InputError(f"{self.name} has no split {name!r}; it has {', '.join(stored)}")
            chosen += parts
        return list(dict.fromkeys(chosen))

    def rows(self, part: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        for shard in self.manifest.parts[part]:
            yield from read_rows(self.verified(shard), columns)

    def rows_with_ids(
        self, split: str, ids: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        """The rows with these ids, in stored order. Shards that hold none are not read through."""
        stored, wanted = self.manifest.splits[split], set(ids)
        key = BENCHMARKS[stored.benchmark].id_column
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


def open_source(data: StrPath, revision: str | None = None) -> Source:
    """Open a folder; failing that, the registered build for "editclevr", or a Hub id."""
    name, folder = str(data), Path(data)
    if name == DATASET_NAME and not folder.is_dir():
        folder = registered_folder() or folder
    if not folder.is_dir():
        return _open_on_hub(name, revision)
    if revision:
        raise InputError(f"{name} is a folder; only a dataset on the Hub has revisions")
    path = folder / MANIFEST_FILE
    if not path.exists():
        raise InputError(
            f"{folder} has no {MANIFEST_FILE}: it is not a built dataset, or its build has not "
            "finished a split. Run `editclevr build` or `editclevr import`"
        )
    mend_card(folder)
    return Source(name, None, Manifest.from_json(path.read_bytes(), str(path)), folder.joinpath)


def is_hub_id(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return "/" in name


def _open_on_hub(name: str, revision: str | None) -> Source:
    if not is_hub_id(name):
        raise InputError(f"{name} is neither a folder nor a Hub id such as owner/editclevr")

    def download(path: str, revision: str | None) -> Path:
        with hub_errors(f"{name} is not a folder, and reading it from the Hub failed"):
            try:
                found = HfApi().hf_hub_download(name, path, repo_type="dataset", revision=revision)
            except LocalEntryNotFoundError:
                raise
            except EntryNotFoundError:
                raise InputError(
                    f"{name} has no {path}. For the authors' release, run `editclevr import`"
                ) from None
        return Path(found)

    path = download(MANIFEST_FILE, revision)
    commit = path.parent.name  # pinned, so that a push cannot change the rows under a reader
    manifest = Manifest.from_json(path.read_bytes(), f"{name}/{MANIFEST_FILE}")
    return Source(name, commit, manifest, lambda file: download(file, commit))
