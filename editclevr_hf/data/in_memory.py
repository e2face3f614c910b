"""A user's own pairs, in `datasets` objects with our columns and no manifest."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from editclevr_hf.data.columns import checksum, decode_row
from editclevr_hf.data.manifest import Manifest, Settings, Shard, StoredSplit, content_digest
from editclevr_hf.data.parquet import ROWS_PER_GROUP
from editclevr_hf.data.references import declared_vocabulary, read_truth, vocabulary_of
from editclevr_hf.data.schema import Row, features_of
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import decode_image, encode_png
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.names import role_from_name
from editclevr_hf.specs.spec import PAIRS, PASSES, PLUS, TEXTURED, Spec, built_in
from editclevr_hf.specs.tables import Split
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
        for row, own in zip(_rows(self.tables[part], columns), self.checksums[part], strict=True):
            yield _DEFAULTS | row | {"checksum": own}

    def all_rows(self, part: str, columns: Sequence[str]) -> Iterator[Row]:
        return self.rows(part, columns)

    def rows_with_ids(
        self, split: str, ids: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        table, wanted = self.tables[split], set(ids)
        places = [i for i, row in enumerate(_rows(table, ["pair_id"])) if row["pair_id"] in wanted]
        return _rows(table.select(places, keep_in_memory=True), columns)


def open_tables(data: Any) -> TableSource:
    tables = _by_split(data) if isinstance(data, datasets.Dataset) else data
    if not isinstance(tables, Mapping) or not all(
        isinstance(t, datasets.Dataset) for t in tables.values()
    ):
        raise InputError(
            f"data is a folder, a Hub id, a Dataset or a dict of them, not {data!r:.60}"
        )
    tables = _named_by_role(tables)
    if not tables:
        raise InputError("the dataset has no rows")
    stored, checksums, vocabularies = {}, {}, []
    splits, seen = dict[str, Split](), set[str]()
    for name, table in tables.items():
        with error_context(name):
            if missing := [column for column in _NEEDED if column not in table.column_names]:
                raise InputError(f"it lacks the columns {', '.join(missing)}")
            first = next(_rows(table.select([0])))
            vocabularies.append(vocabulary_of(first, declared_vocabulary(table.features)))
            if list(vocabularies[-1].factors.items()) != list(vocabularies[0].factors.items()):
                raise InputError("its class ids mean other things than those of the split before")
            checksums[name] = list(_checked(table, vocabularies[0], seen))
        shared = "seed_before" in first and first["seed_before"] == first.get("seed_after")
        noise = "shared" if shared else "fresh" if "seed_before" in first else "unknown"
        settings = Settings(str(first.get("engine", "unknown")), noise=noise)
        shards = [Shard("", len(table), 0, "")]
        stored[name] = StoredSplit(PAIRS, settings, content_digest(checksums[name]), [], "", shards)
        splits[name] = _split_of(name, table, vocabularies[-1], splits)
    factors, core = vocabularies[0].factors, next((v.core for v in vocabularies if v.core), None)
    world = next((spec.world for spec in _built_in_with(vocabularies[0])), built_in(PAIRS).world)
    spec = Spec.model_construct(world=world, factors=factors, core=core, splits=splits)
    manifest = Manifest(stored, {PAIRS: spec})
    return TableSource("a Dataset", None, manifest, Path, tables=tables, checksums=checksums)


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
    """A row's `split`, or the start of its id, may say that it is for the probes."""
    places = defaultdict(list)
    for index, row in enumerate(_rows(table, ["pair_id", "split", "suite"])):
        split = row.get("split") or str(row.get("pair_id")).partition("-")[0]
        role = role_from_name(split, row.get("suite"))
        name = role if role != "test" else row.get("split") or row.get("suite") or "test"
        places[name].append(index)
    return {name: table.select(rows, keep_in_memory=True) for name, rows in places.items()}


def _built_in_with(vocabulary: Vocabulary) -> list[Spec]:
    """Their suites' rules tell which gaps there are."""
    specs = map(built_in, (PAIRS, PLUS, TEXTURED))
    return [spec for spec in specs if spec.vocabulary == vocabulary]


def _split_of(
    name: str, table: datasets.Dataset, vocabulary: Vocabulary, others: Mapping[str, Split]
) -> Split:
    """Its suite is its rows', if they agree on one that is free; otherwise its name."""
    rows = list(_rows(table, ["pair_id", "suite", "ood_core"]))
    suites = {row.get("suite") for row in rows} - {
        one.suite for k, one in others.items() if role_from_name(k, one.suite) == "test"
    }
    suite = str((suites.pop() if len(suites) == 1 else None) or name)
    rules = {one.suite: one for spec in _built_in_with(vocabulary) for one in spec.splits.values()}
    split = rules.get(suite) or Split(size=1)
    if all(row.get("ood_core") for row in rows):  # then they are not the whole suite
        suite = vocabulary.core_of(suite) or suite
    return split.model_copy(update={"suite": suite, "size": len(rows)})


def _checked(table: datasets.Dataset, vocabulary: Vocabulary, seen: set[str]) -> Iterator[str]:
    """Each row's checksum. A stored one may be from before the user changed the row."""
    ours = features_of(built_in(PAIRS).changed(passes=PASSES))
    for stored in _rows(table, list(ours)):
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
            row |= {"pair_id": str(row["pair_id"])} if "pair_id" in row else {}
            yield row | {name: _picture(name, row[name]) for name in _PICTURES if name in row}


def _picture(column: str, cell: Any) -> dict[str, Any]:
    """As we store it: RGB, or a label map of bytes."""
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
