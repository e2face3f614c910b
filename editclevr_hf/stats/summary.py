"""The one way from scored rows to figures: suites, gaps and breakdowns, with their intervals."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError
from editclevr_hf.prefetch import threaded_map
from editclevr_hf.stats.intervals import Estimate, Resampled, Table, Totals, resample
from editclevr_hf.stats.metric import Metric

Estimates = dict[str, Estimate]  # by metric
SeedOf = Callable[[str, Metric], int]  # from a suite and a metric
# Some rows of a suite: those whose tag has a value, as (tag, value), or all of them.
_Part = tuple[str, str] | None
_WHOLE_SUITE: _Part = None


@dataclass(slots=True)
class ScoredRow:
    """One observation, such as a pair or a question.

    Attributes:
        suites: The suites that it counts in.
        scores: By metric. A metric that does not apply to the row is absent.
        tags: What the figures are broken down by.
        cluster: Names the rows that are not independent of this one, such as the questions about
            one image. They are resampled together.
    """

    suites: Sequence[str]
    scores: Mapping[str, float]
    tags: Mapping[str, str] = field(default_factory=dict)
    cluster: str | None = None


class Summary(TypedDict):
    suites: dict[str, Estimates]
    gaps: dict[str, Estimates]  # by "FIRST to SECOND"
    breakdowns: dict[str, dict[str, dict[str, Estimates]]]  # by suite, tag and the tag's value


def summarize(
    rows: Iterable[ScoredRow],
    metrics: Sequence[Metric],
    *,
    suites: Sequence[str] = (),
    gaps: Iterable[Sequence[str]] = (),
    tags: Collection[str] = (),
    seed_of: SeedOf = lambda suite, metric: 0,
    intervals: bool = True,
) -> Summary:
    """Estimate each metric's mean on each suite, and the headline metrics' gaps and breakdowns.

    Args:
        rows: Their order decides which of them a resample draws.
        metrics: All that the rows have scores for. A score under another name is an error.
        suites: The order of the suites. Others follow as they appear, and empty ones are left out.
        gaps: Pairs of suites. A gap is the second's mean less the first's.
        tags: What to break each suite down by.
        seed_of: Gives the seed with which a metric is resampled on a suite.
        intervals: False gives only the suites' means and counts, with NaN for the intervals' ends.
    """
    members: dict[str, list[ScoredRow]] = defaultdict(list, {name: [] for name in suites})
    declared = {metric.name for metric in metrics}
    for row in rows:
        require_declared(row.scores, declared)
        for name in row.suites:
            members[name].append(row)
    samples = {name: _Sample(found, metrics) for name, found in members.items() if found}
    if not intervals:
        means = {name: sample.means() for name, sample in samples.items()}
        return {"suites": means, "gaps": {}, "breakdowns": {}}

    def resample_suite(name: str) -> dict[_Part, dict[str, Resampled]]:
        return samples[name].resample(tags, lambda metric: seed_of(name, metric))

    def estimate_gap(gap: Sequence[str]) -> Estimates:
        first, second = gap

        def independent_seed(metric: Metric) -> int:
            # With one seed for both suites, their draws would rise and fall together.
            seed = seed_of(second, metric)
            return seed + 1 if seed == seed_of(first, metric) else seed

        old = resampled[first][_WHOLE_SUITE]
        new = resampled[second][_WHOLE_SUITE]
        headline = [metric for metric in metrics if metric.headline]
        if any(independent_seed(metric) != seed_of(second, metric) for metric in headline):
            new = samples[second].resample((), independent_seed)[_WHOLE_SUITE]
        names = [metric.name for metric in headline]
        return {name: old[name].gap_to(new[name]) for name in names if name in old and name in new}

    resampled = dict(zip(samples, threaded_map(resample_suite, samples), strict=True))
    scored_gaps = [gap for gap in gaps if set(gap) <= samples.keys()]
    gap_names = [" to ".join(gap) for gap in scored_gaps]
    return {
        "suites": {name: _estimates(parts[_WHOLE_SUITE]) for name, parts in resampled.items()},
        "gaps": dict(zip(gap_names, threaded_map(estimate_gap, scored_gaps), strict=True)),
        "breakdowns": {name: _breakdowns(parts) for name, parts in resampled.items()},
    }


def require_declared(scores: Mapping[str, float], declared: Collection[str]) -> None:
    """Refuse a score that no metric declares, since it would be in no figure."""
    for name in scores:
        if name not in declared:
            raise InputError(
                f"{name!r} is scored, but is none of the task's metrics: "
                f"{', '.join(sorted(declared))}"
            )


def _estimates(means: Mapping[str, Resampled]) -> Estimates:
    return {name: mean.estimate() for name, mean in means.items()}


def _breakdowns(parts: Mapping[_Part, dict[str, Resampled]]) -> dict[str, dict[str, Estimates]]:
    by_tag: dict[str, dict[str, Estimates]] = {}
    for part, means in parts.items():
        if part is not None:
            tag, value = part
            by_tag.setdefault(tag, {})[value] = _estimates(means)
    return by_tag


class _Sample:
    """The rows of one suite, as arrays."""

    def __init__(self, rows: Sequence[ScoredRow], metrics: Sequence[Metric]) -> None:
        self._rows = rows
        scored = set[str]().union(*(row.scores for row in rows))
        self._scores: dict[Metric, Table] = {
            metric: np.array([row.scores.get(metric.name, np.nan) for row in rows], np.float64)
            for metric in metrics
            if metric.name in scored
        }
        self._clusters = None
        if any(row.cluster is not None for row in rows):
            numbers: dict[str | None, int] = {}
            found = [numbers.setdefault(row.cluster, len(numbers)) for row in rows]
            self._clusters = np.array(found)

    def means(self) -> Estimates:
        means: Estimates = {}
        for metric, column in self._scores.items():
            scores = column[~np.isnan(column)]
            mean = float(scores.mean())
            means[metric.name] = Estimate(
                mean=mean, ci_low=math.nan, ci_high=math.nan, n=len(scores)
            )
        return means

    def resample(
        self, tags: Collection[str], seed_of: Callable[[Metric], int]
    ) -> dict[_Part, dict[str, Resampled]]:
        """Resample every metric on the whole suite, and the headline metrics on each part."""
        parts = self._parts(tags)
        # Totals with the same rows and seed share their draws, which take most of the time.
        batches: dict[tuple[_Part, int], list[tuple[_Part, Totals]]] = defaultdict(list)
        for part, chosen in parts.items():
            drawn_from = part if self._clusters is None else _WHOLE_SUITE
            for metric in self._scores:
                if part is _WHOLE_SUITE or metric.headline:
                    batch = batches[drawn_from, seed_of(metric)]
                    batch.append((part, self._totals(metric, chosen)))
        found: dict[_Part, dict[str, Resampled]] = {part: {} for part in parts}
        for (_, seed), batch in batches.items():
            observed = [(part, totals) for part, totals in batch if totals.counts.any()]
            means = resample([totals for _, totals in observed], seed)
            for (part, _), mean in zip(observed, means, strict=True):
                found[part][mean.metric.name] = mean
        return found

    def _parts(self, tags: Collection[str]) -> dict[_Part, NDArray[np.bool_]]:
        parts: dict[_Part, NDArray[np.bool_]] = {_WHOLE_SUITE: np.ones(len(self._rows), bool)}
        for tag in tags:
            values = [row.tags.get(tag) or "" for row in self._rows]
            column = np.array(values)
            for value in sorted(set(values) - {""}):
                parts[tag, value] = column == value
        return parts

    def _totals(self, metric: Metric, chosen: NDArray[np.bool_]) -> Totals:
        """Total the chosen rows' scores, by row or by cluster."""
        scores = self._scores[metric]
        if self._clusters is None:
            return Totals.of_scores(metric, scores[chosen])
        # A tag may vary within a cluster, so all clusters are drawn, even those with no such row.
        counted = chosen & ~np.isnan(scores)
        sums = np.bincount(self._clusters, np.where(counted, scores, 0))
        return Totals(metric, sums, np.bincount(self._clusters, counted))
