"""Large soft masks are stored in little room, and score as the whole ones do."""

import tempfile

import numpy as np
import pytest
from scipy import ndimage, special
from support import perfect_submission_rows

import editclevr_hf as ec
from editclevr_hf.tasks.objects import resuming
from editclevr_hf.tasks.objects.compact_masks import CompactMasks
from editclevr_hf.tasks.objects.masks import regions_of

pytestmark = pytest.mark.floors

FRAME = (240, 320)
LIMITS = {"train": 12, "val": 0, "test_id": 4, "test_noop": 2, "test_hard": 0, "test_cogent": 0}


def softmax(logits):
    return special.softmax(logits, axis=0)


def sigmoid(logits):
    return special.expit(logits - 3)


def softened(row, rng, noise, squash):
    """As a slot model's: seven blurred masks."""
    row = dict(row)
    for frame in (f for f in ("before", "after") if f"masks_{f}" in row):
        true, logits = row[f"masks_{frame}"], noise * rng.normal(size=(7, *FRAME))
        true = regions_of(np.asarray(true, bool), FRAME).reshape(-1, *FRAME)
        logits[: len(true)] += 8 * ndimage.gaussian_filter(true * 1.0, (0, 2, 2))
        logits[-1] += 4
        vectors = rng.normal(0, 0.2, (7, row[f"vectors_{frame}"].shape[1]))
        vectors[: len(true)] += row[f"vectors_{frame}"]
        row |= {f"masks_{frame}": squash(logits), f"vectors_{frame}": vectors}
    return row


@pytest.mark.parametrize(
    ("noise", "squash", "with_data"),
    [(0, softmax, False), (1, softmax, True), (1, sigmoid, True)],
)
@pytest.mark.slow
def test_a_submission_scores_exactly_as_its_rows_do(
    tiny_original, tmp_path, noise, squash, with_data
):
    rng, rows = np.random.default_rng(0), perfect_submission_rows(tiny_original)
    rows = [row for row in rows if row["pair_id"].startswith(("train", "test_id"))]
    rows = [softened(row, rng, noise, squash) for row in rows]
    path = ec.write_submission(
        tmp_path / "soft.submission", rows, data=tiny_original if with_data else None
    )
    if with_data:
        frames = sum(key.startswith("masks") for row in rows for key in row)
        assert path.stat().st_size < 0.15e6 * frames
    for options in ({}, {"matching": "strict"}, {"matching": "soft"}, {"protocol": "authors"}):
        whole = ec.Scorer(tiny_original, **options).fit(rows).score(rows).flat()
        assert ec.score(path, tiny_original, **options).flat() == whole


@pytest.mark.parametrize("authors", [False, True])
@pytest.mark.parametrize("count", [1, 3, 200])
def test_ties_and_bare_pixels_keep_their_regions(count, authors):
    masks = np.random.default_rng(count).choice([-1e-4, 0, 0, 0.5, 0.5001], (count, 9, 11))
    compact = CompactMasks.of(masks, (18, 22))
    stored = CompactMasks.from_bytes(compact.to_bytes(), compact.shape, compact.independent)
    regions = [regions_of(form, (18, 22), authors=authors) for form in (masks, stored)]
    assert np.array_equal(*regions)


class Bands:
    """Soft masks of 224 x 224, and the mean colour under each."""

    def __init__(self, tilt=1.0, interrupted_after=None):
        ramp = np.linspace(0, 6, 224, dtype=np.float32)
        places = tilt * ramp + (1 - tilt) * ramp[:, None]
        self.masks = special.softmax(-((places - np.arange(7)[:, None, None]) ** 2), axis=0)
        self.calls, self.interrupted_after = 0, interrupted_after

    def __call__(self, images):
        if self.calls == self.interrupted_after:
            raise KeyboardInterrupt
        self.calls += 1
        colors = [np.asarray(image.resize((7, 1)))[0] / 255 for image in images]
        return [ec.Objects(vectors, self.masks) for vectors in colors]


def test_a_run_without_a_submission_writes_nothing_and_gives_the_same_result(
    tiny_original, tmp_path, monkeypatch
):
    path = tmp_path / "bands.submission"
    stored = ec.run(Bands(), tiny_original, limits=LIMITS, matching="soft", submission=path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no such folder"))
    direct = ec.run(Bands(), tiny_original, limits=LIMITS, matching="soft")
    for part in ("model", "suites", "gallery", "columns", "split_sizes", "limits", "tied_by"):
        assert direct[part] == stored[part]
    assert "matched_after" in direct["gallery"][0]


def test_compact_parts_resume_with_their_own_masks_only(tiny_original, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "SECONDS_PER_PART", 0)
    path, options = tmp_path / "bands.submission", {"limits": LIMITS, "batch_size": 4}
    with pytest.raises(KeyboardInterrupt):
        ec.encode(Bands(interrupted_after=4), tiny_original, path, **options)
    with pytest.raises(ec.InputError, match="other vectors or masks"):
        ec.encode(Bands(tilt=0.8), tiny_original, path, **options)
    ec.encode(Bands(), tiny_original, path, **options)
    assert ec.score(path, tiny_original)["split_sizes"]["test_id"] == 4
