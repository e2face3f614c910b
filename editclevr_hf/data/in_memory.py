"""A user's own pairs, in `datasets` objects with our columns and no manifest."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from editclevr_hf.data.checksums import checksum
from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.inputs import as_records
from editclevr_hf.data.manifest import Manifest, Settings, Shard, StoredSplit, content_digest
from editclevr_hf.data.parquet import ROWS_PER_GROUP
from editclevr_hf.data.read_streams import read_streams
from editclevr_hf.data.references import declared_vocabulary, read_truth, vocabulary_of
from editclevr_hf.data.schema import Row, features_of
from editclevr_hf.data.source import Source
from editclevr_hf.edits.registry import BUILT_IN_KINDS, EDIT_KINDS
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import decode_image, encode_png
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.names import role_from_name
from editclevr_hf.specs.sections import Split
from editclevr_hf.specs.spec import BENCHMARKS_OF_PAIRS, EDITCLEVR, PASSES, Spec, built_in
from editclevr_hf.specs.worlds import Vocabulary

_PICTURES = [f"{kind}_{frame}" for kind in ("image", "mask") for frame in FRAMES]
_NEEDED = ["pair_id", *_PICTURES, "objects_before", "objects_after", "edited_object", "edit_factor"]
_DEFAULTS = {"occlusion": "unknown", "masks_suspect": False}


@dataclass(frozen=True)
class TableSource(Source):
    in_memory = True
    tables: Mapping[str, datasets.Dataset] = field(default_factory=dict)
    checksums: Mapping[str, list[str]] = field(default_factory=dict)

    def rows(self, part: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        rows = _rows(self.tables[part], columns)
        for row, row_checksum in zip(rows, self.checksums[part], strict=True):
            yield _DEFAULTS | row | {"checksum": row_checksum}

    def all_rows(self, part: str, columns: Sequence[str]) -> Iterator[Row]:
        return self.rows(part, columns)

    def rows_with_ids(
        self, split: str, ids: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        table, wanted = self.tables[split], set(ids)
        places = [i for i, row in enumerate(_rows(table, ["pair_id"])) if row["pair_id"] in wanted]
        return _rows(table.select(places, keep_in_memory=True), columns)


def open_tables(data: Any) -> TableSource:
    """Check a `Dataset` or a stream, or a dict of them by split, and give it a manifest."""
    data = read_streams(data)
    tables = _by_split(data) if isinstance(data, datasets.Dataset) else data
    if not isinstance(tables, Mapping) or not all(
        isinstance(table, datasets.Dataset) for table in tables.values()
    ):
        raise InputError(
            f"data is a folder, a Hub id, a Dataset, a stream or a dict of those, not {data!r:.60}"
        )
    tables = _named_by_role(tables)
    if not tables:
        raise InputError("the dataset has no rows")
    stored, checksums, vocabularies = {}, {}, []
    splits: dict[str, Split] = {}
    seen_ids: set[str] = set()
    for name, table in tables.items():
        with error_context(name):
            missing = [column for column in _NEEDED if column not in table.column_names]
            if missing and "image_id" in table.column_names:
                raise InputError("images with questions are read from their folder or Hub id")
            if missing:
                raise InputError(f"it lacks the columns {', '.join(missing)}")
            first_row = next(_rows(table.select([0])))
            vocabulary = vocabulary_of(first_row, declared_vocabulary(table.features))
            vocabularies.append(vocabulary)
            if list(vocabulary.factors.items()) != list(vocabularies[0].factors.items()):
                raise InputError("its class ids mean other things than those of the split before")
            checksums[name] = list(_checked(table, vocabularies[0], seen_ids))
        stored[name] = _stored_split(first_row, checksums[name])
        splits[name] = _split_of(name, table, vocabulary, splits)
    manifest = Manifest(stored, {EDITCLEVR: _spec_of(vocabularies, splits)})
    return TableSource("a Dataset", None, manifest, Path, tables=tables, checksums=checksums)


def _stored_split(first_row: Row, checksums: list[str]) -> StoredSplit:
    if "seed_before" not in first_row:
        noise = "unknown"
    elif first_row["seed_before"] == first_row.get("seed_after"):
        noise = "shared"
    else:
        noise = "fresh"
    return StoredSplit(
        benchmark=EDITCLEVR,
        settings=Settings(str(first_row.get("engine", "unknown")), noise=noise),
        digest=content_digest(checksums),
        rendered_with=[],
        preview="",
        shards=[Shard(path="", rows=len(checksums), bytes=0, sha256="")],
    )


def _spec_of(vocabularies: list[Vocabulary], splits: dict[str, Split]) -> Spec:
    """Make a spec without checking it, since a user's factors need not be those of any world."""
    core = next((vocabulary.core for vocabulary in vocabularies if vocabulary.core), None)
    world = next(iter(_built_in_with(vocabularies[0])), built_in(EDITCLEVR)).world
    factors = vocabularies[0].factors
    return Spec.model_construct(world=world, factors=factors, core=core, splits=splits)


def _named_by_role(tables: Mapping[Any, datasets.Dataset]) -> dict[str, datasets.Dataset]:
    """Call the validation split `val`, whatever its name, and leave out empty splits."""
    named = {}
    for name, table in tables.items():
        if not len(table):
            continue
        name = "val" if role_from_name(str(name)) == "val" else str(name)
        if name in named:
            raise InputError("two splits are validation splits; rename one, or leave it out")
        named[name] = table
    return named


