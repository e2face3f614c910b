"""Every control, through every metric and suite: a figure that one of them wins never ranks."""

import json

import numpy as np
import pytest

import editclevr_hf as ec
from editclevr_hf.results.registry import metrics_of
from editclevr_hf.results.scored_suite import ScoredSuite

# On fewer pairs than this, a guess is often right every time.
LEAST_PAIRS = 4


def fills_the_frame(images):
    return [(np.ones((8, 4)), np.ones((8, 4, 4), bool)) for _ in images]


def proposes_nothing(images):
    return [(np.ones((0, 4)), np.ones((0, 4, 4), bool)) for _ in images]


def always_says_moved(images, prompt):
    change = {"object": {"shape": "cube"}, "attribute": "position", "new_value": "moved"}
    return json.dumps({"changes": [change]})


@pytest.fixture(scope="module")
def controls(plus_and_tex):
    results = [ec.run(ec.baseline(name), plus_and_tex) for name in ("constant", "random")]
    results.append(ec.run(fills_the_frame, plus_and_tex))
    scorer = ec.Scorer(plus_and_tex).fit(fills_the_frame)  # no probe can be fitted on no proposals
    results.append(scorer.score(proposes_nothing))
    return results + [
        ec.ask(name, plus_and_tex) for name in ("no-change", "chance", always_says_moved)
    ]


@pytest.mark.slow
def test_no_control_has_the_best_value_of_a_figure_that_ranks(controls, challenge):
    won, seen, metrics = [], set(), metrics_of(controls)
    on_the_challenge = [ec.run(fills_the_frame, challenge), ec.ask(always_says_moved, challenge)]
    for result in controls + on_the_challenge:
        for suite, figures in result.suites.items():
            for name, estimate in figures.items():
                seen.add(name)
                least, greatest = metrics[name].bounds
                best = least if metrics[name].better == "lower" else greatest
                is_best = estimate["mean"] == pytest.approx(best) and estimate["n"] >= LEAST_PAIRS
                if is_best and ScoredSuite(result, suite).ranks(name):
                    won.append((result["model"], suite, name))
    assert won == []
    assert seen == set(metrics)


@pytest.mark.slow
def test_delta_sgia_ranks_only_where_every_edit_has_a_new_value(controls):
    constant = controls[0]
    scored = [suite for suite, figures in constant.suites.items() if "delta_sgia" in figures]
    unranked = [suite for suite in scored if not ScoredSuite(constant, suite).ranks("delta_sgia")]
    assert unranked == ["move", "add_remove", "viewpoint"]
    assert "rank nothing: ΔSGIA on move, add_remove, viewpoint." in str(constant)


def test_a_perfect_delta_sgia_is_bold_on_swaps_and_not_on_moves(request):
    stored = request.config.rootpath / "baselines/results/further"
    pixels = ec.Result.load(stored / "pixels-editclevr_plus.json")
    perfect = ec.Result(json.loads(pixels.to_json()) | {"model": "perfect"})
    perfect["columns"]["delta_sgia"] = [1.0] * len(perfect["columns"]["delta_sgia"])
    for suite in ("move", "swap"):
        perfect["suites"][suite]["delta_sgia"]["mean"] = 1.0
    text = ec.table([pixels, perfect], "markdown", suites=["move", "swap"], metrics="delta_sgia")
    assert "| perfect | 1.000 | **1.000** |" in text
