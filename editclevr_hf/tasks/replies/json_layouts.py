"""Read JSON files of replies as records, in the layouts that people and pandas write."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.replies.columns import (
    ANY_ID,
    ID_COLUMNS,
    REPLY_COLUMNS,
    REPLY_OR_CHANGES_COLUMNS,
    Record,
    column_name,
    column_names,
    is_header,
)

_NOT_WHITESPACE = re.compile(r"[^ \t\n\r]")


def records_of_json(text: str) -> Iterator[Record]:
    """Yield the records of one JSON document, or of one on each line."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    end = 0
    while first_character := _NOT_WHITESPACE.search(text, end):
        try:
            document, end = decoder.raw_decode(text, first_character.start())
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"it is not JSON: {error}") from None
        for record in _records_in(document):
            if not isinstance(record, Mapping):
                raise InputError(f"expected an id and an answer, not {record!r:.60}")
            yield dict(zip(column_names(record), record.values(), strict=True))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"duplicate key {key!r:.80} in one JSON object")
        found[key] = value
    return found


def _records_in(document: Any) -> Iterable[Any]:
    """Return the records of a document. The comments name pandas' orientations."""
    if isinstance(document, list):
        if document and all(isinstance(row, list) for row in document):  # "values"
            return _records_of_rows(document)
        return document  # "records"
    if not isinstance(document, Mapping):
        return [document]
    names = set(map(column_name, document))
    if names.isdisjoint(ID_COLUMNS) and isinstance(document.get("data"), list):
        if "schema" in document:
            return _records_of_table(document)
        if "columns" in document or "index" in document:
            return _records_of_split(document)
    if names.isdisjoint((*ID_COLUMNS, *REPLY_OR_CHANGES_COLUMNS)):  # "index"
        return [_with_id(name, entry) for name, entry in document.items()]
    if all(isinstance(column, Mapping) for column in document.values()):  # "columns"
        labels = dict.fromkeys(label for column in document.values() for label in column)
        return [
            {ANY_ID: label} | {name: column.get(label) for name, column in document.items()}
            for label in labels
        ]
    if all(isinstance(column, list) for column in document.values()):
        if len({len(column) for column in document.values()}) > 1:
            raise InputError("its columns differ in length")
        return _named(list(document), zip(*document.values(), strict=True))
    return [document]


def _with_id(name: Any, entry: Any) -> Record:
    """Return the record of an entry of {id: answer}, or of {id: {"answer": ...}}."""
    if isinstance(entry, Mapping) and not set(REPLY_COLUMNS).isdisjoint(map(column_name, entry)):
        return {ANY_ID: name, **entry}
    if isinstance(entry, Mapping) and not set(ID_COLUMNS).isdisjoint(map(column_name, entry)):
        return entry
    return {ANY_ID: name, "answer": entry}


def _records_of_rows(rows: list[list[Any]]) -> list[Record]:
    if is_header(rows[0]):
        return _named(rows[0], rows[1:])
    if len(rows[0]) != 2:
        raise InputError(
            "its columns have no names, so each row must hold an id and a reply alone; "
            'with pandas, save it with orient="records"'
        )
    return _named([ANY_ID, "answer"], rows)


def _records_of_split(document: Mapping[str, Any]) -> list[Record]:
    """Read pandas' "split", of a frame or of a series. The index may hold the ids."""
    entries = document["data"]
    if "columns" in document:
        entries = _named(document["columns"], entries)
        if "index" not in document:
            return list(entries)
    if not isinstance(document["index"], list) or len(document["index"]) != len(entries):
        raise InputError("its index and its data differ in length")
    return [_with_id(name, entry) for name, entry in zip(document["index"], entries, strict=True)]


def _records_of_table(document: Mapping[str, Any]) -> list[Any]:
    """Read pandas' "table". It calls an index that has no name "index"."""
    return [
        {ANY_ID: row["index"], **row} if isinstance(row, Mapping) and "index" in row else row
        for row in document["data"]
    ]


def _named(header: Any, rows: Iterable[Any]) -> list[Record]:
    """Return rows of cells as records."""
    if not isinstance(header, list):
        raise InputError(f"expected a list of the columns' names, not {header!r:.60}")
    names = column_names(header)
    records: list[Record] = []
    for row in rows:
        if not isinstance(row, list | tuple) or len(row) != len(names):
            raise InputError(f"expected a row of {len(names)} cells, not {row!r:.60}")
        records.append(dict(zip(names, row, strict=True)))
    return records
