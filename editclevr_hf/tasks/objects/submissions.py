"""Submission files: parquet, one row per pair, with a header that says what they belong to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from editclevr_hf.data.parquet import opened
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, replacing
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.prefetch import in_batches
from editclevr_hf.results.outputs import make_room
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.spec import EDITCLEVR
from editclevr_hf.tasks.headers import Header, require_replaceable
from editclevr_hf.tasks.limits import Limits, checked_limits, limits_by_split
from editclevr_hf.tasks.objects.compact_masks import CompactMasks
from editclevr_hf.tasks.objects.compacting import compacted
from editclevr_hf.tasks.objects.mask_kinds import were_independent
from editclevr_hf.tasks.objects.masks import Masks
from editclevr_hf.tasks.objects.options import TASK_NAME
from editclevr_hf.tasks.objects.predictions import (
    MAX_WIDTH,
    Prediction,
    read_prediction,
    require_limits,
)
from editclevr_hf.tasks.pairs.selection import LabeledPair, Selection

_BYTES_PER_GROUP = 16 * 2**20
_MAX_ARRAY_BYTES = 2**30  # parquet cannot hold a value of twice this
_DTYPES = {"bool": "u1", "float16": "<f2", "float32": "<f4"}
# In place of a dtype. Format 2 had one name for both kinds of compact masks.
_COMPACT_SHARED, _COMPACT_INDEPENDENT = "compact shared", "compact independent"
_COMPACT_OF_FORMAT_2 = "compact"
_ARRAY = pa.struct([("dtype", pa.string()), ("shape", pa.list_(pa.int32())), ("data", pa.binary())])
_FIELDS = [f"{kind}_{frame}" for frame in FRAMES for kind in ("vectors", "masks")]
_SCHEMA = pa.schema([("pair_id", pa.string()), *((name, _ARRAY) for name in _FIELDS)])


def write_submission(
    path: StrPath,
    rows: Iterable[Mapping[str, Any]],
    *,
    data: Data | None = None,
    model: str | None = None,
    limits: Limits | None = None,
    revision: str | None = None,
) -> Path:
    """Check `rows` and stream them into a submission.

    Args:
        path: Where it goes. Another submission there is kept beside the new one.
        rows: Each has `pair_id`, `vectors_before`, `vectors_after` and, if the model finds its own
            objects, `masks_before` and `masks_after`. Training rows need only the before frame.
        data: Records the dataset's digests; otherwise only the pair ids are checked. With it,
            large soft masks are stored in a tenth of the room, and give the same figures.
        model: The name in results; by default the file's.
        limits: The number of pairs that were taken, by split or core suite.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The submission's path.
    """
    source = open_source(data, revision) if data is not None else None
    name = model or Path(path).stem
    if source is None:
        header = Header(name, limits=checked_limits(limits))
    else:
        counts = limits_by_split(limits, source.manifest, EDITCLEVR)
        header = Header(name, source.manifest.digests(EDITCLEVR), counts)

    @cache
    def known_pairs() -> dict[str, LabeledPair]:
        """Read the true masks, which only large soft masks need."""
        return Selection(source, None).known if source else {}

    def find_pair(pair_id: str) -> LabeledPair | None:
        return known_pairs().get(pair_id)

    stored = (compacted(prediction, find_pair) for prediction in checked(rows))
    return write_predictions(Path(path), header, stored)


def checked(rows: Iterable[Mapping[str, Any]]) -> Iterator[Prediction]:
    """Read rows, and refuse any that disagrees with those before it."""
    seen: set[str] = set()
    width = has_masks = None
    for prediction in map(read_prediction, rows):
        with error_context(f"pair {prediction.pair_id}"):
            if prediction.pair_id in seen:
                raise InputError("it is a duplicate: this pair_id came before")
            seen.add(prediction.pair_id)
            for frame, objects in prediction.frames.items():
                if not len(objects.vectors):
                    continue
                own_width, own_masks = objects.vectors.shape[1], objects.masks is not None
                if width is None:
                    width, has_masks = own_width, own_masks
                if own_width != width:
                    raise InputError(
                        f"vectors_{frame} have width {own_width}, earlier ones {width}"
                    )
                if own_masks != has_masks:
                    raise InputError(f"masks_{frame}: give masks for every frame, or for none")
        yield prediction


def write_predictions(path: Path, header: Header, predictions: Iterable[Prediction]) -> Path:
    """Write rows that are already checked. A different submission at `path` is set aside."""
    require_replaceable(path)
    with replacing(path) as draft:
        _write(draft, header, predictions)
        make_room(path, draft)
    return path


def _write(path: Path, header: Header, predictions: Iterable[Prediction]) -> None:
    groups = in_batches(map(_stored_row, predictions), _stored_bytes, _BYTES_PER_GROUP)
    schema = _SCHEMA.with_metadata(replace(header, task=TASK_NAME).to_metadata())
    options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    with pq.ParquetWriter(path, schema, compression="zstd", **options) as writer:
        for group in groups:
            writer.write_table(pa.Table.from_pylist(group, schema))


def _stored_row(prediction: Prediction) -> dict[str, Any]:
    row: dict[str, Any] = {"pair_id": prediction.pair_id}
    for frame, objects in prediction.frames.items():
        row[f"vectors_{frame}"] = _pack(objects.vectors)
        if objects.masks is not None:
            row[f"masks_{frame}"] = _pack(objects.masks)
    return row


def _stored_bytes(row: dict[str, Any]) -> int:
    return sum(len(row[name]["data"]) for name in _FIELDS if name in row)


def read_pair_ids(path: Path) -> list[str]:
    """Return the ids of a submission's rows."""
    with opened(path) as file:
        return list(file.read(["pair_id"])["pair_id"].to_pylist())


