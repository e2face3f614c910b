"""`contrast`: Winoground's scores on pairs with captions, for a function."""

import itertools

import numpy as np
import pytest
from datasets import load_dataset
from support import editclevr

import editclevr_hf as ec
from editclevr_hf.tasks.contrast.metrics import CHANCE_LEVELS, winoground_scores

SCORES = ("text_score", "image_score", "group_score")


@pytest.fixture(scope="module")
def pairs(tiny_original):
    return load_dataset(str(tiny_original), "atomic_id", split="test")


@pytest.fixture(scope="module")
def knows_the_captions(pairs):
    """A model that is right about every pair, by the captions of `with_text`."""
    true = {
        (row[f"image_{frame}"].tobytes(), row[f"caption_{frame}"])
        for row in ec.with_text(pairs)
        for frame in ("before", "after")
    }
    return lambda images, texts: [[(i.tobytes(), t) in true for t in texts] for i in images]


def figures(model, data):
    suite = ec.contrast(model, data).suites["atomic_id"]
    return [suite[name]["mean"] for name in SCORES]


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[4, 1], [2, 3]], [1, 1, 1]),
        ([[2, 1], [3, 4]], [1, 0, 0]),  # the after frame scores higher with either caption
        ([[2, 3], [1, 4]], [0, 1, 0]),  # the after caption scores higher with either frame
        ([[1, 4], [3, 2]], [0, 0, 0]),
        ([[2, 2], [1, 3]], [0, 1, 0]),
    ],
)
def test_the_scores_are_winogrounds(matrix, expected):
    scores = winoground_scores(matrix)
    assert [scores[name] for name in SCORES] == expected


def test_the_chance_levels_are_the_means_over_every_order():
    orders = [winoground_scores([o[:2], o[2:]]) for o in itertools.permutations(range(4))]
    means = {name: np.mean([scores[name] for scores in orders]) for name in SCORES}
    assert means == pytest.approx(CHANCE_LEVELS)


def test_a_model_that_knows_the_captions_is_perfect(pairs, knows_the_captions):
    assert figures(knows_the_captions, pairs) == [1, 1, 1]
    assert figures(lambda *both: np.logical_not(knows_the_captions(*both)), pairs) == [0, 0, 0]


def test_a_model_that_ignores_the_image_or_the_text_earns_nothing(pairs):
    def brightness(images, texts):
        return [[np.mean(image)] * len(texts) for image in images]

    assert figures("blind", pairs) == figures(brightness, pairs) == [0, 0, 0]
    printed = str(ec.contrast(brightness, pairs))
    assert "100% of a suite's pairs have tied scores" in printed and "Chance is 0.167" in printed


def test_the_order_of_the_captions_gives_nothing_away(tiny_original):
    result = ec.contrast(lambda images, texts: np.eye(2), tiny_original)
    assert 0.2 < np.mean(result["columns"]["group_score"]) < 0.8


def test_pairs_without_an_edit_are_left_out(tiny_original):
    result = ec.contrast("chance", tiny_original)
    assert "atomic_id" in result.suites and "no_edit" not in result.suites
    assert "no caption tells their frames apart: 4 of test_noop." in str(result)
    with pytest.raises(ec.InputError, match="no test pair with captions"):
        ec.contrast("chance", tiny_original, limits={"editclevr": 0, "test_noop": 2})


@pytest.mark.parametrize(
    ("scores", "message"),
    [([0.1, 0.2], r"\(2, 2\), not \(2,\)"), (np.full((2, 2), np.nan), "NaN"), (None, "numbers")],
)
def test_scores_that_cannot_be_used_are_refused(scores, message, pairs):
    with pytest.raises(ec.InputError, match=message):
        ec.contrast(lambda images, texts: scores, pairs)


def test_what_is_no_model_is_refused(pairs):
    with pytest.raises(ec.InputError, match="model is a function"):
        ec.contrast(("a model", "its processor"), pairs)


@pytest.mark.slow
def test_the_command_saves_a_result_whose_report_shows_the_captions(tiny_original, tmp_path):
    path = tmp_path / "chance.json"
    assert editclevr("contrast", "chance", "--data", tiny_original, "-o", path) == 0
    assert ec.Result.load(path) == ec.contrast("chance", tiny_original)
    _, page = ec.report(path, tmp_path / "report", data=tiny_original)
    assert "The before caption" in page.read_text("utf-8")
