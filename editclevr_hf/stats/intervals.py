"""Seeded 95% percentile bootstrap intervals over rows, and Wilson's where those have no width."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import variance
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from editclevr_hf.stats.catalog import METRICS

RESAMPLES = 10_000
_DRAWS_PER_STEP = 2**17  # fits the processor's cache
_Z = 1.959963984540054


class Estimate(TypedDict):
    mean: float
    ci_low: float
    ci_high: float
    n: int


Table = NDArray[np.float64]  # [rows, metrics], NaN where a metric does not apply


def table_of(rows: Sequence[Mapping[str, float]], metrics: Sequence[str]) -> Table:
    values = [[row.get(metric, np.nan) for metric in metrics] for row in rows]
    return np.array(values, np.float64).reshape(len(rows), len(metrics))


def resampled_means(sums: Table, counts: Table, seed: int = 0) -> Table:
    """Return [RESAMPLES, metrics] ratios of totals. A row may stand for several observations."""
    rows, rng = len(sums), np.random.default_rng(seed)
    both, step = np.hstack([sums, counts]), max(1, _DRAWS_PER_STEP // rows)
    totals = []
    for start in range(0, RESAMPLES, step):
        size = min(step, RESAMPLES - start)
        drawn = rng.integers(rows, size=(size, rows)) + rows * np.arange(size)[:, None]
        totals.append(np.bincount(drawn.ravel(), minlength=size * rows).reshape(size, rows) @ both)
    top, bottom = np.hsplit(np.concatenate(totals), 2)
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def wilson(share: float, rows: int) -> tuple[float, float]:
    centre = (share + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    half = _Z * math.sqrt(share * (1 - share) * rows + _Z**2 / 4) / (rows + _Z**2)
    return 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half


@dataclass(frozen=True)
class Resampled:
    """A metric's mean over `count` observations in `rows` independent rows, and its resamples."""

    metric: str
    mean: float
    draws: Table
    rows: int
    count: int

    @property
    def is_degenerate(self) -> bool:
        """Whether resampling shows no uncertainty although there is some."""
        agree = np.nanmax(self.draws) - np.nanmin(self.draws) < 1e-12
        return self.rows == 1 or (METRICS[self.metric].proportion and bool(agree))

    def estimate(self) -> Estimate:
        if not self.is_degenerate:
            return _estimate(self.mean, *_percentiles(self.draws), self.count)
        if METRICS[self.metric].proportion:
            return _estimate(self.mean, *wilson(self.mean, self.rows), self.count)
        return _estimate(self.mean, *METRICS[self.metric].bounds, self.count)

    def gap_to(self, second: "Resampled") -> Estimate:
        """Estimate the second mean less this one, for independent rows. `n` counts both."""
        gap, count = second.mean - self.mean, self.count + second.count
        if not (self.is_degenerate or second.is_degenerate):
            return _estimate(gap, *_percentiles(second.draws - self.draws), count)
        old, new = self.estimate(), second.estimate()  # combined as in Newcombe (1998)
        below = math.hypot(new["mean"] - new["ci_low"], old["ci_high"] - old["mean"])
        above = math.hypot(new["ci_high"] - new["mean"], old["mean"] - old["ci_low"])
        return _estimate(gap, gap - below, gap + above, count)

    def estimate_difference(self) -> Estimate:
        """Estimate the mean of rows that are differences between two models on the same pairs."""
        if not self.is_degenerate:
            return self.estimate()
        least, greatest = METRICS[self.metric].bounds
        widest = greatest - least
        # As many pairs as Wilson's interval allows might have gone wholly the other way.
        unseen = wilson(0, self.rows)[1] if METRICS[self.metric].proportion else 1
        low = self.mean + unseen * (-widest - self.mean)
        high = self.mean + unseen * (widest - self.mean)
        return _estimate(self.mean, low, high, self.count)


def with_seed_spread(difference: Estimate, *sides: Sequence[float]) -> Estimate:
    """Widen the interval of a difference by Welch's interval for the spread between seeds.

    Each of `sides` has one model's mean for each of its seeds. A single seed shows no spread.
    """
    seeded = [means for means in sides if len(means) > 1]
    variances = np.array([variance(means) / len(means) for means in seeded])
    if not variances.any():
        return difference
    freedoms = np.array([len(means) - 1 for means in seeded])
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    margin = stdtrit(freedom, 0.975) * math.sqrt(variances.sum())
    mean = difference["mean"]
    low = mean - math.hypot(mean - difference["ci_low"], margin)
    high = mean + math.hypot(difference["ci_high"] - mean, margin)
    return _estimate(mean, low, high, difference["n"])


def _percentiles(draws: Table) -> tuple[float, float]:
    low, high = np.nanpercentile(draws, (2.5, 97.5)).tolist()
    return low, high


def _estimate(mean: float, low: float, high: float, count: int) -> Estimate:
    return {"mean": float(mean), "ci_low": float(low), "ci_high": float(high), "n": int(count)}


def resample(table: Table, metrics: Sequence[str], seed: int = 0) -> dict[str, Resampled]:
    """Resample each metric's mean. A metric with no rows is left out."""
    present = ~np.isnan(table)
    if not present.any():
        return {}
    used = present.any(axis=0)
    table, present, metrics = table[:, used], present[:, used], list(compress(metrics, used))
    draws = resampled_means(np.nan_to_num(table), present.astype(float), seed)
    return {
        metric: Resampled(metric, table[rows, i].mean(), draws[:, i], rows.sum(), rows.sum())
        for i, (metric, rows) in enumerate(zip(metrics, present.T, strict=True))
    }


def ratio_of_totals(metric: str, sums: NDArray[Any], counts: NDArray[Any]) -> Resampled:
    """Resample rows that each hold several observations, as an image does its questions."""
    draws = resampled_means(sums[:, None] * 1.0, counts[:, None] * 1.0)[:, 0]
    return Resampled(metric, sums.sum() / counts.sum(), draws, len(sums), counts.sum())


def estimate_means(table: Table, metrics: Sequence[str]) -> dict[str, Estimate]:
    return {metric: mean.estimate() for metric, mean in resample(table, metrics).items()}


def estimate_gaps(first: Table, second: Table, metrics: Sequence[str]) -> dict[str, Estimate]:
    old, new = resample(first, metrics, seed=0), resample(second, metrics, seed=1)
    return {metric: old[metric].gap_to(new[metric]) for metric in old if metric in new}


def interval_entries(name: str, estimate: Estimate) -> dict[str, float]:
    """Name the ends of an interval as an evaluate module reports them."""
    return {f"{name}_ci_low": estimate["ci_low"], f"{name}_ci_high": estimate["ci_high"]}