def read_submission(path: Path, only: set[str] | None = None) -> Iterator[dict[str, Any]]:
    """Yield the rows of a submission, as `write_submission` takes them."""
    with opened(path) as file:
        for group in range(file.num_row_groups):
            if only is not None:
                ids = file.read_row_group(group, ["pair_id"])["pair_id"].to_pylist()
                if only.isdisjoint(ids):
                    continue
            for row in file.read_row_group(group, use_threads=False).to_pylist():
                if only is None or row["pair_id"] in only:
                    with error_context(f"pair {row['pair_id']}"):
                        arrays = {name: _unpack(row[name]) for name in _FIELDS if row[name]}
                    yield {"pair_id": row["pair_id"], **arrays}


def _pack(array: Masks) -> dict[str, Any]:
    if isinstance(array, CompactMasks):
        name = _COMPACT_INDEPENDENT if array.independent else _COMPACT_SHARED
        return {"dtype": name, "shape": array.shape, "data": array.to_bytes()}
    if array.dtype != bool and array.nbytes > _MAX_ARRAY_BYTES:
        raise InputError(
            f"soft masks of {array.shape} are over the limit of 1 GiB a frame; "
            "give them at the frame's size or smaller"
        )
    kind = _DTYPES[array.dtype.name]
    stored = np.packbits(array) if array.dtype == bool else array.astype(kind, copy=False)
    return {"dtype": array.dtype.name, "shape": array.shape, "data": stored.tobytes()}


def _unpack(stored: dict[str, Any]) -> Masks:
    shape = stored["shape"]
    if len(shape) == 3:
        require_limits(*shape)
    elif shape[-1] > MAX_WIDTH:
        raise InputError(f"its vectors are {shape[-1]} wide; the limit is {MAX_WIDTH}")
    try:
        if stored["dtype"] == _COMPACT_OF_FORMAT_2:
            masks = CompactMasks.from_bytes(stored["data"], shape, independent=False)
            return replace(masks, independent=were_independent(masks.values))
        if stored["dtype"] in (_COMPACT_SHARED, _COMPACT_INDEPENDENT):
            independent = stored["dtype"] == _COMPACT_INDEPENDENT
            return CompactMasks.from_bytes(stored["data"], shape, independent)
        flat = np.frombuffer(stored["data"], _DTYPES[stored["dtype"]])
        if stored["dtype"] == "bool":
            flat = np.unpackbits(flat)[: np.prod(shape)].view(bool)
        return flat.reshape(shape)
    except (KeyError, ValueError) as error:
        raise InputError(f"a stored array is damaged: {error}") from None