def _by_split(table: datasets.Dataset) -> dict[str, datasets.Dataset]:
    """Split rows by suite, but for those whose `split`, or id, says that they serve the probes."""
    places = defaultdict(list)
    for index, row in enumerate(_rows(table, ["pair_id", "split", "suite"])):
        split = row.get("split") or str(row.get("pair_id")).partition("-")[0]
        role = role_from_name(split, row.get("suite"))
        name = role if role != "test" else row.get("split") or row.get("suite") or "test"
        places[name].append(index)
    return {name: table.select(rows, keep_in_memory=True) for name, rows in places.items()}


def _built_in_with(vocabulary: Vocabulary) -> list[Spec]:
    """List the built-in specs with this vocabulary, whose suites tell which gaps there are."""
    specs = map(built_in, BENCHMARKS_OF_PAIRS)
    return [spec for spec in specs if spec.vocabulary == vocabulary]


def _split_of(
    name: str, table: datasets.Dataset, vocabulary: Vocabulary, others: Mapping[str, Split]
) -> Split:
    """Describe a split. Its suite is its rows', if they agree on one that is free, or its name."""
    rows = list(_rows(table, ["pair_id", "suite", "ood_core", "edits"]))
    taken = {
        split.suite
        for other, split in others.items()
        if role_from_name(other, split.suite) == "test"
    }
    suites = {row.get("suite") for row in rows} - taken
    suite = name
    if len(suites) == 1:
        suite = str(suites.pop() or name)
    built_in_splits = {
        split.suite: split for spec in _built_in_with(vocabulary) for split in spec.splits.values()
    }
    split = built_in_splits.get(suite) or Split(size=1)
    if all(row.get("ood_core") for row in rows):  # then they are not the whole suite
        suite = vocabulary.core_of(suite) or suite
    keys = {"suite": suite, "size": len(rows)}
    keys["edits"] = _edits_of(rows, split.edits, vocabulary)
    return split.model_copy(update=keys)


def _edits_of(rows: list[Row], known: tuple[str, ...], vocabulary: Vocabulary) -> tuple[str, ...]:
    """Complete a split's `known` edits by the kinds in its rows that add to a model's prompt."""
    by_row = [[edit.get("kind") for edit in as_records(row.get("edits") or ())] for row in rows]
    found = {kind for kinds in by_row for kind in kinds}
    added = [
        name
        for name, kind in EDIT_KINDS.items()
        if name in found and name not in known and (kind.prompt_line or name not in BUILT_IN_KINDS)
    ]
    if not added:
        return known
    one_graded_each = all(
        len(kinds) == 1 and kinds[0] in added and EDIT_KINDS[kinds[0]].unit for kinds in by_row
    )
    return tuple(added) if one_graded_each else (*(known or vocabulary.factors), *added)


def _checked(table: datasets.Dataset, vocabulary: Vocabulary, seen: set[str]) -> Iterator[str]:
    """Check each row and yield its checksum. A stored one may predate the user's changes."""
    columns = features_of(built_in(EDITCLEVR).changed(passes=PASSES))
    for stored in _rows(table, list(columns)):
        with error_context(f"pair {stored['pair_id']}"):
            if stored["pair_id"] in seen:
                raise InputError("its pair_id is used twice")
            seen.add(stored["pair_id"])
            row, truth = decode_row(stored), read_truth(stored, vocabulary)
            for frame in FRAMES:
                image, mask = row[f"image_{frame}"], row[f"mask_{frame}"]
                count = len(getattr(truth, frame))
                if mask.shape != image.shape[:2] or mask.max() > count:
                    raise InputError(
                        f"mask_{frame} must be of its image's size, with 0 for the "
                        "background and i + 1 for object i"
                    )
                unseen = set(range(count)) - set(np.unique(mask).astype(int) - 1)
                if unseen and not row.get("masks_suspect"):
                    raise InputError(f"mask_{frame} has no pixel of object {min(unseen)}")
            yield checksum(row)


def _rows(table: datasets.Dataset, columns: Sequence[str] | None = None) -> Iterator[Row]:
    if table.format["type"] == "custom":
        raise InputError("its transform would be ignored: apply it with `map`, or in the encoder")
    names = [name for name in table.column_names if name in (columns or table.column_names)]
    for batch in table.select_columns(names).with_format("arrow").iter(ROWS_PER_GROUP):
        for row in batch.to_pylist():
            if "pair_id" in row:
                row["pair_id"] = str(row["pair_id"])
            yield row | {name: _picture(name, row[name]) for name in _PICTURES if name in row}


def _picture(column: str, cell: Any) -> dict[str, Any]:
    """Return a cell as we store it: RGB, or a label map of bytes."""
    try:
        if isinstance(cell, dict):
            content = cell["bytes"] or Path(cell["path"]).read_bytes()
            picture = decode_image(content)
            if picture.mode in (("RGB",) if column.startswith("image") else ("L", "P")):
                return {"bytes": content, "path": None}
            cell = picture.convert("RGB") if column.startswith("image") else picture
        pixels = np.asarray(cell)
        if pixels.dtype.kind not in "iub" or not 0 <= pixels.min() <= pixels.max() <= 255:
            raise ValueError("its values are not whole numbers from 0 to 255")
        if pixels.shape[2:] != ((3,) if column.startswith("image") else ()):
            raise ValueError(f"its shape is {pixels.shape}")
        return {"bytes": encode_png(pixels.astype(np.uint8)), "path": None}
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{column} is not a picture that can be used: {error}") from None
