"""Pack the chunks of a complete split into shards, each named by its own hash."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from editclevr_hf.builder.chunks import Chunk, SplitRequest, read_run
from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.manifest import Shard, StoredSplit, content_digest
from editclevr_hf.data.parquet import ROWS_PER_GROUP, opened, read_rows, read_tables, write_tables
from editclevr_hf.data.schema import features_of
from editclevr_hf.data.sheets import draw_rows
from editclevr_hf.files import replacing, sha256_of

ROWS_PER_SHARD = 500
PREVIEWS = "previews"  # apart from the shards, whose folder must load as plain parquet
_PREVIEW_ROWS = 3


@dataclass(frozen=True)
class Packer:
    root: Path
    draft: Path
    request: SplitRequest

    def pack(self, chunks: list[Chunk], size: int, earlier: StoredSplit | None) -> StoredSplit:
        """The first `size` rows as a split. Shards of `earlier` that fit are not written again."""
        written = {self.root / shard.path: shard for shard in (earlier.shards if earlier else ())}
        reusable = {range(p.start, p.stop): written[p.path] for p in chunks if p.path in written}
        shards, step = [], self.request.rows_within(ROWS_PER_SHARD)
        for number, start in enumerate(range(0, size, step)):
            rows = range(start, min(start + step, size))
            shards.append(
                reusable.get(rows)
                or self._shard(self.request.split, number, read_run(chunks, rows))
            )
        paths = [self.root / shard.path for shard in shards]

        renderers = set(earlier.rendered_with if earlier else ())
        for chunk in chunks:
            if chunk.path not in written:
                with opened(chunk.path) as file:
                    renderers.add(file.schema_arrow.metadata[b"renderer"].decode())
        checksums = (row["checksum"] for path in paths for row in read_rows(path, ["checksum"]))
        return StoredSplit(
            benchmark=self.request.spec.benchmark,
            settings=self.request.settings,
            digest=content_digest(checksums),
            rendered_with=sorted(renderers),
            preview=self._preview(paths[0]),
            shards=shards,
            subsets=self._subsets(paths),
        )

    def _subsets(self, paths: list[Path]) -> dict[str, list[Shard]]:
        if not (name := self.request.spec.subsets.get(self.request.split)):
            return {}
        chosen = (table.filter(table["ood_core"]) for path in paths for table in read_tables(path))
        shard = self._shard(name, 0, chosen)
        return {name: [shard] if shard.rows else []}

    def _shard(self, part: str, number: int, tables: Iterable[pa.Table]) -> Shard:
        rows = write_tables(
            self.draft,
            features_of(self.request.spec).arrow_schema,
            tables,
            self.request.rows_within(ROWS_PER_GROUP),
        )
        size = self.draft.stat().st_size
        path, sha256 = self._name_draft(f"data/{part}/{number:05}", ".parquet")
        return Shard(path, rows, size, sha256)

    def _preview(self, first_shard: Path) -> str:
        rows = [decode_row(row) for row in itertools.islice(read_rows(first_shard), _PREVIEW_ROWS)]
        draw_rows([(self.request.spec, row) for row in rows]).save(self.draft, "JPEG", quality=85)
        return self._name_draft(f"data/{PREVIEWS}/{self.request.split}", ".jpg")[0]

    def _name_draft(self, stem: str, suffix: str) -> tuple[str, str]:
        sha256 = sha256_of(self.draft)
        path = f"{stem}-{sha256[:16]}{suffix}"
        with replacing(self.root / path, self.draft):
            return path, sha256
