"""Keep pictures as files in the `datasets` cache, so that many rows can name one without a copy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import xxhash

from editclevr_hf.data.parquet import ROWS_PER_GROUP
from editclevr_hf.files import replacing


def picture_files(dataset: datasets.Dataset, column: str) -> Iterator[dict[str, Any] | None]:
    """Yield the cells of a column of pictures, each with a cached file in place of its bytes."""
    for batch in dataset.select_columns(column).with_format("arrow").iter(ROWS_PER_GROUP):
        for picture in batch[column].to_pylist():
            if not picture or not picture["bytes"]:  # it is missing, or a file already
                yield picture
            else:
                yield {"bytes": None, "path": str(cached_picture(picture["bytes"]))}


def cached_picture(content: bytes) -> Path:
    """Write a PNG into the `datasets` cache, unless it is there, and return its path."""
    digest = xxhash.xxh3_128_hexdigest(content)
    cache = Path(datasets.config.HF_DATASETS_CACHE).expanduser().absolute()
    subfolder = digest[:2]  # so that no folder holds too many files
    path = cache / "editclevr-pictures" / subfolder / f"{digest}.png"
    if not path.exists() or path.stat().st_size != len(content):
        with replacing(path) as draft:
            draft.write_bytes(content)
    return path
