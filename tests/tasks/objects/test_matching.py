import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from editclevr_hf.tasks.objects.masks import regions_of, stretch, winners_of
from editclevr_hf.tasks.objects.matching import match_frame

LABELS = np.array([[1, 1, 2, 2, 0, 0]], np.uint8)
seeds = st.integers(0, 10**6)


def match(masks, **options):
    planes = np.array(masks, bool)[:, None]
    return match_frame(np.eye(len(planes), dtype=np.float32), planes, LABELS, 2, **options)


def test_strict_matching_is_one_to_one_and_the_authors_is_not():
    masks = [[1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1]]
    assert match(masks, matching="strict").assigned.sum() == 1
    assert match(masks, matching="strict", authors=True).mask.tolist() == [0, 0]


def test_iou_settles_a_tie_in_overlap():
    found = match([[1, 1, 1, 1, 1, 1], [1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 1, 0]], matching="strict")
    assert found.mask.tolist() == [1, 2] and found.iou == pytest.approx([1, 2 / 3])


def test_soft_matching_mixes_by_iou():
    found = match([[1, 1, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0]], matching="soft")
    assert found.vectors == pytest.approx(np.array([[0.75, 0.25], [0, 1]]))
    assert found.overlap.tolist() == [1, 0.5]


def test_a_pixel_that_no_soft_mask_covers_belongs_to_none():
    masks = np.array([[[0.9, 0.9, 0, 0, 0, 0]], [[0, 0, 0, 0, 0.5, 0.5]]], np.float32)
    assert match_frame(np.eye(2), masks, LABELS, 2).mask.tolist() == [0, -1]


@given(seeds)
def test_soft_masks_match_as_torch_and_brute_force_would(seed):
    rng = np.random.default_rng(seed)
    masks, labels = (
        rng.random((4, 5, 7), np.float32),
        rng.integers(4, size=(12, 16), dtype=np.uint8),
    )
    masks /= masks.sum(axis=0)
    stretched = torch.nn.functional.interpolate(
        torch.tensor(masks)[None], (12, 16), mode="bilinear"
    )
    assert stretch(masks, (12, 16)) == pytest.approx(stretched[0].flatten(1).numpy(), abs=1e-5)
    slots = stretched[0].argmax(0).numpy()
    overlap = np.array([[(slots[labels == i] == k).mean() for k in range(4)] for i in (1, 2, 3)])
    best = max(overlap[range(3), chosen].sum() for chosen in itertools.permutations(range(4), 3))
    found = match_frame(np.eye(4), masks, labels, 3, matching="strict")
    assert found.overlap.sum() == pytest.approx(best)
    assert found.fg_ari == pytest.approx(adjusted_rand_score(labels[labels > 0], slots[labels > 0]))
    assert found.ari == pytest.approx(adjusted_rand_score(labels.ravel(), slots.ravel()))

    values, objects = stretched[0].numpy(), [labels == i for i in (1, 2, 3)]
    iou = np.array([[v[o].sum() / (o.sum() + v[~o].sum()) for v in values] for o in objects])
    best = max(itertools.permutations(range(4), 3), key=lambda chosen: iou[range(3), chosen].sum())
    assert match_frame(np.eye(4), masks, labels, 3).mask.tolist() == list(best)


@given(seeds)
def test_the_ari_gives_a_pixel_to_its_smallest_proposal_or_to_none(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=(12, 16), dtype=np.uint8)
    masks = rng.random((5, 12, 16)) < rng.random((5, 1, 1))
    clusters = np.zeros(labels.shape, int)
    for index in sorted(range(5), key=lambda index: -masks[index].sum()):
        clusters[masks[index]] = index + 1
    found = match_frame(np.eye(5), masks, labels, 3)
    assert found.ari == pytest.approx(adjusted_rand_score(labels.ravel(), clusters.ravel()))


def test_the_ari_sees_a_split_background_and_the_foreground_ari_does_not():
    labels = np.array([[1, 1, 2, 2, 0, 0, 0, 0]], np.uint8)
    exact = match_frame(np.eye(2), np.stack([labels == 1, labels == 2]), labels, 2)
    assert exact.ari == exact.fg_ari == 1
    slots = np.array([[0, 0, 1, 1, 0, 0, 1, 1]])
    leaking = match_frame(np.eye(2), np.float32([slots == 0, slots == 1]), labels, 2)
    assert leaking.fg_ari == 1
    assert leaking.ari == pytest.approx(adjusted_rand_score(labels.ravel(), slots.ravel()))


@pytest.mark.parametrize("matching", ["iou", "strict", "soft"])
def test_independent_sigmoids_have_the_pixels_where_they_pass_a_half(matching):
    # Were each pixel given to its largest mask, the first would get the floor, and the last none.
    masks = [[0.9, 0.9, 0.1, 0.1, 0.2, 0.2], [0.1, 0.1, 0.9, 0.9, 0.1, 0.1], [0.7] * 4 + [0.1] * 2]
    masks = np.array(masks, np.float32)[:, None]
    found = match_frame(np.eye(3), masks, LABELS, 2, matching=matching)
    assert found.mask.tolist() == [0, 1] and found.iou.tolist() == [1, 1] and found.mbo == 1
    assert regions_of(masks, LABELS.shape).sum(axis=1).tolist() == [2, 2, 4]


def test_attention_that_sums_to_one_over_the_image_is_read_by_its_largest_mask():
    masks = np.array([[4, 4, 1, 1, 0, 0], [1, 1, 4, 4, 0, 0]], np.float32)[:, None] / 10
    assert match_frame(np.eye(2), masks, LABELS, 2).iou.tolist() == [1, 1]


def test_a_slot_that_is_only_padding_is_given_no_object():
    masks = np.array([[0.999] * 6, [0.001] * 6], np.float32)[:, None]
    found = match_frame(np.array([[1.0], [0.0]]), masks, LABELS, 2)
    assert sorted(found.mask) == [-1, 0]


@given(seeds)
def test_each_pixel_goes_to_the_first_largest_of_the_stretched_masks(seed):
    rng = np.random.default_rng(seed)
    # Eighths blend without rounding at these sizes, so ties and bare pixels are exact.
    size = rng.integers(1, 40), *rng.choice([2, 8, 16, 32], 2)
    masks = (rng.integers(-20, 9, size).clip(0) / 8).astype(np.float32)
    values = stretch(masks, (16, 16)).reshape(-1, 16, 16)
    first = values.argmax(axis=0) + 1
    assert (winners_of(masks, (16, 16), authors=True) == first).all()
    assert (winners_of(masks, (16, 16)) == first * values.any(axis=0)).all()
