"""Files of answers by `question_id`: parquet, CSV or JSON Lines."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from editclevr_hf.builder.parquet import opened
from editclevr_hf.errors import InputError, about
from editclevr_hf.files import replacing
from editclevr_hf.scoring.headers import Header, read_header, require_replaceable

MAX_BYTES = 2**30  # every question of all test splits takes about a tenth of this
_COLUMNS = ("question_id", "answer")
_TABLES, _JSON = (".csv", ".tsv", ".txt"), (".jsonl", ".ndjson", ".json")
_MAX_TITLE_LINES = 50

Answers = list[tuple[str, Any]]


def holds_answers(path: Path) -> bool:
    if path.suffix.lower() in _TABLES + _JSON:
        return True
    with opened(path) as file:
        return _COLUMNS[0] in map(_column_name, file.schema_arrow.names)


def write_answers(path: Path, header: Header, ids: list[str], answers: list[str]) -> Path:
    require_replaceable(path)
    with replacing(path) as draft:
        pq.write_table(pa.table([ids, answers], _COLUMNS, metadata=header.to_metadata()), draft)
    return path


def read_answers(path: Path) -> tuple[Header, Answers]:
    """Only a parquet file that this package wrote names its model and dataset."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 1 GiB")
    suffix, header = path.suffix.lower(), Header(path.stem)
    if suffix not in _TABLES + _JSON:
        with opened(path) as file, about(str(path)):
            names = file.schema_arrow.names
            table = file.read([names[place] for place in _places(names)])
        ids, answers = (column.to_pylist() for column in table.columns)
        return read_header(path, default=header), _without_blanks(zip(ids, answers, strict=True))
    with about(str(path)):
        try:
            text = path.read_text("utf-8-sig")
            return header, _without_blanks(_from_json(text) if suffix in _JSON else _from_csv(text))
        except UnicodeError:
            raise InputError("it is not UTF-8 text; save it again as UTF-8") from None
        except csv.Error as error:
            raise InputError(f"it is not valid CSV: {error}") from None


def _column_name(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def _places(names: Iterable[str]) -> list[int]:
    found = [_column_name(name) for name in names]
    for column in _COLUMNS:
        if found.count(column) != 1:
            raise InputError(f"expected one column {column}, among: {', '.join(found)[:200]}")
    return [found.index(column) for column in _COLUMNS]


def _without_blanks(rows: Iterable[tuple[Any, Any]]) -> Answers:
    answers = []
    for name, answer in rows:
        if name := "" if name is None else str(name).strip().lower():
            answers.append((name, answer))
        elif answer is not None and str(answer).strip():
            raise InputError(f"the answer {answer!r:.60} has no question_id")
    return answers


def _from_json(text: str) -> Iterator[tuple[Any, Any]]:
    whole_list = text.lstrip().startswith("[")
    for number, line in enumerate([text] if whole_list else text.split("\n"), start=1):
        with about(f"line {number}"):
            try:
                parsed = json.loads(line) if line.strip() else []
            except ValueError as error:
                raise InputError(f"it is not JSON: {error}") from None
            for record in parsed if isinstance(parsed, list) else [parsed]:
                if not isinstance(record, Mapping):
                    raise InputError(f"expected question_id and answer, not {record!r:.60}")
                name, answer = (list(record.values())[place] for place in _places(record))
                yield name, answer


def _from_csv(text: str) -> Iterator[tuple[Any, Any]]:
    lines = text.splitlines(keepends=True)
    start, delimiter = _find_header(lines)
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    names = next(rows)
    places = _places(names)
    for cells in rows:
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(f"line {start + rows.line_num} has more cells than the header")
        name, answer = (cells[place] if place < len(cells) else "" for place in places)
        yield name, answer


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The line that names both columns, which may stand under a title, and its separator."""
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if set(_COLUMNS) <= set(map(_column_name, cells)):
                return number, delimiter
    raise InputError("no line near its top names the columns question_id and answer")
