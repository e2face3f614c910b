"""Read parquet, CSV and Excel files of replies as records, one for each row."""

import csv
import io
import itertools
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from editclevr_hf.data.parquet import opened
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.tasks.replies.columns import (
    REPLY_OR_CHANGES_COLUMNS,
    STATUS_COLUMNS,
    BlankCell,
    Record,
    column_name,
    column_names,
    is_header,
)

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_MAX_BYTES = 2**30  # every question of all test splits takes about a tenth of this
_CHUNK_BYTES = 2**24
_MAX_TITLE_LINES = 50
_DELIMITERS = (",", ";", "\t", "|")
_NO_HEADER = "no line near its top names the columns question_id and answer, or pair_id and reply"


def require_size(size: int) -> None:
    """Refuse a file that would take too much memory, by its size in bytes."""
    if size > _MAX_BYTES:
        raise InputError("unpacked, it is over the limit of 1 GiB")


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file, which may be compressed."""
    content = bytearray()
    try:
        with pa.input_stream(path, COMPRESSIONS.get(path.suffix.lower())) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                content += chunk
                require_size(len(content))
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError(
            "it is no submission, and not UTF-8 text; save answers again as UTF-8"
        ) from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error}") from None


def records_of_parquet(path: Path) -> Iterator[Record]:
    """Yield the rows of a parquet file, without nested columns such as images."""
    with opened(path) as file:
        names = [
            field.name
            for field in file.schema_arrow
            if not pa.types.is_nested(field.type)
            or column_name(field.name) in (*REPLY_OR_CHANGES_COLUMNS, *STATUS_COLUMNS)
        ]
        for batch in file.iter_batches(columns=names):
            yield from pa.table(batch).rename_columns(column_names(names)).to_pylist()


def records_of_csv(text: str) -> Iterator[Record]:
    """Yield the rows of a table of text. Its header tells the separator, and may follow a title."""
    lines = io.StringIO(text, newline="")
    # A thinking model's reply can pass the module's limit on a cell. That is global, so only rises.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        for number, line in enumerate(itertools.islice(lines, _MAX_TITLE_LINES), start=1):
            for delimiter in _DELIMITERS:
                options: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
                cells = next(csv.reader([line], **options), [])
                if is_header(cells):
                    rows = csv.reader(lines, strict=True, **options)
                    yield from _records_under(cells, rows, number)
                    return
    except csv.Error as error:
        raise InputError(f"it is not valid CSV: {error}") from None
    raise InputError(_NO_HEADER)


def records_of_workbook(path: Path) -> Iterator[Record]:
    """Yield the rows of every sheet of an .xlsx file that has a header."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            require_size(sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise InputError(f"it is not an .xlsx workbook: {error}") from None
    has_header = False
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs write them wrongly
        rows = sheet.iter_rows(values_only=True)
        for number, names in enumerate(itertools.islice(rows, _MAX_TITLE_LINES), start=1):
            if is_header(names):
                has_header = True
                with error_context(f"sheet {sheet.title}"):
                    yield from _records_under(names, rows, number)
                break
    if not has_header:
        raise InputError(_NO_HEADER)


def _records_under(
    header: Sequence[Any], rows: Iterable[Sequence[Any]], line: int
) -> Iterator[Record]:
    """Yield the rows below a header, whose number in the file is `line`."""
    names = column_names(header)
    for number, cells in enumerate(rows, start=line + 1):
        surplus = cells[len(names) :]
        if any(cell is not None and str(cell).strip() for cell in surplus):
            raise InputError(f"line {number} has more cells than the header")
        filled = [BlankCell() if cell in (None, "") else cell for cell in cells[: len(names)]]
        yield dict(itertools.zip_longest(names, filled, fillvalue=BlankCell()))
