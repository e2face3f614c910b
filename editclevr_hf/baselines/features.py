"""A frozen model's outputs on disk: computed once, resumably, and read in random batches."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path
from numpy.typing import NDArray
from torch import Tensor

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, replacing
from editclevr_hf.progress import progress_bar
from editclevr_hf.scenes.seeds import digest_of

FLOAT8 = torch.float8_e4m3fn
_VALUES = "values.bin"  # every item's tokens, one after another
_LENGTHS = "lengths.bin"  # each item's number of tokens
_WIDTH = "width.json"
_TOKENS_PER_COPY = 2**16


class Features:
    """Reads cached items of [tokens, width], where the number of tokens may vary."""

    def __init__(self, folder: Path, count: int, dtype: torch.dtype) -> None:
        self._folder, self._dtype = folder, dtype
        self.lengths = np.fromfile(folder / _LENGTHS, "<i4", count).astype(np.int64)
        self._starts = self.lengths.cumsum() - self.lengths
        self.width = int(json.loads((folder / _WIDTH).read_bytes()))
        self._shape = int(self.lengths.sum()), self.width * dtype.itemsize  # (tokens, bytes)
        self._resident: tuple[Hardware, Tensor] | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    def keep_on(self, hardware: Hardware) -> None:
        """Hold them all on the device if they fit, so that no step waits for the disk."""
        if not self._resident and hardware.has_room_for(math.prod(self._shape)):
            table = torch.empty(self._shape, dtype=torch.uint8, device=hardware.device)
            for start in range(0, len(table), _TOKENS_PER_COPY):
                rows = slice(start, start + _TOKENS_PER_COPY)
                table[rows] = torch.tensor(self._on_disk()[rows])
            self._resident = hardware, table

    def batch(self, indices: NDArray[Any]) -> tuple[Tensor, Tensor]:
        """Return the items' values [B, T, width], and which tokens [B, T] are not padding."""
        offsets = np.arange(self.lengths[indices].max())
        real = offsets < self.lengths[indices, None]
        rows = np.where(real, self._starts[indices, None] + offsets, 0)  # any row serves as padding
        if self._resident:
            hardware, table = self._resident
            stored = table[hardware.move(torch.from_numpy(rows))]
        else:
            stored = torch.from_numpy(self._on_disk().take(rows, axis=0))
        values = stored.view(self._dtype)
        if self._dtype == FLOAT8:
            values = values.half()  # which is exact, and MPS has no float8
        return values, torch.from_numpy(real)

    def _on_disk(self) -> NDArray[np.uint8]:
        return np.asarray(np.memmap(self._folder / _VALUES, np.uint8, "r", shape=self._shape))


def cached_features(
    cache: StrPath | None,
    key: Mapping[str, Any],
    count: int,
    compute: Callable[[int], Iterable[Sequence[Tensor]]],
    dtype: torch.dtype = torch.float16,
) -> Features:
    """Return the first `count` items for `key`, and compute those that the cache lacks.

    `compute(start)` yields batches of items, from item number `start` on.
    """
    root = Path(cache or cached_assets_path("editclevr-hf", "features"))
    folder = root / digest_of(json.dumps(key, sort_keys=True), dtype)[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):  # of several processes, one computes and the others wait
        lengths = _whole_items(folder, dtype)
        if len(lengths) < count:
            with progress_bar(f"Caching {key['of']}", count, "items", len(lengths)) as bar:
                for size in _append(folder, lengths, compute(len(lengths)), dtype):
                    bar.update(size)
    return Features(folder, count, dtype)


def _whole_items(folder: Path, dtype: torch.dtype) -> NDArray[Any]:
    """Return the lengths of the first items that are whole, however the files were cut short."""
    try:
        width = int(json.loads((folder / _WIDTH).read_bytes()))
        lengths = np.fromfile(folder / _LENGTHS, "<i4")
        ends = lengths.cumsum(dtype=np.int64) * width * dtype.itemsize
        whole = (lengths > 0) & (ends <= (folder / _VALUES).stat().st_size)
    except (FileNotFoundError, ValueError):
        return np.zeros(0, "<i4")
    return np.asarray(lengths[np.logical_and.accumulate(whole)])


def _append(
    folder: Path, done: NDArray[Any], batches: Iterable[Sequence[Tensor]], dtype: torch.dtype
) -> Iterable[int]:
    """Add batches after the items whose lengths are `done`, and yield the size of each.

    Lengths are written after their values, so whatever a kill leaves beyond them is cut off.
    """
    width = json.loads((folder / _WIDTH).read_bytes()) if len(done) else 0
    with (folder / _VALUES).open("ab") as values, (folder / _LENGTHS).open("ab") as lengths:
        values.truncate(int(done.sum(dtype=np.int64)) * width * dtype.itemsize)
        lengths.truncate(done.nbytes)
        for batch in batches:
            if not width:
                width = batch[0].shape[-1]
                with replacing(folder / _WIDTH) as draft:
                    draft.write_text(json.dumps(width))
            stored = _join_items(batch, width, dtype)
            values.write(stored.view(torch.uint8).numpy().tobytes())
            values.flush()
            lengths.write(np.array([len(item) for item in batch], "<i4").tobytes())
            lengths.flush()
            yield len(batch)


def _join_items(items: Sequence[Tensor], width: int, dtype: torch.dtype) -> Tensor:
    """Check the items, and return all their tokens as one tensor of `dtype`."""
    for item in items:
        if item.shape[1:] != (width,) or len(item) == 0:
            raise InputError(f"expected features of [tokens, {width}], not {tuple(item.shape)}")
    tokens = torch.cat(list(items)).cpu().to(dtype)
    if not math.isfinite(tokens.float().sum()):
        raise InputError(f"the features contain NaN, or values too large for {dtype}")
    return tokens
