"""The difference between two models, by a bootstrap over the pairs that both were scored on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import logger
from editclevr_hf.results.comparability import why_not_comparable
from editclevr_hf.results.result import Result, load_together
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.text import printable
from editclevr_hf.stats.intervals import Estimate, Totals, resample, with_seed_spread


def compare(first: Result | StrPath, second: Result | StrPath) -> dict[str, dict[str, Estimate]]:
    """For each suite and metric, the second's mean less the first's, with a paired interval.

    A suite on which the two are not comparable is left out. If that leaves none, they are refused.

    Args:
        first: A result, or its file.
        second: Another of the same task and protocol, whose probes were fitted on the same pairs.

    Returns:
        By suite and metric, the `mean` of the difference, `ci_low`, `ci_high` and `n`.
    """
    first, second = load_together([first, second])
    differences, refusals = {}, {}
    for name in first.suites:
        if name not in second.suites:
            continue
        ours, theirs = ScoredSuite(first, name), ScoredSuite(second, name)
        if reason := why_not_comparable(ours, theirs, on_shared_rows=True):
            refusals[name] = printable(reason)
        elif found := paired_differences([ours], [theirs], list(ours.figures)):
            differences[name] = found
    if not differences:
        reason = next(iter(refusals.values()), "they have no test pairs or images in common")
        raise InputError(f"the results cannot be compared: {reason}")
    for name, reason in refusals.items():
        logger.warning(f"{printable(name)} is left out, since {reason}.")
    return differences


def paired_differences(
    firsts: Sequence[ScoredSuite], seconds: Sequence[ScoredSuite], metrics: Sequence[str]
) -> dict[str, Estimate]:
    """Estimate the second model's means less the first's, on the rows that both have.

    Each model comes as one suite for each of its seeds, whose spread widens the intervals.
    """
    before, counts = _mean_totals(firsts, metrics)
    after, _ = _mean_totals(seconds, metrics)
    shared = before.index[before.index.isin(after.index)]
    changes = after.loc[shared] - before.loc[shared]
    columns = []
    for name in metrics:
        change = changes[name].to_numpy()
        observations = np.where(np.isnan(change), 0, counts.loc[shared, name])
        if observations.any():
            columns.append(Totals(firsts[0].task.metric(name), np.nan_to_num(change), observations))
    differences = {}
    for mean in resample(columns):
        name = mean.metric.name
        differences[name] = with_seed_spread(
            mean.estimate_difference(), _seed_means(firsts, name), _seed_means(seconds, name)
        )
    return differences


def _mean_totals(
    seeds: Sequence[ScoredSuite], metrics: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the sums of scores and the numbers of observations by row, averaged over the seeds."""
    sums, counts = [], []
    for seed in seeds:
        own_sums, own_counts = {}, {}
        for name in metrics:
            own_sums[name], own_counts[name] = seed.task.totals(seed, name)
        sums.append(pd.DataFrame(own_sums, index=seed.ids, dtype=float))
        counts.append(pd.DataFrame(own_counts, index=seed.ids, dtype=float))
    return _mean_by_row(sums), _mean_by_row(counts)


def _mean_by_row(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames).groupby(level=0, sort=False).mean()


def _seed_means(seeds: Sequence[ScoredSuite], metric: str) -> list[float]:
    return [seed.figures[metric]["mean"] for seed in seeds if metric in seed.figures]
