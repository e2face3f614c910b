"""The difference between two models' thresholds on the same pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.stats.intervals import Z_95, Estimate, Table, Totals, with_seed_spread
from editclevr_hf.stats.metric import Metric
from editclevr_hf.stats.psychometric import Threshold, Trials, fit_threshold, influences

THRESHOLD = Metric(
    "threshold",
    "threshold",
    "A threshold is the amount at which a model is halfway from chance to perfect at telling which "
    "object changed. Lower is better.",
    better="lower",
    proportion=False,
    bounds=(0.0, math.inf),
)


@dataclass(frozen=True)
class SeedTrials:
    """One seed's trials, and the place of each among the pairs that the two models share."""

    trials: Trials
    places: NDArray[np.int64]


def threshold_difference(
    firsts: Sequence[SeedTrials], seconds: Sequence[SeedTrials], pairs: int
) -> Estimate:
    """Estimate the second model's threshold less the first's, each as its mean over its seeds.

    If one of the thresholds is only a bound, the mean is NaN, and the interval holds every
    difference that the models' own intervals allow. Its ends may then be infinite.
    """
    old = [fit_threshold(seed.trials) for seed in firsts]
    new = [fit_threshold(seed.trials) for seed in seconds]
    if not all(threshold.is_measured for threshold in (*old, *new)):
        low = min(seed.low for seed in new) - max(seed.high for seed in old)
        high = max(seed.high for seed in new) - min(seed.low for seed in old)
        return Estimate(mean=math.nan, ci_low=low, ci_high=high, n=pairs)

    old_pulls, old_totals = _by_pair(firsts, old, pairs)
    new_pulls, new_totals = _by_pair(seconds, new, pairs)
    mean = fmean(seed.amount for seed in new) - fmean(seed.amount for seed in old)
    # Luck that both models have on the same pair cancels here.
    margin = Z_95 * float(np.linalg.norm(new_pulls - old_pulls))
    difference = Estimate(mean=mean, ci_low=mean - margin, ci_high=mean + margin, n=pairs)
    return with_seed_spread(difference, old_totals, new_totals)


def _by_pair(
    seeds: Sequence[SeedTrials], thresholds: Sequence[Threshold], pairs: int
) -> tuple[Table, list[Totals]]:
    """Return each pair's pull on the seeds' mean threshold, and each seed's pseudo-values.

    As in a jackknife, those are scores of single pairs whose mean is the seed's threshold.
    """
    mean_pulls, totals = np.zeros(pairs), []
    for seed, threshold in zip(seeds, thresholds, strict=True):
        pulls = influences(seed.trials, threshold)
        mean_pulls[seed.places] += pulls / len(seeds)
        pseudo_values = np.full(pairs, np.nan)
        pseudo_values[seed.places] = threshold.amount + len(pulls) * pulls
        totals.append(Totals.of_scores(THRESHOLD, pseudo_values))
    return mean_pulls, totals
