"""How often a comparison of seeds finds a difference, in a simulation. `-s` prints the rates."""

import numpy as np
import pytest
from scipy.special import expit

from editclevr_hf.results.compare import paired_differences
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.stats import intervals

PAIRS = 200
IDS = [str(number) for number in range(PAIRS)]


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 400)


def simulated_model(rng, ease, seeds, seed_spread):
    """Each pair has an ease, which each model and each of its seeds shift, all in log-odds."""
    odds = ease + rng.normal(0, 1, PAIRS) + rng.normal(0, seed_spread, (seeds, 1))
    suites = []
    for scores in rng.random((seeds, PAIRS)) < expit(odds):
        columns = {"pair_id": IDS, "suite": ["test"] * PAIRS, "sgia_all": scores.tolist()}
        suites.append(ScoredSuite({"task": "objects", "columns": columns}, "test"))
    return suites


def share_found(seeds, seed_spread, lead, trials):
    rng, found = np.random.default_rng(0), 0
    for _ in range(trials):
        ease = rng.normal(0, 1.5, PAIRS)
        first = simulated_model(rng, ease, seeds, seed_spread)
        second = simulated_model(rng, ease + lead, seeds, seed_spread)
        difference = paired_differences(first, second, ["sgia_all"])["sgia_all"]
        found += difference["ci_low"] > 0 or difference["ci_high"] < 0
    return found / trials


@pytest.mark.parametrize("seed_spread", [0, 0.5])
@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.slow
def test_equal_models_seldom_differ_and_a_real_lead_is_found(seeds, seed_spread):
    false_alarms = share_found(seeds, seed_spread, lead=0, trials=1000)
    power = share_found(seeds, seed_spread, lead=1.5, trials=200)
    print(f"\n{seeds} seeds, spread {seed_spread}: {false_alarms=:.1%}, {power=:.0%}")
    assert 0.025 <= false_alarms <= 0.085
    assert power >= ({2: 0.2, 3: 0.5, 5: 0.85}[seeds] if seed_spread else 0.8)
