"""With no options, a figure is the model's and not the harness's."""

import numpy as np
import pytest
import torch
from scipy import ndimage
from support import FRAMES, one_hot, stored_rows

import editclevr_hf as ec

LIMITS = {"editclevr": 0, "train": 160, "test_id": 48, "test_hard": 32, "test_cogent": 32}


def with_floor(labels, count):
    return labels == np.array([*range(1, count + 1), 0])[:, None, None]


def without_floor(labels, count):
    return with_floor(labels, count)[:-1]


def swallowing_the_floor(labels, count):
    nearest = ndimage.distance_transform_edt(
        labels == 0, return_distances=False, return_indices=True
    )
    return without_floor(labels[tuple(nearest)], count)


@pytest.fixture(scope="module")
def rows(built):
    splits = [split for split in LIMITS if LIMITS[split]]
    return [row for split in splits for row in stored_rows(built, split)]


def perfect_model(rows, draw_masks, grid):
    """Its vectors are the true labels, and its masks are averaged onto a grid."""
    for row in rows:
        prediction = {"pair_id": row["pair_id"]}
        for frame in FRAMES[:1] if row["pair_id"].startswith("train") else FRAMES:
            masks = torch.tensor(draw_masks(row[f"mask_{frame}"], row["num_objects"])).float()
            vectors = np.ones((len(masks), 15))
            vectors[: row["num_objects"]] = one_hot(row[f"objects_{frame}"])
            prediction[f"vectors_{frame}"] = vectors
            prediction[f"masks_{frame}"] = torch.nn.functional.adaptive_avg_pool2d(masks, grid)
        yield prediction


def score(data, predictions, **options):
    predictions = list(predictions)
    return ec.Scorer(data, limits=LIMITS, **options).fit(predictions).score(predictions)


@pytest.mark.parametrize("draw_masks", [with_floor, without_floor, swallowing_the_floor])
@pytest.mark.parametrize("grid", [14, 16, 28])
@pytest.mark.slow
def test_a_perfect_model_scores_at_least_98_per_cent_on_any_grid(built, rows, draw_masks, grid):
    result = score(built, perfect_model(rows, draw_masks, grid))
    assert result["matching"] == "iou"
    assert np.mean(result["columns"]["sgia_all"]) >= 0.98


def test_the_papers_rule_gives_small_objects_to_the_floors_slot(built, rows):
    result = score(built, perfect_model(rows, with_floor, 14), matching="strict")
    assert result.suites["atomic_id"]["sgia_all"]["mean"] < 0.3


@pytest.mark.parametrize(
    ("options", "matching", "c"),
    [
        ({}, "iou", 10_000 / 20),
        ({"matching": "strict", "probe_c": 1}, "strict", 1),
        ({"protocol": "authors"}, "strict", 1),
        ({"protocol": "authors", "matching": "soft", "probe_c": "auto"}, "soft", 10_000 / 20),
    ],
)
def test_each_protocol_has_its_own_matching_and_c(tiny_original, options, matching, c):
    result = ec.run(ec.baseline("ground-truth"), tiny_original, **options)
    assert (result["matching"], result["probe_c_used"]) == (matching, c)


def test_the_authors_scorer_has_no_iou_matching(tiny_original):
    with pytest.raises(ec.InputError, match="no iou matching"):
        ec.Scorer(tiny_original, protocol="authors", matching="iou")
