"""Let one `Dataset` show the pictures of another, without a copy.

Arrow cannot put two columns of pictures into one column of lists without copying them. So a cell
has the path "FINGERPRINT/COLUMN/ROW", and a transform follows that link when the row is read.
"""

import pickle
from collections.abc import Mapping
from typing import Any

import datasets

LINK = datasets.Image(decode=False)  # the feature of such a cell

# The columns that links lead to, by "FINGERPRINT/COLUMN". All transforms share them, so that
# datasets of links can be concatenated. A worker gets them all, but each stays pickled until a link
# leads to it: the files of one that is no longer used may be gone.
_COLUMNS: dict[str, datasets.Dataset | bytes] = {}


def links_to(dataset: datasets.Dataset, column: str) -> list[dict[str, Any]]:
    """Return a link to each picture in a column."""
    key = f"{dataset._fingerprint}/{column}"  # `datasets` has no public name for it
    _COLUMNS[key] = dataset.select_columns(column).with_format(None)
    return [{"bytes": None, "path": f"{key}/{index}"} for index in range(len(dataset))]


class FollowLinks:
    """A transform that replaces the links in a batch by their pictures."""

    def __init__(self, pickled_columns: Mapping[str, bytes] | None = None) -> None:
        for key, column in (pickled_columns or {}).items():
            _COLUMNS.setdefault(key, column)

    def __call__(self, batch: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
        return {name: [_followed(cell) for cell in cells] for name, cells in batch.items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FollowLinks)  # `datasets` keeps a format that its parts share

    def __hash__(self) -> int:
        return hash(FollowLinks)

    def __reduce__(self) -> tuple[Any, ...]:
        pickled_columns = {
            key: column if isinstance(column, bytes) else pickle.dumps(column)
            for key, column in _COLUMNS.items()
        }
        return FollowLinks, (pickled_columns,)  # a spawned worker starts without them

    def __deepcopy__(self, memo: Any) -> "FollowLinks":
        return self


def _followed(cell: Any) -> Any:
    if isinstance(cell, list):
        return [_followed(entry) for entry in cell]
    if not isinstance(cell, dict) or cell.keys() != {"bytes", "path"}:
        return cell
    key, _, index = (cell["path"] or "").rpartition("/")
    if key not in _COLUMNS:  # `map` has stored the picture itself
        return datasets.Image().decode_example(cell)
    [picture] = _opened(key)[int(index)].values()
    return picture


def _opened(key: str) -> datasets.Dataset:
    column = _COLUMNS[key]
    if isinstance(column, bytes):
        column = _COLUMNS[key] = pickle.loads(column)
    return column
