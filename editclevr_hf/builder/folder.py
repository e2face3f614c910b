"""A dataset folder that is being written.

Finished rows are saved at once as chunks in a work folder. When a split is complete they are
packed into shards, and the manifest and card switch over to those. Every write holds the folder's
lock, so builds may share it, and readers see a split whole or not at all.

Shards are named by their own hash and the card is signed. That is how the package knows its own
files, which are the only ones that it replaces or removes.
"""

import json
import shutil
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from editclevr_hf.builder.chunks import Chunk, SplitRequest, gaps
from editclevr_hf.builder.packing import PREVIEWS, Packer
from editclevr_hf.data.card import (
    CARD_FILE,
    is_generated,
    read_manifest,
    staged_manifest_path,
    write_card,
)
from editclevr_hf.data.manifest import (
    CONTENT_NAMED,
    WORK_FOLDER,
    Imported,
    Manifest,
    Origin,
    Settings,
    Shard,
    StoredSplit,
    origin_from_json,
    origin_to_dict,
)
from editclevr_hf.data.old_rows import row_format_of
from editclevr_hf.data.parquet import is_whole, opened, write_tables
from editclevr_hf.data.schema import ROW_FORMAT
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, replacing, sha256_of
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.spec import MANIFEST_FILE, Spec

# Files in the work folder, beside a folder for each split. A split of such a name gets a suffix.
_LOCK, _DRAFT = "lock", "draft"
_SUFFIX = "-split"


