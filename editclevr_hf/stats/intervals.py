"""Seeded 95% percentile bootstrap intervals over rows, and Wilson's where those have no width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from editclevr_hf.stats.metric import Metric

RESAMPLES = 10_000
_DRAWS_PER_STEP = 2**17  # fits the processor's cache
Z_95 = 1.959963984540054


class Estimate(TypedDict):
    mean: float
    ci_low: float
    ci_high: float
    n: int


Table = NDArray[np.float64]


@dataclass(frozen=True)
class Totals:
    """A metric's scores, totalled for each independent row, such as a pair or an image."""

    metric: Metric
    sums: NDArray[Any]
    counts: NDArray[Any]  # of the observations in each row; 0 where the metric does not apply

    @classmethod
    def of_scores(cls, metric: Metric, scores: Table) -> Self:
        """Take each score as a row of its own. NaN stands where the metric does not apply."""
        return cls(metric, np.nan_to_num(scores), ~np.isnan(scores))


def resampled_means(sums: Table, counts: Table, seed: int = 0) -> Table:
    """Resample the rows of two [rows, metrics] tables, and return [RESAMPLES, metrics] means."""
    rows = len(sums)
    rng = np.random.default_rng(seed)
    both = np.hstack([sums, counts]).astype(np.float64)
    step = max(1, _DRAWS_PER_STEP // rows)
    totals = []
    for start in range(0, RESAMPLES, step):
        size = min(step, RESAMPLES - start)
        # The offsets give each resample a range of its own, so that one call counts them all.
        drawn = rng.integers(rows, size=(size, rows)) + rows * np.arange(size)[:, None]
        times_drawn = np.bincount(drawn.ravel(), minlength=size * rows).reshape(size, rows)
        totals.append(times_drawn @ both)
    drawn_sums, drawn_counts = np.hsplit(np.concatenate(totals), 2)
    return np.asarray(drawn_sums / np.where(drawn_counts > 0, drawn_counts, np.nan))


def wilson(share: float, rows: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share of successes."""
    centre = (share + Z_95**2 / (2 * rows)) / (1 + Z_95**2 / rows)
    half = Z_95 * math.sqrt(share * (1 - share) * rows + Z_95**2 / 4) / (rows + Z_95**2)
    return 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half


@dataclass(frozen=True)
class Resampled:
    """A metric's mean over `count` observations in `rows` independent rows, and its resamples."""

    metric: Metric
    mean: float
    draws: Table
    rows: int
    count: int

    @property
    def is_degenerate(self) -> bool:
        """Whether resampling shows no uncertainty although there is some."""
        agree = np.nanmax(self.draws) - np.nanmin(self.draws) < 1e-12
        return self.rows == 1 or (self.metric.proportion and bool(agree))

    def estimate(self) -> Estimate:
        """Return the mean with its interval."""
        if not self.is_degenerate:
            return _estimate(self.mean, *percentile_interval(self.draws), self.count)
        if self.metric.proportion:
            return _estimate(self.mean, *wilson(self.mean, self.rows), self.count)
        return _estimate(self.mean, *self.metric.bounds, self.count)

    def gap_to(self, second: "Resampled") -> Estimate:
        """Estimate the second mean less this one, for independent rows. `n` counts both."""
        gap, count = second.mean - self.mean, self.count + second.count
        if not (self.is_degenerate or second.is_degenerate):
            return _estimate(gap, *percentile_interval(second.draws - self.draws), count)
        old, new = self.estimate(), second.estimate()  # combined as in Newcombe (1998)
        below = math.hypot(new["mean"] - new["ci_low"], old["ci_high"] - old["mean"])
        above = math.hypot(new["ci_high"] - new["mean"], old["mean"] - old["ci_low"])
        return _estimate(gap, gap - below, gap + above, count)

    def estimate_difference(self) -> Estimate:
        """Estimate the mean of rows that are differences between two models on the same pairs."""
        if not self.is_degenerate:
            return self.estimate()
        least, greatest = self.metric.bounds
        widest = greatest - least
        # As many pairs as Wilson's interval allows might have gone wholly the other way.
        unseen = wilson(0, self.rows)[1] if self.metric.proportion else 1
        low = self.mean + unseen * (-widest - self.mean)
        high = self.mean + unseen * (widest - self.mean)
        return _estimate(self.mean, low, high, self.count)


def with_seed_spread(difference: Estimate, *sides: Sequence[Totals]) -> Estimate:
    """Widen the interval of a difference by Welch's interval for the spread between seeds.

    Each of `sides` has one model's totals on the same rows, for each of its seeds. A single seed
    shows no spread.

    Seeds also differ by their luck on single rows. The bootstrap over rows has counted that, so it
    is taken out here. Counted twice, it would make a test at 5% one at under 1%.
    """
    variances, freedoms, counted = [], [], 0.0
    for side in sides:
        seeds = [seed for seed in side if seed.counts.any()]
        if len(seeds) < 2:
            continue
        sums = np.array([seed.sums for seed in seeds])  # [seeds, rows]
        counts = np.array([seed.counts for seed in seeds])
        observations = counts.sum(axis=1, keepdims=True)
        means = sums.sum(axis=1, keepdims=True) / observations
        deviations = (sums - means * counts) / observations  # each row's pull on its seed's mean
        variances.append(means.var(ddof=1) / len(seeds))
        freedoms.append(len(seeds) - 1)
        counted += deviations.var(axis=0, ddof=1).sum() / len(seeds)
    spread = sum(variances)
    if spread <= counted:
        return difference
    freedom = spread**2 / (np.square(variances) / freedoms).sum()
    margin = stdtrit(freedom, 0.975) * math.sqrt(spread - counted)
    mean = difference["mean"]
    low = mean - math.hypot(mean - difference["ci_low"], margin)
    high = mean + math.hypot(difference["ci_high"] - mean, margin)
    least, greatest = sides[0][0].metric.bounds
    widest = greatest - least
    return _estimate(mean, max(low, -widest), min(high, widest), difference["n"])


def percentile_interval(draws: Table) -> tuple[float, float]:
    """Return the ends of the middle 95% of the draws."""
    low, high = np.nanpercentile(draws, (2.5, 97.5)).tolist()
    return low, high


def _estimate(mean: float, low: float, high: float, count: int) -> Estimate:
    return {"mean": float(mean), "ci_low": float(low), "ci_high": float(high), "n": int(count)}


def resample(columns: Sequence[Totals], seed: int = 0) -> list[Resampled]:
    """Resample the means of several columns of the same rows. Each needs an observation."""
    if not columns:
        return []
    sums = np.column_stack([column.sums for column in columns])
    counts = np.column_stack([column.counts for column in columns])
    draws = resampled_means(sums, counts, seed)
    means = []
    for index, column in enumerate(columns):
        observed = column.counts > 0
        count = int(column.counts.sum())
        mean = column.sums[observed].sum() / count
        means.append(Resampled(column.metric, mean, draws[:, index], int(observed.sum()), count))
    return means


def interval_entries(name: str, estimate: Estimate) -> dict[str, float]:
    """Name the ends of an interval as an evaluate module reports them."""
    return {f"{name}_ci_low": estimate["ci_low"], f"{name}_ci_high": estimate["ci_high"]}
