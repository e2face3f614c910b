"""Seeded 95% percentile bootstrap intervals over rows."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 10_000
_DRAWS_PER_STEP = 2**17  # fits the processor's cache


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
    """[RESAMPLES, metrics] ratios of totals. A row may stand for several observations."""
    rows, rng = len(sums), np.random.default_rng(seed)
    both, step = np.hstack([sums, counts]), max(1, _DRAWS_PER_STEP // rows)
    totals = []
    for start in range(0, RESAMPLES, step):
        size = min(step, RESAMPLES - start)
        drawn = rng.integers(rows, size=(size, rows)) + rows * np.arange(size)[:, None]
        totals.append(np.bincount(drawn.ravel(), minlength=size * rows).reshape(size, rows) @ both)
    top, bottom = np.hsplit(np.concatenate(totals), 2)
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def estimate(mean: float, draws: Table, count: int) -> Estimate:
    low, high = np.nanpercentile(draws, (2.5, 97.5)).tolist()
    return {"mean": float(mean), "ci_low": low, "ci_high": high, "n": int(count)}


def estimate_means(table: Table, metrics: Sequence[str]) -> dict[str, Estimate]:
    """Each metric's mean and interval. A metric with no rows is left out."""
    present = ~np.isnan(table)
    if not present.any():
        return {}
    draws = resampled_means(np.nan_to_num(table), present * 1.0)
    return {
        metric: estimate(table[rows, column].mean(), draws[:, column], rows.sum())
        for column, (metric, rows) in enumerate(zip(metrics, present.T, strict=True))
        if rows.any()
    }


def estimate_gaps(first: Table, second: Table, metrics: Sequence[str]) -> dict[str, Estimate]:
    """The second mean less the first, for independent sets of rows. `n` counts both."""
    if not (len(first) and len(second)):
        return {}
    counts = [(~np.isnan(table)).sum(axis=0) for table in (first, second)]
    draws = [
        resampled_means(np.nan_to_num(table), ~np.isnan(table) * 1.0, seed)
        for seed, table in enumerate((first, second))
    ]
    return {
        metric: estimate(
            np.nanmean(second[:, column]) - np.nanmean(first[:, column]),
            draws[1][:, column] - draws[0][:, column],
            counts[0][column] + counts[1][column],
        )
        for column, metric in enumerate(metrics)
        if counts[0][column] and counts[1][column]
    }
