"""Windows and macOS spawn a DataLoader's workers, so all that a worker gets must be picklable."""

import pickle

import datasets
import pytest

import editclevr_hf as ec
from editclevr_hf.specs.spec import BUILT_IN


def stored(folder, **options):
    return datasets.load_dataset(str(folder), split="train", **options)


ROWS = {
    "fresh": lambda folder: ec.fresh_pairs(),
    "fresh, of a folder": lambda folder: ec.fresh_pairs(spec=folder),
    "fresh, with other edits": lambda folder: ec.fresh_pairs("swap"),
    "fresh, with text": lambda folder: ec.with_text(ec.fresh_pairs()),
    "stored, with text": lambda folder: ec.with_text(stored(folder)),
    "streamed, with text": lambda folder: ec.with_text(stored(folder, streaming=True)),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_worker_gets_the_same_rows(tiny_original, name):
    rows = ROWS[name](tiny_original)
    first = next(iter(rows))  # before pickling, since reading may fill caches
    copy, collate = pickle.loads(pickle.dumps((rows, ec.collate)))
    assert next(iter(copy)) == first
    assert collate([first])["pair_id"] == [first["pair_id"]]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_worker_gets_the_same_spec(name):
    spec = ec.Spec.load(name)
    assert spec.full_world.studios  # which fills the spec's caches
    copy = pickle.loads(pickle.dumps(spec))
    assert copy == spec and copy.full_world.factors == spec.full_world.factors
