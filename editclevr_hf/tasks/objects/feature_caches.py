"""Turn the authors' feature caches, one `MODEL_SPLIT.npz` per split, into a submission."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from pickle import PickleError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from editclevr_hf.arguments import as_list
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.tasks.objects.submissions import write_submission

_UNREADABLE = OSError, EOFError, KeyError, ValueError, BadZipFile, PickleError, zlib.error
_FIELDS = {
    f"{frame}_{theirs}": f"{ours}_{frame}"
    for frame in FRAMES
    for theirs, ours in (("features", "vectors"), ("masks", "masks"))
}


def convert_features(
    caches: Sequence[StrPath] | StrPath,
    path: StrPath,
    *,
    data: StrPath | None = None,
    model: str | None = None,
    allow_pickle: bool = False,
) -> Path:
    """Make a submission of the feature caches that the EditCLEVR authors' code writes.

    Args:
        caches: Their files MODEL_SPLIT.npz, one for each split.
        path: Where the submission goes.
        data: The dataset that they are of. The submission is then refused for any other.
        model: The name in results.
        allow_pickle: Whether to open ragged caches, which are pickled and so can run code.

    Returns:
        The submission's path.
    """
    rows = (row for cache in as_list(caches) for row in _rows(Path(cache), allow_pickle))
    return write_submission(path, rows, data=data, model=model)


def _rows(path: Path, allow_pickle: bool) -> Iterator[dict[str, Any]]:
    with error_context(str(path)):
        try:
            with ZipFile(path), np.load(path, allow_pickle=allow_pickle) as cache:
                ids = [str(name) for name in cache["pair_ids"].astype(str)]
                columns = {ours: cache[name] for name, ours in _FIELDS.items() if name in cache}
        except _UNREADABLE as error:
            if "allow_pickle" in str(error):
                raise InputError(
                    "it holds pickled arrays, which can run code when opened. "
                    "If you trust the file, pass --allow-pickle (allow_pickle=True)"
                ) from None
            raise InputError(f"it is not a feature cache: {error}") from None
        for name, column in columns.items():
            if len(column) != len(ids):
                raise InputError(f"{name} has {len(column)} entries for {len(ids)} pair ids")
    for index, pair_id in enumerate(ids):
        yield {"pair_id": pair_id} | {name: column[index] for name, column in columns.items()}
