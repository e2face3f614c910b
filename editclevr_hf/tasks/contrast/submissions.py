"""Collect an image-text model's scores into a submission, resumably, and read them back."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from editclevr_hf.data.parquet import read_rows
from editclevr_hf.errors import error_context
from editclevr_hf.progress import progress_bar
from editclevr_hf.results.journal import Journal
from editclevr_hf.tasks.contrast.calling import ImageTextModel, checked_matrix, score_matrices
from editclevr_hf.tasks.contrast.metrics import ScoreMatrix
from editclevr_hf.tasks.contrast.minimal_pairs import MinimalPairs
from editclevr_hf.tasks.headers import Header, require_replaceable

_PAIRS_CHECKED = 4  # to know a model again
_TOLERANCE = 1e-4  # relative; another size of batch rounds otherwise
_SCHEMA = pa.schema([("pair_id", pa.string()), ("scores", pa.list_(pa.list_(pa.float64())))])


def scored_batches(
    model: ImageTextModel, pairs: MinimalPairs, batch_size: int, done: Collection[str] = ()
) -> Iterator[dict[str, ScoreMatrix]]:
    """Yield the scores of the pairs that are not `done`, by id, a batch at a time."""
    left = {pair_id for pair_id in pairs.captions if pair_id not in done}
    waiting = pairs.read(left)
    total = len(pairs.captions)
    with progress_bar("Matching", total, "pairs", total - len(left)) as bar:
        while batch := list(itertools.islice(waiting, batch_size)):
            ids = [pair.pair_id for pair in batch]
            yield dict(zip(ids, score_matrices(model, batch), strict=True))
            bar.update(len(batch))


def write_scores(
    model: ImageTextModel,
    pairs: MinimalPairs,
    header: Header,
    path: Path,
    batch_size: int,
    results: Sequence[Path] = (),
) -> None:
    """Write a submission. One that is at `path` is set aside, together with its `results`."""
    require_replaceable(path)
    journal = Journal(path, header.origin)
    done = [pair_id for pair_id in pairs.captions if pair_id in journal.entries]
    if not journal.has_weights_hash:
        _require_same_scores(model, pairs, journal, done[:_PAIRS_CHECKED])
    journal.announce(len(done), len(pairs.captions), "pairs")
    for matrices in scored_batches(model, pairs, batch_size, set(done)):
        journal.add(matrices)
    columns = {
        "pair_id": list(pairs.captions),
        "scores": [journal.entries[pair_id] for pair_id in pairs.captions],
    }
    table = pa.table(columns, _SCHEMA.with_metadata(header.to_metadata()))
    journal.finish(lambda draft: pq.write_table(table, draft), results)


def read_scores(path: Path) -> Mapping[str, ScoreMatrix]:
    """Return a submission's scores, by pair id."""
    matrices = {}
    for row in read_rows(path, _SCHEMA.names):
        with error_context(f"{path}: pair {row['pair_id']}"):
            matrices[row["pair_id"]] = checked_matrix(row["scores"])
    return matrices


def _require_same_scores(
    model: ImageTextModel, pairs: MinimalPairs, journal: Journal, ids: Sequence[str]
) -> None:
    def score_again(pair_id: str) -> Iterator[ScoreMatrix]:
        yield from score_matrices(model, list(pairs.read({pair_id})))

    def agree(stored: ScoreMatrix, new: ScoreMatrix) -> bool:
        return bool(np.allclose(stored, new, rtol=0, atol=_TOLERANCE * np.abs(stored).max()))

    stored = {pair_id: journal.entries[pair_id] for pair_id in ids}
    journal.require_same_model(stored, score_again, agree, difference="other scores")
