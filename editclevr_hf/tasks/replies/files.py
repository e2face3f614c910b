"""Write files of replies, and read them in whichever format they were saved."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from editclevr_hf.data.parquet import is_parquet
from editclevr_hf.errors import InputError
from editclevr_hf.files import replacing
from editclevr_hf.tasks.headers import Header, read_header, require_replaceable
from editclevr_hf.tasks.replies.columns import ANY_ID, Record
from editclevr_hf.tasks.replies.formats import (
    COMPRESSIONS,
    read_text,
    records_of_csv,
    records_of_parquet,
    records_of_workbook,
    require_size,
)
from editclevr_hf.tasks.replies.inspect_logs import header_of_log, is_inspect_log, records_of_log
from editclevr_hf.tasks.replies.json_layouts import records_of_json
from editclevr_hf.tasks.replies.text import Generated

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".numbers", ".zip", ".xz")


def read_records(path: Path) -> Iterator[Record]:
    """Return the rows of a file of replies. A file of no known format is read as CSV."""
    if is_inspect_log(path):
        return records_of_log(path)
    require_size(path.stat().st_size)
    if is_parquet(path):
        records = records_of_parquet(path)
        return map(_as_generated, records) if header_of(path).has_weights else records
    suffix = _suffix(path)
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{suffix} files are not read; save it as CSV, .xlsx, JSON or parquet")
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
    if is_inspect_log(path):
        return header_of_log(path)
    default = Header(Path(path.name.removesuffix(".gz")).stem)
    return read_header(path, default) if is_parquet(path) else default


def write_replies(path: Path, header: Header, columns: Mapping[str, Sequence[object]]) -> Path:
    """Write columns and their header to a parquet file, and return its path."""
    require_replaceable(path)
    table = pa.table(dict(columns)).replace_schema_metadata(header.to_metadata())
    with replacing(path) as draft:
        pq.write_table(table, draft)
    return path


def _as_generated(record: Record) -> Record:
    return {**record, "reply": Generated(record["reply"])} if "reply" in record else record


def _suffix(path: Path) -> str:
    """Return the suffix that tells the format: ".csv" for "answers.CSV.gz"."""
    if path.suffix.lower() in COMPRESSIONS:
        path = path.with_suffix("")
    return path.suffix.lower()
