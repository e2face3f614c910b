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

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import progress_bar
from editclevr_hf.scenes.seeds import digest_of

_VALUES, _LENGTHS, _WIDTH = "values.bin", "lengths.bin", "width.json"


class Features:
    """Items of [tokens, width], where the number of tokens may vary."""

    def __init__(self, folder: Path, count: int, dtype: torch.dtype) -> None:
        self._folder, self._dtype = folder, dtype
        self.lengths = np.fromfile(folder / _LENGTHS, "<i4", count).astype(np.int64)
        self._starts = self.lengths.cumsum() - self.lengths
        self.width = int(json.loads((folder / _WIDTH).read_bytes()))

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, indices: NDArray[Any]) -> tuple[Tensor, Tensor]:
        """Values [B, T, width], and which of the tokens [B, T] are real and not padding."""
        shape = int(self.lengths.sum()), self.width * self._dtype.itemsize
        stored = np.memmap(self._folder / _VALUES, np.uint8, "r", shape=shape)
        steps = np.arange(self.lengths[indices].max())
        real = steps < self.lengths[indices, None]
        values = np.asarray(stored).take((self._starts[indices, None] + steps) * real, axis=0)
        return torch.from_numpy(values).view(self._dtype), torch.from_numpy(real)


def cached_features(
    cache: StrPath | None,
    key: Mapping[str, Any],
    count: int,
    compute: Callable[[int], Iterable[Sequence[Tensor]]],
    dtype: torch.dtype = torch.float16,
) -> Features:
    """The first `count` items for `key`. `compute(start)` yields batches of those still missing."""
    root = Path(cache or cached_assets_path("editclevr-hf", "features"))
    folder = root / digest_of(json.dumps(key, sort_keys=True), dtype)[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):  # of several processes, one computes and the others wait
        (folder / _LENGTHS).touch()
        lengths = np.fromfile(folder / _LENGTHS, "<i4")
        if len(lengths) < count:
            with progress_bar(f"Caching {key['of']}", count, "items", len(lengths)) as bar:
                for size in _append(folder, lengths, compute(len(lengths)), dtype):
                    bar.update(size)
    return Features(folder, count, dtype)


def _append(
    folder: Path, done: NDArray[Any], batches: Iterable[Sequence[Tensor]], dtype: torch.dtype
) -> Iterable[int]:
    """Lengths are written after their values, so whatever a kill leaves beyond them is cut off."""
    width = json.loads((folder / _WIDTH).read_bytes()) if len(done) else 0
    with (folder / _VALUES).open("ab") as values, (folder / _LENGTHS).open("ab") as lengths:
        values.truncate(int(done.sum(dtype=np.int64)) * width * dtype.itemsize)
        lengths.truncate(done.nbytes)
        for batch in batches:
            if not width:
                (folder / _WIDTH).write_text(json.dumps(width := batch[0].shape[-1]))
            if shapes := [tuple(x.shape) for x in batch if x.shape[1:] != (width,) or not len(x)]:
                raise InputError(f"expected features of [tokens, {width}], not {shapes[0]}")
            stored = torch.cat(list(batch)).to(dtype).cpu()
            if not math.isfinite(stored.float().sum()):
                raise InputError(f"the features contain NaN, or values too large for {dtype}")
            values.write(stored.view(torch.uint8).numpy().tobytes())
            values.flush()
            lengths.write(np.array([len(item) for item in batch], "<i4").tobytes())
            lengths.flush()
            yield len(batch)
