"""The parts of an unfinished submission, and whether they are the work of the encoder at hand."""

import itertools
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.objects.masks import CompactMasks, stretch
from editclevr_hf.tasks.objects.predictions import Prediction, read_prediction
from editclevr_hf.tasks.objects.submissions import read_submission, write_predictions

SECONDS_PER_PART = 30
# How far a pair's outputs may differ from the stored ones, as a share of their norm.
_ROUNDING = 1e-4
_COMPACT = 0.02
# What half precision does to a batch of another size. Allowed where the weights' hash agrees.
_HALF_PRECISION = 0.05

EncodeAgain = Callable[[Sequence[str]], list[Prediction]]


class Parts:
    """The files in `PATH.parts`. The caller holds the submission's lock."""

    def __init__(self, submission: Path, header: Header) -> None:
        self.folder, self._header = submission.with_name(f"{submission.name}.parts"), header
        self._ids: dict[Path, list[str]] = {}
        for path in sorted(self.folder.glob("part-*.parquet")):
            try:
                stored = read_header(path)
                self._ids[path] = [row["pair_id"] for row in read_submission(path)]
            except InputError:
                logger.warning(f"{path} is damaged, so its pairs are encoded again.")
                path.unlink()
                continue
            if not _same_origin(stored, header):
                raise self._foreign("model or dataset")
            if stored.seed not in (None, header.seed):
                raise self._foreign(f"seed, {stored.seed}")

    @property
    def done(self) -> set[str]:
        return {name for names in self._ids.values() for name in names}

    def rows(self, only: set[str]) -> Iterator[dict[str, object]]:
        return (row for path in self._ids for row in read_submission(path, only))

    def require_same_encoder(self, encode: EncodeAgain, batch_size: int) -> None:
        """Encode a stored pair again: nothing else tells two versions of a function apart."""
        if not self._ids:
            return
        stored = map(read_prediction, self.rows(self.done))
        first_batch = list(itertools.islice(stored, batch_size))
        with_objects = (
            prediction
            for prediction in itertools.chain(first_batch, stored)
            if len(prediction.frames["before"].vectors)
        )
        pair = next(with_objects, first_batch[0])
        same_weights = any(key.endswith("weights") for key in self._header.details)
        if _agree(pair, encode([pair.pair_id])[0], _HALF_PRECISION if same_weights else _ROUNDING):
            return
        if pair in first_batch:
            # Rounding may depend on the batch, so the first one is put together as it was.
            repeated = encode([prediction.pair_id for prediction in first_batch])
            if _agree(pair, repeated[first_batch.index(pair)], _ROUNDING):
                return
        raise self._foreign(f"model: pair {pair.pair_id} now gives other vectors or masks")

    def extend(self, predictions: Iterator[Prediction]) -> None:
        """Store the predictions, in a new part every `SECONDS_PER_PART`."""
        for first in predictions:
            paths = (self.folder / f"part-{number:06}.parquet" for number in itertools.count())
            path = next(path for path in paths if path not in self._ids)
            ids: list[str] = []
            write_predictions(path, self._header, _for_a_while(first, predictions, ids))
            self._ids[path] = ids

    def remove(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _foreign(self, what: str) -> InputError:
        return InputError(
            f"{self.folder} holds the unfinished work of another {what}. "
            "Finish or delete that, or choose another path"
        )


def _same_origin(stored: Header, header: Header) -> bool:
    """Compare model and data. Parts without a backbone's hash are judged by their vectors."""
    details = {
        key: value
        for key, value in header.details.items()
        if key in stored.details or not key.startswith(("backbone", "side"))
    }
    return stored == replace(header, limits=stored.limits, details=details, seed=stored.seed)


def _for_a_while(
    first: Prediction, rest: Iterator[Prediction], ids: list[str]
) -> Iterator[Prediction]:
    """Yield predictions until the part's time is up, and add their ids to `ids`."""
    deadline = time.monotonic() + SECONDS_PER_PART
    for prediction in itertools.chain([first], rest):
        ids.append(prediction.pair_id)
        yield prediction
        if time.monotonic() > deadline:
            return


def _agree(first: Prediction, second: Prediction, tolerance: float) -> bool:
    for frame, objects in first.frames.items():
        other = second.frames[frame]
        for old, new in ((objects.vectors, other.vectors), (objects.masks, other.masks)):
            if not _close(old, new, tolerance):
                return False
    return True


def _close(old: Any, new: Any, tolerance: float) -> bool:
    if isinstance(old, CompactMasks) and new is not None and len(old) == len(new):
        # Single pixels are rounded coarsely, but the running totals along the rows are not.
        stretched = stretch(new, old.shape[1:]).reshape(old.shape)
        totals = (masks.cumsum(axis=2, dtype=np.float32) for masks in (old.values, stretched))
        return _close(next(totals), next(totals), max(tolerance, _COMPACT))
    if getattr(old, "shape", None) != getattr(new, "shape", None):
        return False
    if old is None:
        return True
    change = np.linalg.norm(np.subtract(old, new, dtype=np.float32))
    return bool(change <= tolerance * np.linalg.norm(old.astype(np.float32)))
