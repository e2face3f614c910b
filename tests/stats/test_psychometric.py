"""The fit, on simulated observers whose thresholds are known. `-s` prints the rates."""

import math
import os

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from editclevr_hf.stats.psychometric import Trials, fit_threshold
from editclevr_hf.stats.threshold_difference import SeedTrials, threshold_difference

FAINTEST, STRONGEST = 1, 90
RUNS = int(os.environ.get("OBSERVER_RUNS", 20))


def logistic(midpoint, width, plateau=1.0):
    return lambda amounts: plateau * expit(np.log(amounts / midpoint) / width)


def weibull(scale, power):
    return lambda amounts: 1 - np.exp(-((amounts / scale) ** power))


def flat(skill):
    return lambda amounts: np.full(np.shape(amounts), skill)


def slow_to_finish(amounts):
    return np.exp(-((amounts / 5) ** -1.5))


def scenes(rng, pairs):
    amounts = np.exp(rng.uniform(math.log(FAINTEST), math.log(STRONGEST), pairs))
    return amounts, 1 / rng.integers(3, 7, pairs)


def answers(skill, amounts, chances, luck):
    return Trials.of(amounts, chances, luck < chances + (1 - chances) * skill(amounts))


def observe(skill, pairs, seed):
    rng = np.random.default_rng([seed, pairs])
    return answers(skill, *scenes(rng, pairs), rng.random(pairs))


OBSERVERS = {
    "medium": (logistic(8, 0.4), 300),
    "steep": (logistic(4, 0.12), 300),
    "shallow": (logistic(12, 0.9), 300),
    "levels off at 0.75": (logistic(5, 0.4, 0.75), 300),
    "Weibull": (weibull(10, 1.5), 300),
    "Fréchet": (slow_to_finish, 300),
    "few pairs": (logistic(8, 0.4), 60),
    "many pairs": (logistic(8, 0.4, 0.9), 1000),
}


@pytest.mark.slow
def test_thresholds_are_unbiased_and_their_intervals_cover():
    coverages = []
    for number, (name, (skill, pairs)) in enumerate(OBSERVERS.items()):
        true = brentq(lambda amount, skill=skill: skill(amount) - 0.5, FAINTEST, STRONGEST)
        fits = [fit_threshold(observe(skill, pairs, 1000 * number + run)) for run in range(RUNS)]
        errors = np.log([fit.amount / true for fit in fits if fit.is_reached])
        coverages.append(np.mean([fit.low <= true <= fit.high for fit in fits]))
        print(
            f"{name}, {pairs} pairs: found in {len(errors)}, bias {math.expm1(errors.mean()):+.0%},"
            f" spread {errors.std():.0%}, covered {coverages[-1]:.0%}"
        )
        assert len(errors) >= 0.9 * RUNS
        assert abs(errors.mean()) < 0.07 + 2 * errors.std() / math.sqrt(RUNS)
        assert coverages[-1] >= 0.8
    print(f"in all, covered {np.mean(coverages):.1%}")
    assert 0.9 <= np.mean(coverages) <= 0.98


@pytest.mark.slow
def test_a_model_that_never_gets_halfway_hardly_ever_has_a_threshold():
    guessers = [observe(flat(0), pairs, run) for pairs in (4, 10, 30, 100) for run in range(RUNS)]
    low_plateaus = [observe(logistic(3, 0.3, 0.4), 300, run) for run in range(RUNS)]
    lucky = [
        sum(fit_threshold(trials).is_reached for trials in runs)
        for runs in (guessers, low_plateaus)
    ]
    print(
        f"thresholds: {lucky[0]} of {4 * RUNS} guessers, {lucky[1]} of {RUNS} at a plateau of 0.4"
    )
    assert lucky[0] <= 0.01 * len(guessers) and lucky[1] <= 0.04 * len(low_plateaus)


def test_nothing_is_extrapolated():
    too_blunt = fit_threshold(observe(logistic(250, 0.6), 500, 0))
    assert too_blunt.amount == too_blunt.high == math.inf
    assert 30 < too_blunt.low <= too_blunt.strongest
    for skill in (flat(1), flat(0.8), logistic(0.3, 0.5)):
        keen = fit_threshold(observe(skill, 500, 0))
        assert keen.is_below_range and not keen.is_measured
        assert keen.low == 0 < keen.amount == keen.faintest <= keen.high < 2


def test_the_order_of_the_pairs_changes_nothing():
    trials = observe(logistic(8, 0.4), 100, 0)
    backwards = Trials(trials.amounts[::-1], trials.chances[::-1], trials.scores[::-1])
    assert fit_threshold(trials) == fit_threshold(backwards)


def test_a_sharp_step_is_found():
    step = fit_threshold(observe(lambda amounts: np.where(amounts > 6, 1, -1), 400, 0))
    assert step.low < 6 < step.high < 1.3 * step.low


def test_a_single_amount_gives_only_a_bound():
    def fit(scores):
        return fit_threshold(Trials.of([5] * len(scores), [0.25] * len(scores), scores))

    assert (fit([1] * 30).amount, fit([1] * 30).high) == (5, 5)
    assert (fit([0] * 30).low, fit([0] * 30).amount) == (5, math.inf)
    assert (fit([1]).low, fit([1]).amount) == (0, math.inf)


def difference(first_skills, second_skills, seed, shared_luck=0.7, pairs=300):
    """Compare models that have the same luck on a share of the pairs."""
    rng = np.random.default_rng(seed)
    amounts, chances = scenes(rng, pairs)
    common, is_shared = rng.random(pairs), rng.random(pairs) < shared_luck

    def seed_of(skill):
        luck = np.where(is_shared, common, rng.random(pairs))
        return SeedTrials(answers(skill, amounts, chances, luck), np.arange(pairs))

    firsts, seconds = list(map(seed_of, first_skills)), list(map(seed_of, second_skills))
    return threshold_difference(firsts, seconds, pairs)


@pytest.mark.slow
def test_a_paired_interval_covers_the_true_difference():
    found = [difference([logistic(8, 0.4)], [logistic(10, 0.4)], run) for run in range(RUNS)]
    covered = np.mean([gap["ci_low"] <= 2 <= gap["ci_high"] for gap in found])
    print(f"differences: covered {covered:.0%}")
    assert covered >= 0.88
    assert np.mean([gap["mean"] for gap in found]) == pytest.approx(2, abs=0.6)


def test_shared_luck_narrows_a_difference_and_seeds_that_vary_widen_it():
    def width(firsts, shared_luck):
        found = difference(firsts, [logistic(8, 0.4)], 0, shared_luck)
        return found["ci_high"] - found["ci_low"]

    alike, varied = [logistic(8, 0.4)] * 3, [logistic(amount, 0.4) for amount in (3, 8, 13)]
    assert width(alike[:1], 0.95) < 0.6 * width(alike[:1], 0)
    assert width(varied, 0.7) > 3 * width(alike, 0.7)


def test_a_missing_threshold_only_bounds_a_difference():
    found = difference([logistic(8, 0.4)], [flat(0)], 0)
    assert math.isnan(found["mean"]) and 0 < found["ci_low"] < found["ci_high"] == math.inf
