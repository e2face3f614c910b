"""Pack the chunks of a complete split into shards, each named by its own hash."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from editclevr_hf.builder.chunks import Chunk, SplitRequest, read_run
from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.manifest import Shard, StoredSplit, content_digest
from editclevr_hf.data.parquet import ROWS_PER_GROUP, opened, read_rows, read_tables, write_tables
from editclevr_hf.data.sheets import draw_rows
from editclevr_hf.files import replacing, sha256_of

ROWS_PER_SHARD = 500
PREVIEWS = "previews"  # apart from the shards, whose folder must load as plain parquet
_PREVIEW_ROWS = 3
_PREVIEW_QUALITY = 85
_HASH_DIGITS_IN_NAME = 16


@dataclass(frozen=True)
class Packer:
    """Writes the shards, the subset and the preview of one split.

    Attributes:
        root: The dataset's folder.
        draft: Where each file is written, until its hash is known and gives it its name.
        request: The split to pack.
    """

    root: Path
    draft: Path
    request: SplitRequest

    def pack(self, chunks: list[Chunk], size: int, earlier: StoredSplit | None) -> StoredSplit:
        """Pack the first `size` rows of `chunks`, and return the split's entry for the manifest.

        `earlier` is the split as it was stored before. Its shards may be among the chunks, and
        those that hold just the right rows are not written again.
        """
        earlier_shards = {}
        renderers = set()
        if earlier is not None:
            earlier_shards = {self.root / shard.path: shard for shard in earlier.shards}
            renderers = set(earlier.rendered_with)

        shards = self._write_shards(chunks, size, earlier_shards)
        paths = [self.root / shard.path for shard in shards]
        for chunk in chunks:
            if chunk.path not in earlier_shards:
                renderers.add(_renderer_of(chunk))
        return StoredSplit(
            benchmark=self.request.spec.benchmark,
            settings=self.request.settings,
            digest=content_digest(_row_checksums(paths)),
            rendered_with=sorted(renderers),
            preview=self._write_preview(paths[0]),
            shards=shards,
            subsets=self._write_subsets(paths),
            row_format=self.request.row_format,
        )

    def _write_shards(
        self, chunks: list[Chunk], size: int, earlier_shards: dict[Path, Shard]
    ) -> list[Shard]:
        reusable = {
            range(chunk.start, chunk.stop): earlier_shards[chunk.path]
            for chunk in chunks
            if chunk.path in earlier_shards
        }
        rows_per_shard = self.request.rows_within(ROWS_PER_SHARD)
        shards = []
        for number, start in enumerate(range(0, size, rows_per_shard)):
            rows = range(start, min(start + rows_per_shard, size))
            if rows in reusable:
                shards.append(reusable[rows])
            else:
                shards.append(self._write_shard(self.request.split, number, read_run(chunks, rows)))
        return shards

    def _write_subsets(self, paths: list[Path]) -> dict[str, list[Shard]]:
        """Copy the rows marked `ood_core` into a shard of their own, if the spec names a subset."""
        name = self.request.spec.subsets.get(self.request.split)
        if not name:
            return {}
        shard = self._write_shard(name, 0, _core_rows(paths))
        if shard.rows == 0:
            return {name: []}
        return {name: [shard]}

    def _write_shard(self, part: str, number: int, tables: Iterable[pa.Table]) -> Shard:
        rows = write_tables(
            self.draft,
            self.request.schema,
            tables,
            self.request.rows_within(ROWS_PER_GROUP),
        )
        size = self.draft.stat().st_size
        path, sha256 = self._move_draft(f"data/{part}/{number:05}", ".parquet")
        return Shard(path, rows, size, sha256)

    def _write_preview(self, first_shard: Path) -> str:
        """Draw the split's first rows, and return the picture's path within the folder."""
        first_rows = itertools.islice(read_rows(first_shard), _PREVIEW_ROWS)
        sheet = draw_rows([(self.request.spec, decode_row(row)) for row in first_rows])
        sheet.save(self.draft, "JPEG", quality=_PREVIEW_QUALITY)
        path, _ = self._move_draft(f"data/{PREVIEWS}/{self.request.split}", ".jpg")
        return path

    def _move_draft(self, stem: str, suffix: str) -> tuple[str, str]:
        """Move the draft to a name that holds its hash, and return that name and the hash."""
        sha256 = sha256_of(self.draft)
        path = f"{stem}-{sha256[:_HASH_DIGITS_IN_NAME]}{suffix}"
        with replacing(self.root / path, self.draft):
            pass  # the draft is written already; leaving the block syncs and moves it
        return path, sha256


def _renderer_of(chunk: Chunk) -> str:
    """Read the description of the renderer that made a chunk."""
    with opened(chunk.path) as file:
        description: bytes = file.schema_arrow.metadata[b"renderer"]
    return description.decode()


def _row_checksums(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        for row in read_rows(path, ["checksum"]):
            yield row["checksum"]


def _core_rows(paths: list[Path]) -> Iterator[pa.Table]:
    for path in paths:
        for table in read_tables(path):
            yield table.filter(table["ood_core"])
