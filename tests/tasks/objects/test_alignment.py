"""Masks of a cropped, padded or turned frame are refused, and those of a bad model are not."""

import itertools

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import one_hot, perfect_submission_rows, stored_rows

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.objects import resuming
from editclevr_hf.tasks.objects.alignment import AlignmentCheck

# What preprocessing does to a frame of 240 x 320, by the words that the refusal must hold.
VIEWS = {
    r"centre crop of the frame\.": lambda labels: labels[:, 40:280],
    "centre crop of the frame with a margin": lambda labels: labels[15:225, 55:265],
    "padded on both sides": lambda labels: np.pad(labels, ((40, 40), (0, 0))),
    "padded at the bottom": lambda labels: np.pad(labels, ((0, 80), (0, 0))),
    "a transposed frame": lambda labels: labels.T,
    "centre crop of the frame, transposed": lambda labels: labels[:, 40:280].T,
    "upside down": lambda labels: labels[::-1],
    "left to right": lambda labels: labels[:, ::-1],
}


def on_grid(labels, side):
    """Soft masks: the share of each cell that each label has, the floor's too."""
    planes = (Image.fromarray(np.float32(labels == n)) for n in range(labels.max() + 1))
    return np.stack([plane.resize((side, side), Image.Resampling.BOX) for plane in planes])


def imperfect(labels, side, rng):
    """Each mask is a little out of place, and has ragged edges. Some objects are missed."""
    moved = np.zeros_like(labels)
    for number in range(1, labels.max() + 1):
        if rng.random() > 0.15:
            moved[np.roll(labels == number, rng.integers(-4, 5, 2), (0, 1))] = number
    masks = on_grid(moved, side)
    masks = masks * rng.lognormal(0, 0.5, masks.shape) + 0.02
    return masks / masks.sum(axis=0)


def sloppy(labels, side, rng):
    """Each object's mask swallows the floor around it."""
    small = labels[::2, ::2]
    nearest = ndimage.distance_transform_edt(small == 0, return_indices=True)[1]
    return on_grid(small[tuple(nearest)], side)[1:]


def blobs(centres, side, radius):
    cells = (np.stack(np.mgrid[:side, :side], axis=-1) + 0.5) / side
    return np.linalg.norm(cells - centres[:, None, None], axis=-1) < radius


def centres_of(labels):
    numbers = np.unique(labels)[1:]
    return np.array(ndimage.center_of_mass(labels > 0, labels, numbers)) / labels.shape


def from_labels(labels):
    return labels == np.unique(labels)[:, None, None]


def smooth_noise(labels, side, rng):
    return from_labels(ndimage.gaussian_filter(rng.random((7, side, side)), (0, 2, 2)).argmax(0))


def fixed_grid(labels, side, rng):
    bands = np.arange(side) * 6 // side
    return from_labels(bands[:, None] * 6 + bands)


def with_shadows(labels, side, rng):
    return on_grid(np.where(labels, labels, np.roll(labels, (6, 14), (0, 1))), side)


def rough_blobs(labels, side, rng):
    centres = centres_of(labels)
    return blobs(centres + rng.normal(0, 0.05, centres.shape), side, 0.12)


