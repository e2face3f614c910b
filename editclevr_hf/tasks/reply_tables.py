"""Write files of replies, and read them in whichever format they were saved."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from editclevr_hf.data.parquet import is_parquet
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import replacing
from editclevr_hf.tasks.headers import Header, read_header, require_replaceable
from editclevr_hf.tasks.reply_columns import ANY_ID
from editclevr_hf.tasks.reply_formats import (
    COMPRESSIONS,
    Record,
    read_text,
    records_of_csv,
    records_of_json,
    records_of_parquet,
    records_of_workbook,
    require_size,
)

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".numbers", ".zip", ".xz")
_INSPECT_LOG = ".eval"


def read_records(path: Path) -> Iterator[Record]:
    """Return the rows of a file of replies. A file of no known format is read as CSV."""
    require_size(path.stat().st_size)
    if is_parquet(path):
        return records_of_parquet(path)
    suffix = _suffix(path)
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{suffix} files are not read; save it as CSV, .xlsx, JSON or parquet")
    if suffix == _INSPECT_LOG:
        samples = _inspect_log(path).samples or []
        answered = (sample for sample in samples if not sample.error)
        return ({ANY_ID: sample.id, "reply": sample.output.completion} for sample in answered)
    if suffix == ".xlsx":
        return records_of_workbook(path)
    if suffix in _JSON_SUFFIXES:
        return records_of_json(read_text(path))
    return records_of_csv(read_text(path))


def id_of(record: Record, column: str) -> str | None:
    """Return a record's id: None if it has no column of ids, and empty if the cell is."""
    if column not in record and ANY_ID not in record:
        return None
    cell = record.get(column, record.get(ANY_ID))
    return "" if cell is None else str(cell).strip()


def header_of(path: Path) -> Header:
    """Return what a file says of its model, which is otherwise named after the file.

    Only a parquet file that this package wrote, or Inspect's log, says anything.
    """
    if _suffix(path) == _INSPECT_LOG:
        task = _inspect_log(path, header_only=True).eval
        recorded = (task.metadata or {}).get("editclevr", {})
        return Header.from_stored({**recorded, "model": task.model})
    default = Header(Path(path.name.removesuffix(".gz")).stem)
    return read_header(path, default) if is_parquet(path) else default


def write_replies(path: Path, header: Header, columns: Mapping[str, list[str]]) -> Path:
    """Write columns of text and their header to a parquet file, and return its path."""
    require_replaceable(path)
    schema = pa.schema([(name, pa.string()) for name in columns], header.to_metadata())
    with replacing(path) as draft:
        pq.write_table(pa.table(dict(columns), schema), draft)
    return path


def _inspect_log(path: Path, header_only: bool = False) -> Any:
    with needs_extra("inspect"):
        from inspect_ai.log import read_eval_log
    try:
        return read_eval_log(path, header_only=header_only)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"it is not a log of Inspect: {error}") from None


def _suffix(path: Path) -> str:
    """Return the suffix that tells the format: ".csv" for "answers.CSV.gz"."""
    if path.suffix.lower() in COMPRESSIONS:
        path = path.with_suffix("")
    return path.suffix.lower()
