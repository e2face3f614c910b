"""The difference between two models, by a bootstrap over the pairs that both were scored on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.arguments import as_list
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import logger
from editclevr_hf.results.comparability import why_not_comparable
from editclevr_hf.results.result import Result, load_together
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.seeds import SeedGroup, as_seeds
from editclevr_hf.results.text import printable
from editclevr_hf.stats.intervals import Estimate, Totals, resample, with_seed_spread
from editclevr_hf.stats.threshold_difference import THRESHOLD, SeedTrials, threshold_difference

Seeds = Result | StrPath | Sequence[Result | StrPath]


def compare(first: Seeds, second: Seeds) -> dict[str, dict[str, Estimate]]:
    """Estimate the second model's means less the first's, with paired intervals.

    A suite on which the two are not comparable is left out. If that leaves none, they are refused.

    Args:
        first: A result or its file; or a list with one for each seed of a model. The intervals
            then count the spread between the seeds as well as between the pairs.
        second: The same for another model, with any number of seeds. It needs the same task and
            protocol, and probes that were fitted on the same pairs.

    Returns:
        By suite and metric, the `mean` of the difference, `ci_low`, `ci_high` and `n`. A graded
        suite also has `threshold`. If a model's is missing or below the range, that `mean` is NaN,
        and the interval, which may be infinite, bounds the difference.
    """
    return differences_between(*load_seeds(first, second))


def load_seeds(first: Seeds, second: Seeds) -> tuple[SeedGroup, SeedGroup]:
    """Load two models' results, and refuse a list that repeats a result or mixes models."""
    firsts, seconds = as_list(first), as_list(second)
    loaded = load_together([*firsts, *seconds])
    return as_seeds(loaded[: len(firsts)]), as_seeds(loaded[len(firsts) :])


def differences_between(first: SeedGroup, second: SeedGroup) -> dict[str, dict[str, Estimate]]:
    """Do what `compare` does, for models that are loaded."""
    differences, refusals = {}, {}
    for name, ours in first.suites.items():
        if name not in second.suites:
            continue
        theirs = second.suites[name]
        metrics = [
            metric
            for metric in first.results[0].figures[name]
            if first.means(name, metric) and second.means(name, metric)
        ]
        if reason := _why_not_paired(ours, theirs) or _why_not_paired(theirs, ours):
            refusals[name] = printable(reason)
        elif found := paired_differences(ours, theirs, metrics):
            differences[name] = found
    if not differences:
        reason = next(iter(refusals.values()), "they have no test pairs or images in common")
        raise InputError(f"the results cannot be compared: {reason}")
    for name, reason in refusals.items():
        logger.warning(f"{printable(name)} is left out, since {reason}.")
    return differences


def _why_not_paired(ours: Sequence[ScoredSuite], theirs: Sequence[ScoredSuite]) -> str | None:
    """Say why one of our seeds is comparable with none of theirs on the rows that both have."""
    for seed in ours:
        reasons = [why_not_comparable(seed, other, on_shared_rows=True) for other in theirs]
        if all(reasons):
            return reasons[0]
    return None


def paired_differences(
    firsts: Sequence[ScoredSuite], seconds: Sequence[ScoredSuite], metrics: Sequence[str]
) -> dict[str, Estimate]:
    """Estimate the second model's means less the first's, on the rows that both have.

    Each model comes as one suite for each of its seeds, whose spread widens the intervals.
    """
    theirs = {row for seed in seconds for row in seed.ids}
    shared = list(dict.fromkeys(row for seed in firsts for row in seed.ids if row in theirs))
    means = [name for name in metrics if not firsts[0].is_threshold(name)]
    differences = _differences_of_means(firsts, seconds, shared, means)
    if len(means) < len(metrics):
        differences |= _difference_of_thresholds(firsts, seconds, shared)
    return differences


def _difference_of_thresholds(
    firsts: Sequence[ScoredSuite], seconds: Sequence[ScoredSuite], shared: Sequence[str]
) -> dict[str, Estimate]:
    """Fit each seed again on the shared pairs, and compare. Every seed needs one that is graded."""
    among = set(shared)
    places: dict[str, int] = {}
    seeds = []
    for seed in (*firsts, *seconds):
        ids, trials = seed.trials(among)
        if not ids:
            return {}
        own_places = [places.setdefault(name, len(places)) for name in ids]
        seeds.append(SeedTrials(trials, np.array(own_places)))
    old, new = seeds[: len(firsts)], seeds[len(firsts) :]
    return {THRESHOLD.name: threshold_difference(old, new, len(places))}


def _differences_of_means(
    firsts: Sequence[ScoredSuite],
    seconds: Sequence[ScoredSuite],
    shared: Sequence[str],
    metrics: Sequence[str],
) -> dict[str, Estimate]:
    changes, seeds_by_metric = [], {}
    for name in metrics:
        before = [_totals_on(shared, seed, name) for seed in firsts]
        after = [_totals_on(shared, seed, name) for seed in seconds]
        old, new = _mean_over_seeds(before), _mean_over_seeds(after)
        in_both = (old.counts > 0) & (new.counts > 0)
        if in_both.any():
            changes.append(_only(in_both, Totals(old.metric, new.sums - old.sums, old.counts)))
            seeds_by_metric[name] = [
                [_only(in_both, seed) for seed in side] for side in (before, after)
            ]
    differences = {}
    for mean in resample(changes):
        name = mean.metric.name
        differences[name] = with_seed_spread(mean.estimate_difference(), *seeds_by_metric[name])
    return differences


def _totals_on(rows: Sequence[str], seed: ScoredSuite, metric: str) -> Totals:
    """Return a seed's totals on these rows, with no observation on a row that it did not score."""
    places = {row: place for place, row in enumerate(seed.ids)}
    sums, counts = np.zeros(len(rows)), np.zeros(len(rows))
    own_sums, own_counts = seed.task.totals(seed, metric)
    for index, row in enumerate(rows):
        if row in places and own_sums[places[row]] is not None:
            sums[index], counts[index] = own_sums[places[row]], own_counts[places[row]] or 0
    return Totals(seed.task.metric(metric), sums, counts)


def _mean_over_seeds(seeds: Sequence[Totals]) -> Totals:
    """Average each row over the seeds that have an observation of it."""
    sums = np.array([seed.sums for seed in seeds])
    counts = np.array([seed.counts for seed in seeds])
    observers = (counts > 0).sum(axis=0).clip(1)
    return Totals(seeds[0].metric, sums.sum(axis=0) / observers, counts.sum(axis=0) / observers)


def _only(rows: NDArray[np.bool_], totals: Totals) -> Totals:
    return Totals(totals.metric, np.where(rows, totals.sums, 0), np.where(rows, totals.counts, 0))