BAD_MODELS = {
    "noise": lambda labels, side, rng: rng.dirichlet(np.ones(7), (side, side)).T,
    "smooth noise": smooth_noise,
    "stripes": lambda labels, side, rng: from_labels(np.mgrid[:side, :side][1] * 7 // side),
    "a fixed grid": fixed_grid,
    "blobs anywhere": lambda labels, side, rng: blobs(rng.uniform(0.2, 0.8, (7, 2)), side, 0.1),
    "blobs near objects": rough_blobs,
    "large blobs": lambda labels, side, rng: blobs(centres_of(labels), side, 0.2),
    "small blobs": lambda labels, side, rng: blobs(centres_of(labels), side, 0.04),
    "timid blobs": lambda labels, side, rng: blobs(0.1 + 0.8 * centres_of(labels), side, 0.1),
    "swollen": lambda labels, side, rng: on_grid(ndimage.maximum_filter(labels, 25), side),
    "empty masks": lambda labels, side, rng: np.zeros((3, side, side), bool),
    "foreground": lambda labels, side, rng: on_grid(labels.clip(0, 1), side),
    "with shadows": with_shadows,
    "sloppy": sloppy,
    "imperfect": imperfect,
}


@pytest.fixture(scope="module")
def scenes(built):
    return [row["mask_before"] for row in stored_rows(built, "train")[:64]]


def check(frames):
    checker = AlignmentCheck()
    for masks, labels in frames:
        checker.add(masks, labels)
    checker.require_aligned()


@pytest.mark.parametrize("side", [14, 16, 28, 128])
@pytest.mark.parametrize("cause", VIEWS)
@pytest.mark.slow
def test_imperfect_masks_of_another_geometry_are_refused(scenes, cause, side):
    rng = np.random.default_rng(0)
    with pytest.raises(ec.InputError, match=cause):
        check((imperfect(VIEWS[cause](labels), side, rng), labels) for labels in scenes)


@pytest.mark.parametrize("cause", ["centre crop of the frame with a margin", "a transposed frame"])
def test_masks_that_swallow_the_floor_are_told_too(scenes, cause):
    with pytest.raises(ec.InputError, match=cause):
        check((sloppy(VIEWS[cause](labels), 28, None), labels) for labels in scenes)


@pytest.mark.parametrize("cause", VIEWS)
def test_a_few_rows_suffice_for_sharp_masks(scenes, cause):
    with pytest.raises(ec.InputError, match=cause):
        check((on_grid(VIEWS[cause](labels), 128), labels) for labels in scenes[:3])


def test_flat_masks_that_only_seem_square_are_refused(scenes):
    wide = [labels[30:210] for labels in scenes]  # 18 x 32 patches are as many as 24 x 24
    with pytest.raises(ec.InputError, match="not square"):
        check((from_labels(labels[5::10, 5::10].reshape(24, 24)), labels) for labels in wide)


@pytest.mark.parametrize("side", [7, 28])
@pytest.mark.parametrize("name", BAD_MODELS)
@pytest.mark.slow
def test_a_bad_model_is_not_refused(scenes, name, side):
    rng = np.random.default_rng(side)
    frames = [(BAD_MODELS[name](labels, side, rng), labels) for labels in scenes]
    for rows in (1, 2, 2, 2, 3, 3, 4, 8, 64):
        check(frames[index] for index in rng.permutation(len(frames))[:rows])


@pytest.fixture(scope="module")
def cropping(tiny_original):
    """A perfect encoder, but for its centre crop."""
    outputs = {}
    for split in open_source(tiny_original).manifest.splits:
        for row, frame in itertools.product(stored_rows(tiny_original, split), ("before", "after")):
            vectors = one_hot(row[f"objects_{frame}"])
            masks = row[f"mask_{frame}"][:, 40:280] == np.arange(1, len(vectors) + 1)[:, None, None]
            outputs[row[f"image_{frame}"].tobytes()] = vectors, masks
    return lambda images: [outputs[image.tobytes()] for image in images]


@pytest.mark.slow
def test_encode_refuses_early_and_leaves_nothing_to_resume(cropping, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "SECONDS_PER_PART", 0)
    seen = set()

    def encoder(images):
        seen.update(image.tobytes() for image in images)
        return cropping(images)

    with pytest.raises(ec.InputError, match=r"centre crop.*Resize the whole image"):
        ec.encode(encoder, tiny, tmp_path / "mine", batch_size=2)
    assert len(seen) <= 16
    assert not (tmp_path / "mine").exists() and not (tmp_path / "mine.parts").exists()


def test_every_way_to_a_score_refuses(cropping, tiny_original, tmp_path):
    rows = perfect_submission_rows(tiny_original)
    scorer = ec.Scorer(tiny_original).fit(rows)
    for row, frame in itertools.product(rows, ("before", "after")):
        row[f"masks_{frame}"] = row[f"masks_{frame}"][:, :, 20:140]
    for attempt in (
        lambda: ec.run(cropping, tiny_original),
        lambda: scorer.score(cropping),
        lambda: scorer.score(rows),
        lambda: ec.score(ec.write_submission(tmp_path / "mine", rows), tiny_original),
    ):
        with pytest.raises(ec.InputError, match="centre crop"):
            attempt()


@pytest.mark.slow
def test_the_authors_protocol_scores_stored_masks_as_they_are(tiny_original, tmp_path):
    rows = perfect_submission_rows(tiny_original)
    for row in rows:
        for column in ("masks_before", "masks_after"):
            row[column] = row[column][:, :, 20:140]
    path = ec.write_submission(tmp_path / "cropped", rows)
    with pytest.raises(ec.InputError, match="centre crop"):
        ec.score(path, tiny_original)
    assert ec.score(path, tiny_original, protocol="authors").suites["atomic_id"]["miou"]["mean"] < 1
