"""The parts of an unfinished submission, and whether they are the work of the encoder at hand."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger
from editclevr_hf.results.journal import Journal
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.objects.closeness import are_close
from editclevr_hf.tasks.objects.compact_masks import CompactMasks
from editclevr_hf.tasks.objects.masks import stretch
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
    """An encoder's outputs so far: files beside the journal, which names each pair's."""

    def __init__(self, journal: Journal, header: Header) -> None:
        self._journal, self._header = journal, header
        self._ids: dict[Path, list[str]] = {}
        for path in sorted(journal.folder.glob("part-*.parquet")):
            try:
                stored = read_header(path)
                self._ids[path] = [row["pair_id"] for row in read_submission(path)]
            except InputError:
                logger.warning(f"{path} is damaged, so its pairs are encoded again.")
                path.unlink()
                continue
            if path.name not in journal.entries.values():  # the run ended before it could say so
                seed = header.seed if stored.seed is None else stored.seed
                journal.require_origin(stored.origin | {"seed": seed})
                journal.add(dict.fromkeys(self._ids[path], path.name))

    @property
    def done(self) -> set[str]:
        """The ids of the pairs that are stored."""
        return {name for names in self._ids.values() for name in names}

    def rows(self, only: set[str]) -> Iterator[dict[str, object]]:
        """Yield the stored rows of these pairs."""
        return (row for path in self._ids for row in read_submission(path, only))

    def require_same_encoder(self, encode: EncodeAgain, batch_size: int) -> None:
        """Encode a stored pair again, and refuse the encoder if it gives another output."""
        if not self._ids:
            return
        stored = map(read_prediction, self.rows(self.done))
        first_batch = list(itertools.islice(stored, batch_size))
        batch_ids = [prediction.pair_id for prediction in first_batch]
        with_objects = (
            prediction
            for prediction in itertools.chain(first_batch, stored)
            if len(prediction.frames["before"].vectors)
        )
        checked = next(with_objects, first_batch[0])

        def alone_then_in_its_batch(pair_id: str) -> Iterator[Prediction]:
            yield encode([pair_id])[0]
            # Rounding may depend on the batch, so the first one is put together as it was.
            if pair_id in batch_ids:
                yield encode(batch_ids)[batch_ids.index(pair_id)]

        tolerance = _HALF_PRECISION if self._journal.has_weights_hash else _ROUNDING
        self._journal.require_same_model(
            {checked.pair_id: checked},
            alone_then_in_its_batch,
            partial(_agree, tolerance=tolerance),
            difference="other vectors or masks",
        )

    def extend(self, predictions: Iterator[Prediction]) -> None:
        """Store the predictions, in a new part every `SECONDS_PER_PART`."""
        folder = self._journal.folder
        for first in predictions:
            paths = (folder / f"part-{number:06}.parquet" for number in itertools.count())
            path = next(path for path in paths if path not in self._ids)
            ids: list[str] = []
            write_predictions(path, self._header, _until_time_is_up(first, predictions, ids))
            self._journal.add(dict.fromkeys(ids, path.name))
            self._ids[path] = ids


def _until_time_is_up(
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
            if not _outputs_agree(old, new, tolerance):
                return False
    return True


def _outputs_agree(old: Any, new: Any, tolerance: float) -> bool:
    """Compare stored vectors or masks with new ones. Either may be None."""
    if old is None or new is None:
        return old is new
    if isinstance(old, CompactMasks) and len(old) == len(new):
        # Single pixels are rounded coarsely, but the running totals along the rows are not.
        stretched = stretch(new, old.shape[1:]).reshape(old.shape)
        old_totals = old.values.cumsum(axis=2, dtype=np.float32)
        new_totals = stretched.cumsum(axis=2, dtype=np.float32)
        return are_close(old_totals, new_totals, max(tolerance, _COMPACT))
    return are_close(old, new, tolerance)
