"""A dataset folder that is being written.

Finished rows are saved at once as pieces in a work folder. When a split is complete they are
packed into shards, and the manifest and card switch over to those. Every write holds the folder's
lock, so builds may share it, and readers see a split whole or not at all.

Shards are named by their own hash and the card is signed. That is how the package knows its own
files, which are the only ones that it replaces or removes.
"""

import json
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from editclevr_hf.builder.card import CARD_FILE, is_generated, write_card
from editclevr_hf.builder.columns import Row
from editclevr_hf.builder.manifest import (
    AUTHORS,
    MANIFEST_FILE,
    WORK_FOLDER,
    Manifest,
    Settings,
    Shard,
    StoredSplit,
)
from editclevr_hf.builder.packing import CONTENT_NAMED, PREVIEWS, Packer
from editclevr_hf.builder.parquet import is_whole, write_tables
from editclevr_hf.builder.pieces import Order, Piece, gaps
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, replacing, sha256_of
from editclevr_hf.scenes.seeds import digest_of


class Folder:
    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder")
        self._require_own_card()
        self._work = self.path / WORK_FOLDER
        self._draft = self._work / "draft"
        self._lock = FileLock(self._work / "lock")
        self._is_intact = cache(self._hashes_match)

    @property
    def manifest(self) -> Manifest:
        path = self.path / MANIFEST_FILE
        return Manifest.from_json(path.read_bytes(), str(path)) if path.exists() else Manifest()

    def missing(self, order: Order) -> list[range]:
        """The rows still to make. Refuses an order that would mix settings in its split."""
        with self._lock:
            for path in (self._work / order.split).glob("*/settings.json"):
                self._require_same(order, Settings(**json.loads(path.read_bytes())), begun=True)
            for path in self._pieces_folder(order).glob("*-*.parquet"):
                if not is_whole(path):
                    path.unlink()
            return gaps(self._pieces(order), self._size(order))

    def save(self, order: Order, start: int, rows: Sequence[Row], renderer: str) -> None:
        schema = order.benchmark.features.arrow_schema.with_metadata({"renderer": renderer})
        table, folder = pa.Table.from_pylist(rows, schema), self._pieces_folder(order)
        with self._lock:
            self._write(folder / "settings.json", json.dumps(order.settings.to_dict()))
            with replacing(folder / f"{start}-{start + len(rows)}.parquet", self._draft) as draft:
                write_tables(draft, schema, [table])

    def publish(self, order: Order) -> bool:
        """Make the split readable if all its rows are there, and say whether they were."""
        with self._lock:
            pieces, size, earlier = self._pieces(order), self._size(order), self.manifest
            if gaps(pieces, size):
                return False
            self._require_own_card()
            stored = Packer(self.path, self._draft, order).pack(pieces, size, self._kept(order))
            manifest = Manifest({**earlier.splits, order.split: stored})
            # The manifest comes last and decides: after a kill, `mend_card` follows it.
            self._write(self.path / CARD_FILE, write_card(manifest, "editclevr"))
            self._write(self.path / MANIFEST_FILE, manifest.to_json())
            self._sweep(order, stored, manifest)
            return True

    def _require_own_card(self) -> None:
        card = self.path / CARD_FILE
        if card.exists() and not is_generated(card.read_bytes()):
            raise InputError(
                f"{card} was written or edited by someone else, and would be overwritten: "
                "move it away, or choose another folder"
            )

    def _require_same(self, order: Order, held: Settings, *, begun: bool = False) -> None:
        if held == order.settings:
            return
        if AUTHORS in (held.engine, order.settings.engine):
            raise InputError(f"{self.path} holds other data ({held}); choose another folder")
        if not order.replace:
            raise InputError(
                f"{order.split} in {self.path} was {'begun' if begun else 'built'} with {held}, "
                f"not {order.settings}. Use those settings or another folder, or replace the "
                f"split with --split {order.split}"
            )

    def _kept(self, order: Order) -> StoredSplit | None:
        """The published split, if its rows can serve the order."""
        stored = self.manifest.splits.get(order.split)
        if stored:
            self._require_same(order, stored.settings)
        return stored if stored and stored.settings == order.settings else None

    def _size(self, order: Order) -> int:
        kept = self._kept(order)
        return max(order.size, kept.rows) if kept and not order.replace else order.size

    def _pieces_folder(self, order: Order) -> Path:
        return self._work / order.split / digest_of(order.settings)[:16]

    def _pieces(self, order: Order) -> list[Piece]:
        pieces = []
        for path in self._pieces_folder(order).glob("*-*.parquet"):
            start, stop = map(int, path.stem.split("-"))
            pieces.append(Piece(start, stop, path))
        kept, start = self._kept(order), 0
        for shard in kept.shards if kept else ():
            if self._is_intact(shard):
                pieces.append(Piece(start, start + shard.rows, self.path / shard.path))
            start += shard.rows
        return pieces

    def _hashes_match(self, shard: Shard) -> bool:
        path = self.path / shard.path
        return path.exists() and sha256_of(path) == shard.sha256

    def _write(self, path: Path, text: str) -> None:
        with replacing(path, self._draft) as draft:
            draft.write_bytes(text.encode())

    def _sweep(self, order: Order, stored: StoredSplit, manifest: Manifest) -> None:
        """Remove the files of ours that the split no longer needs."""
        needed = manifest.files
        for part in (order.split, *stored.subsets, PREVIEWS):
            for path in (self.path / "data" / part).glob("*"):
                name = path.relative_to(self.path).as_posix()
                named = CONTENT_NAMED.fullmatch(name)
                if named and name not in needed and sha256_of(path).startswith(named[1]):
                    path.unlink()
        ours = self._pieces_folder(order)
        for piece in self._pieces(order):
            if piece.path.parent == ours and piece.stop <= stored.rows:
                piece.path.unlink()
        for folder in (self._work / order.split).glob("*"):
            if (folder != ours and order.replace) or not any(folder.glob("*.parquet")):
                shutil.rmtree(folder)
