"""Read a file of replies, however it was saved, as records with tidy column names."""

import csv
import io
import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from editclevr_hf.data.parquet import is_parquet, opened
from editclevr_hf.errors import InputError, error_context, needs_extra
from editclevr_hf.files import replacing
from editclevr_hf.tasks.headers import Header, read_header, require_replaceable
from editclevr_hf.tasks.vqa.evaluate_module import PREDICTION_COLUMNS

QUESTION_ID, PAIR_ID, ANY_ID = _IDS = "question_id", "pair_id", "id"
_REPLIES = ("answer", *PREDICTION_COLUMNS, "changes")
MAX_BYTES = 2**30  # every question of all test splits takes about a tenth of this
_JSON, _WORKBOOKS = (".jsonl", ".ndjson", ".json"), (".xlsx",)  # any other text is a table
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_OTHER_FORMATS = (".xls", ".ods", ".numbers", ".zip", ".xz")
_INSPECT_LOG = ".eval"
_MAX_TITLE_LINES = 50
_NO_HEADER = "no line near its top names the columns question_id and answer, or pair_id and reply"

Record = Mapping[str, Any]


def column_name(text: Any) -> str:
    return "_".join(str(text).lower().replace("-", " ").split())


def read_records(path: Path) -> Iterator[Record]:
    _require_size(path.stat().st_size)
    if is_parquet(path):
        return _from_parquet(path)
    if (suffix := _suffix(path)) in _OTHER_FORMATS:
        raise InputError(f"{suffix} files are not read; save it as CSV, .xlsx, JSON or parquet")
    if suffix == _INSPECT_LOG:
        samples = (one for one in _inspect_log(path).samples or () if not one.error)
        return ({ANY_ID: one.id, "reply": one.output.completion} for one in samples)
    if suffix in _WORKBOOKS:
        return _from_workbook(path)
    return _from_json(_text(path)) if suffix in _JSON else _from_csv(_text(path))


def id_of(record: Record, column: str) -> str | None:
    """None if the record has no column of ids, and empty if its cell is."""
    if column not in record and ANY_ID not in record:
        return None
    cell = record.get(column, record.get(ANY_ID))
    return "" if cell is None else str(cell).strip()


def header_of(path: Path) -> Header:
    """Only a parquet file that this package wrote, or Inspect's log, names its model."""
    if _suffix(path) == _INSPECT_LOG:
        task = _inspect_log(path, header_only=True).eval
        return Header(**(task.metadata or {}).get("editclevr", {}) | {"model": task.model})
    default = Header(Path(path.name.removesuffix(".gz")).stem)
    return read_header(path, default) if is_parquet(path) else default


def write_replies(path: Path, header: Header, columns: Mapping[str, list[str]]) -> Path:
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
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError("unpacked, it is over the limit of 1 GiB")


def _text(path: Path) -> str:
    content = bytearray()
    try:
        with pa.input_stream(path, _COMPRESSIONS.get(path.suffix.lower())) as stream:
            while chunk := stream.read(2**24):
                content += chunk
                _require_size(len(content))
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError(
            "it is no submission, and not UTF-8 text; save answers again as UTF-8"
        ) from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error}") from None


def _tidy(names: Iterable[Any]) -> list[str]:
    tidy = [column_name("" if name is None else name) for name in names]
    for name in (QUESTION_ID, PAIR_ID, *_REPLIES):
        if tidy.count(name) > 1:
            raise InputError(f"expected one column {name}, among: {', '.join(tidy)[:200]}")
    return tidy


def _is_header(cells: Iterable[Any]) -> bool:
    names = set(map(column_name, cells))
    return not (names.isdisjoint(_IDS) or names.isdisjoint(_REPLIES))


def _from_parquet(path: Path) -> Iterator[Record]:
    with opened(path) as file:
        flat = [one.name for one in file.schema_arrow if not pa.types.is_nested(one.type)]
        for batch in file.iter_batches(columns=flat):
            yield from pa.table(batch).rename_columns(_tidy(flat)).to_pylist()


def _from_json(text: str) -> Iterator[Record]:
    """One document, or one on each line."""
    decoder, end = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    while (start := json.decoder.WHITESPACE.match(text, end).end()) < len(text):  # type: ignore[attr-defined]
        try:
            document, end = decoder.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"it is not JSON: {error}") from None
        for record in _records_in(document):
            if not isinstance(record, Mapping):
                raise InputError(f"expected an id and an answer, not {record!r:.60}")
            yield dict(zip(_tidy(record), record.values(), strict=True))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"duplicate key {key!r:.80} in one JSON object")
        found[key] = value
    return found


def _records_in(document: Any) -> Iterable[Any]:
    if not isinstance(document, Mapping):
        return document if isinstance(document, list) else [document]
    if set(_IDS).isdisjoint(map(column_name, document)):  # {id: answer}, or {id: {"answer": ...}}
        return [
            {ANY_ID: name, **(one if isinstance(one, Mapping) else {"answer": one})}
            for name, one in document.items()
        ]
    if not all(isinstance(column, list) for column in document.values()):
        return [document]
    if len(set(map(len, document.values()))) > 1:
        raise InputError("its columns differ in length")
    return [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]


def _from_csv(text: str) -> Iterator[Record]:
    """The header may stand under a title, and tells the separator."""
    lines = io.StringIO(text, newline="")
    try:
        for number, line in enumerate(itertools.islice(lines, _MAX_TITLE_LINES), start=1):
            for delimiter in ",;\t|":
                options: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
                if _is_header(names := next(csv.reader([line], **options), [])):
                    yield from _under(names, csv.reader(lines, strict=True, **options), number)
                    return
    except csv.Error as error:
        raise InputError(f"it is not valid CSV: {error}") from None
    raise InputError(_NO_HEADER)


def _from_workbook(path: Path) -> Iterator[Record]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _require_size(sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise InputError(f"it is not an .xlsx workbook: {error}") from None
    found = False
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs write them wrongly
        rows = sheet.iter_rows(values_only=True)
        for number, names in enumerate(itertools.islice(rows, _MAX_TITLE_LINES), start=1):
            if _is_header(names):
                found = True
                with error_context(f"sheet {sheet.title}"):
                    yield from _under(names, rows, number)
                break
    if not found:
        raise InputError(_NO_HEADER)


def _under(header: Sequence[Any], rows: Iterable[Sequence[Any]], line: int) -> Iterator[Record]:
    names = _tidy(header)
    for number, cells in enumerate(rows, start=line + 1):
        if any(cell is not None and str(cell).strip() for cell in cells[len(names) :]):
            raise InputError(f"line {number} has more cells than the header")
        yield dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))
