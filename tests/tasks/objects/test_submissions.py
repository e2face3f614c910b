"""Bad input ends in a message that names the pair and the cause, never in a number."""

import numpy as np
import pytest
from support import perfect_submission_rows

import editclevr_hf as ec

pytestmark = pytest.mark.floors


@pytest.fixture(scope="module")
def rows(tiny_original):
    return perfect_submission_rows(tiny_original)


def score(rows, folder, **options):
    path = ec.write_submission(folder.parent / "mine.submission", rows, **options)
    return ec.score(path, folder)


SPOILERS = {
    "vectors_after: it contains NaN": lambda v, m: (v * np.nan, m),
    "masks_after: it contains NaN": lambda v, m: (v, m * np.nan),
    "Are they logits": lambda v, m: (v, m * 9.0 - 4),
    "channel-last": lambda v, m: (v, m.transpose(1, 2, 0)),
    r"there are \d masks for 2 vectors": lambda v, m: (v[:2], m),
    "width 7, earlier ones 15": lambda v, m: (v[:, :7], m),
    "zero vector": lambda v, m: (v * 0, m),
    "for every frame, or for none": lambda v, m: (v, None),
    "vectors_after is missing": lambda v, m: (None, None),
    "the limit is 1024": lambda v, m: (np.ones((1025, 15)), np.ones((1025, 2, 2), bool)),
    "a list of patches": lambda v, m: (v, np.ones((len(v), 196, 1)) / len(v)),
    "a list of patches or": lambda v, m: (v, m.reshape(len(m), 1, -1)),
    "looks transposed": lambda v, m: (v, m.transpose(0, 2, 1)),
    "last axis": lambda v, m: (np.ones((7, 15)), np.eye(7)[np.zeros((7, 7), int)]),
    "expected numbers": lambda v, m: ("a vector", m),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_a_bad_row_is_named(rows, tiny, cause):
    row = next(row for row in rows if row["pair_id"].startswith("test_id"))
    vectors, masks = SPOILERS[cause](row["vectors_after"], row["masks_after"])
    spoiled = row | {"vectors_after": vectors, "masks_after": masks}
    with pytest.raises(ec.InputError, match=f"pair {row['pair_id']}: .*{cause}"):
        score([spoiled if one is row else one for one in rows], tiny)


def test_missing_duplicate_and_unknown_ids_are_named(rows, tiny):
    name = rows[0]["pair_id"]
    with pytest.raises(ec.InputError, match=f"missing pairs: {name}"):
        score(rows[1:], tiny)
    with pytest.raises(ec.InputError, match=f"{name}: it is a duplicate"):
        score([*rows, rows[0]], tiny)
    with pytest.raises(ec.InputError, match=r"unknown pair ids.*stranger"):
        score([*rows, rows[0] | {"pair_id": "stranger"}], tiny)


@pytest.mark.slow
def test_another_datasets_submission_is_refused_though_its_ids_agree(rows, tiny, tiny_original):
    ec.build(tiny, engine="fast", scale=0.002, splits=["test_id"], samples=2)
    with pytest.raises(ec.InputError, match="for another dataset: its test_id"):
        score(rows, tiny, data=tiny_original)


@pytest.mark.parametrize("damage", [lambda b: b[:-100], lambda b: b[:3000] + b"0000" + b[3004:]])
def test_a_damaged_file_is_refused(rows, tiny, tmp_path, damage):
    path = ec.write_submission(tmp_path / "mine.submission", rows)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ec.InputError, match="truncated, damaged"):
        ec.score(path, tiny)


def test_a_refused_write_loses_nothing(rows, tmp_path):
    path = ec.write_submission(tmp_path / "mine.submission", rows)
    before = path.read_bytes()
    with pytest.raises(ec.InputError):
        ec.write_submission(path, [*rows, rows[0]])
    assert path.read_bytes() == before and list(tmp_path.glob("*submission*")) == [path]
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ec.InputError, match="left alone"):
        ec.write_submission(notes, rows)


def test_frames_without_proposals_are_misses(rows, tiny):
    nothing = {
        f"{kind}_{frame}": [] for kind in ("vectors", "masks") for frame in ("before", "after")
    }
    result = score([r | nothing if r["pair_id"].startswith("test") else r for r in rows], tiny)
    assert "the pairs that are covered: none of atomic_id" in str(result)
    assert "The masks are the true ones" not in str(result)
    scores = result.flat()
    assert (
        scores["atomic_id/coverage"] == scores["atomic_id/sgia_all"] == scores["atomic_id/eoa"] == 0
    )
    assert "atomic_id/sgia" not in scores and "no_edit/ned" not in scores