class Folder:
    """Takes rendered rows by `save`, and makes a split of them by `publish`."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder")
        self._require_own_card()
        self._work = self.path / WORK_FOLDER
        self._draft = self._work / _DRAFT
        self._lock = FileLock(self._work / _LOCK)
        self._is_intact = cache(self._hashes_match)

    @property
    def manifest(self) -> Manifest:
        return read_manifest(self.path) or Manifest()

    def unfinished_settings(self) -> dict[str, Settings]:
        """Return, for each split with rows that wait to be packed, the latest rows' settings."""
        if not self._work.exists():
            return {}
        found = {}
        with self._lock:
            paths = self._work.glob("*/*/settings.json")
            for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns):
                settings = origin_from_json(path.read_bytes())
                if isinstance(settings, Settings):
                    found[path.parent.parent.name.removesuffix(_SUFFIX)] = settings
        return found

    def row_format_for(self, spec: Spec) -> int:
        """Return the row format of this spec's rows in the folder, or else the current one."""
        # In this order, rows that another process publishes meanwhile are in one of the two.
        begun = self._row_format_of_chunks(spec)
        return self.manifest.row_format_of(spec.benchmark) or begun or ROW_FORMAT

    def _row_format_of_chunks(self, spec: Spec) -> int | None:
        if not self._work.exists():
            return None
        with self._lock:
            for split in spec.splits:
                for path in filter(is_whole, self._work_folder(split).glob("*/*-*.parquet")):
                    with opened(path) as file:
                        return row_format_of(file.schema_arrow)
        return None

    def missing(self, request: SplitRequest) -> list[range]:
        """Return the rows still to make. Refuse a request that would mix settings in its split."""
        with self._lock:
            for path in self._work_folder(request.split).glob("*/settings.json"):
                self._require_same(request, origin_from_json(path.read_bytes()), begun=True)
            for path in self._chunks_folder(request).glob("*-*.parquet"):
                if not is_whole(path):
                    path.unlink()
            return gaps(self._chunks(request), self._size(request))

    def save(
        self, request: SplitRequest, start: int, rows: Sequence[Mapping[str, object]], renderer: str
    ) -> None:
        """Keep finished rows, the first of which is row `start`, until their split is packed."""
        schema = request.schema.with_metadata({"renderer": renderer})
        table = pa.Table.from_pylist(rows, schema)
        folder = self._chunks_folder(request)
        with self._lock:
            self._write(folder / "settings.json", json.dumps(origin_to_dict(request.settings)))
            with replacing(folder / f"{start}-{start + len(rows)}.parquet", self._draft) as draft:
                write_tables(draft, schema, [table])

    def publish(self, request: SplitRequest) -> bool:
        """Make the split readable if all its rows are there, and say whether they were."""
        with self._lock:
            earlier = self.manifest
            chunks, size = self._chunks(request), self._size(request)
            if gaps(chunks, size):
                return False
            self._require_own_card()
            if not request.replace:  # another build may have begun meanwhile
                self.require_one_spec(request.spec, [request.split])
            stored = Packer(self.path, self._draft, request).pack(chunks, size, self._kept(request))
            manifest = earlier.with_splits(request.spec, {request.split: stored})
            self._switch_to(manifest)
            self._remove_leftovers(request, stored, manifest)
            return True

    def require_one_spec(self, spec: Spec, replaced: Collection[str]) -> None:
        """Refuse a spec that the stored splits do not follow. It may add splits."""
        manifest = self.manifest
        manifest.require_room_for(spec)
        stored = manifest.spec(spec.benchmark) if manifest.of(spec.benchmark) else spec
        if stored.stores_offsets != spec.stores_offsets:
            raise InputError(
                "edits of hue or scale add two fields to every row, so they cannot be added to "
                f"{self.path}, or dropped from it; choose another folder"
            )
        if stored.columns_digest != spec.columns_digest:
            raise InputError(
                f"{self.path} was built with another world, resolution, factors, colors, core or "
                "passes; choose another folder"
            )
        for name in manifest.at_odds_with(spec):
            if name in replaced:
                continue
            if name not in spec.splits:
                raise InputError(
                    f"{self.path} holds the split {name}, which this spec lacks; "
                    "choose another folder"
                )
            raise InputError(
                f"{name} in {self.path} was built from another spec. Choose another folder, or "
                f"replace the split with --split {name}"
            )

    def _switch_to(self, manifest: Manifest) -> None:
        """Write the card and the manifest. Readers switch with the card: see `read_manifest`."""
        card = write_card(manifest, "editclevr")
        staged = staged_manifest_path(self.path, card.encode())
        self._write(staged, manifest.to_json())
        self._write(self.path / CARD_FILE, card)
        staged.replace(self.path / MANIFEST_FILE)
        shutil.rmtree(staged.parent)

    def _require_own_card(self) -> None:
        card = self.path / CARD_FILE
        if card.exists() and not is_generated(card.read_bytes()):
            raise InputError(
                f"{card} was written or edited by someone else, and would be overwritten: "
                "move it away, or choose another folder"
            )

    def _require_same(self, request: SplitRequest, held: Origin, *, begun: bool = False) -> None:
        """Refuse other settings than those `held`, unless the request replaces the split."""
        if held == request.settings:
            return
        if Imported in (type(held), type(request.settings)):
            raise InputError(f"{self.path} holds other data ({held}); choose another folder")
        if not request.replace:
            raise InputError(
                f"{request.split} in {self.path} was {'begun' if begun else 'built'} with {held}, "
                f"not {request.settings}. Use those settings or another folder, or replace the "
                f"split with --split {request.split}"
            )

    def _kept(self, request: SplitRequest) -> StoredSplit | None:
        """Return the published split, if its rows can serve the request."""
        stored = self.manifest.splits.get(request.split)
        if stored:
            self._require_same(request, stored.settings)
        return stored if stored and stored.settings == request.settings else None

    def _size(self, request: SplitRequest) -> int:
        """Return the rows that the split will have. Only a replacement makes it smaller."""
        kept = self._kept(request)
        return max(request.size, kept.rows) if kept and not request.replace else request.size

    def _work_folder(self, split: str) -> Path:
        return self._work / (split + _SUFFIX if split in (_LOCK, _DRAFT) else split)

    def _chunks_folder(self, request: SplitRequest) -> Path:
        return self._work_folder(request.split) / digest_of(request.settings)[:16]

    def _chunks(self, request: SplitRequest) -> list[Chunk]:
        """List the files that hold rows of the request: unpacked ones, and intact shards."""
        chunks = []
        for path in self._chunks_folder(request).glob("*-*.parquet"):
            start, stop = map(int, path.stem.split("-"))
            chunks.append(Chunk(start, stop, path))
        kept = self._kept(request)
        if not kept:
            return chunks
        start = 0
        for shard in kept.shards:
            if self._is_intact(shard):
                chunks.append(Chunk(start, start + shard.rows, self.path / shard.path))
            start += shard.rows
        return chunks

    def _hashes_match(self, shard: Shard) -> bool:
        path = self.path / shard.path
        return path.exists() and sha256_of(path) == shard.sha256

    def _write(self, path: Path, text: str) -> None:
        with replacing(path, self._draft) as draft:
            draft.write_bytes(text.encode())

    def _remove_leftovers(
        self, request: SplitRequest, stored: StoredSplit, manifest: Manifest
    ) -> None:
        """Remove the files of ours that the split no longer needs."""
        needed = manifest.files
        for part in (request.split, *stored.subsets, PREVIEWS):
            for path in (self.path / "data" / part).glob("*"):
                name = path.relative_to(self.path).as_posix()
                named = CONTENT_NAMED.fullmatch(name)
                if named and name not in needed and sha256_of(path).startswith(named[1]):
                    path.unlink()
        ours = self._chunks_folder(request)
        for chunk in self._chunks(request):
            if chunk.path.parent == ours and chunk.stop <= stored.rows:
                chunk.path.unlink()
        for folder in self._work_folder(request.split).glob("*"):
            if (folder != ours and request.replace) or not any(folder.glob("*.parquet")):
                shutil.rmtree(folder)
