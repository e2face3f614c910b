"""Submissions that hold several layers of a model, with their vectors side by side.

The encoder says so in its `details`, whose `layer_widths` gives each layer's width, in order.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from editclevr_hf.data.parquet import is_parquet
from editclevr_hf.errors import InputError
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.objects.submissions import read_submission

LAYER_WIDTHS = "layer_widths"


@dataclass(frozen=True)
class StoredLayer(os.PathLike[str]):
    """One layer of a submission. A `Scorer` takes it in place of the submission's path."""

    path: Path
    number: int
    columns: slice  # of the stored vectors

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def header(self) -> Header:
        """Return the header that a submission of this layer alone would have."""
        header = read_header(self.path)
        details = {key: value for key, value in header.details.items() if key != LAYER_WIDTHS}
        return replace(
            header,
            model=f"{header.model}-layer{self.number}",
            details=details | {"layer": self.number},
        )

    def rows(self, only: set[str]) -> Iterator[dict[str, Any]]:
        """Yield the rows of these pairs, with this layer's part of each vector."""
        for row in read_submission(self.path, only):
            names = [name for name in row if name.startswith("vectors")]
            yield row | {name: row[name][:, self.columns] for name in names}


def layers_in(path: Path) -> list[StoredLayer]:
    """List the layers of a submission. An ordinary one has none."""
    layers, start = [], 0
    for number, width in read_header(path).details.get(LAYER_WIDTHS, {}).items():
        layers.append(StoredLayer(path, int(number), slice(start, start + width)))
        start += width
    return layers


def holds_layers(path: Path) -> bool:
    """Tell whether a file of any kind is a submission with several layers."""
    if not (path.is_file() and is_parquet(path)):
        return False
    return LAYER_WIDTHS in read_header(path, default=Header(path.stem)).details


def require_one_layer(details: Mapping[str, Any]) -> None:
    """Refuse to score several layers as if they were one vector."""
    if LAYER_WIDTHS in details:
        raise InputError(
            "these are several layers, and each has a result of its own. Write them into a "
            "submission with `encode`, and give that to `score_layers`"
        )
