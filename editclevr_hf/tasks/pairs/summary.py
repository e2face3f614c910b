"""From judged pairs to the figures of a result: suites, gaps, breakdowns, and the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import Any, TypeVar

from numpy.typing import NDArray

from editclevr_hf.prefetch import threaded_map
from editclevr_hf.results.result import Figures
from editclevr_hf.specs.spec import Spec
from editclevr_hf.stats.intervals import estimate_gaps, estimate_means, table_of
from editclevr_hf.stats.metric_names import LOCALIZATION, OF_REPLIES, SEMANTIC
from editclevr_hf.tasks.objects.outcomes import CAUSES, DISCOVERY
from editclevr_hf.tasks.objects.positions import POSITION
from editclevr_hf.tasks.pairs.selection import LabeledPair
from editclevr_hf.tasks.pairs.tags import TAGS

METRICS = (
    *(*SEMANTIC, "coverage", "sgia_all", "delta_sgia_all", *LOCALIZATION, *DISCOVERY),
    *("invariance", *POSITION, *OF_REPLIES),
)
HEADLINE = (
    *("sgia", "delta_sgia", "coverage", "sgia_all", "delta_sgia_all", "tfa", *LOCALIZATION),
    *("invariance", *POSITION, *OF_REPLIES),
)


@dataclass(frozen=True)
class ScoredPair:
    case: LabeledPair
    scores: dict[str, float]
    cause: str | None  # of its failure


Scored = TypeVar("Scored", bound=ScoredPair)


def summarize(judged: Sequence[ScoredPair], specs: Sequence[Spec]) -> Figures:
    suites = [suite for spec in specs for suite in spec.suites]
    members = {suite: [one for one in judged if suite in one.case.suites] for suite in suites}
    members = {suite: rows for suite, rows in members.items() if rows}

    def table(rows: Sequence[ScoredPair], metrics: Sequence[str]) -> NDArray[Any]:
        return table_of([one.scores for one in rows], metrics)

    def breakdown(rows: list[ScoredPair], tag: str) -> dict[str, Any]:
        values = [one.case.tags.get(tag) for one in rows]
        return {
            value: estimate_means(
                table(list(compress(rows, (v == value for v in values))), HEADLINE), HEADLINE
            )
            for value in sorted(set(filter(None, values)))
        }

    def estimates(rows: list[ScoredPair]) -> tuple[dict[str, Any], dict[str, Any]]:
        by_tag = {tag: parts for tag in TAGS if (parts := breakdown(rows, tag))}
        return estimate_means(table(rows, METRICS), METRICS), by_tag

    def gap(ends: Sequence[str]) -> dict[str, Any]:
        first, second = (table(members[end], HEADLINE) for end in ends)
        return estimate_gaps(first, second, HEADLINE)

    by_suite = dict(zip(members, threaded_map(estimates, members.values()), strict=True))
    gaps = [ends for spec in specs for ends in spec.gaps if set(ends) <= set(members)]
    return {
        "suites": {suite: whole for suite, (whole, _) in by_suite.items()},
        "gaps": dict(zip(map(" to ".join, gaps), threaded_map(gap, gaps), strict=True)),
        "breakdowns": {suite: by_tag for suite, (_, by_tag) in by_suite.items()},
        "failures": {
            suite: dict.fromkeys(CAUSES, 0) | Counter(one.cause for one in rows if one.cause)
            for suite, rows in members.items()
            if any("coverage" in one.scores for one in rows)
        },
        "columns": _columns(judged),
    }


def one_of_each_cause(
    judged: Sequence[Scored], causes: Sequence[str], suites: Sequence[str]
) -> dict[str, Scored]:
    """For a gallery: by id, the first failure of each cause in each suite."""
    first = {(one.cause, s): one for one in reversed(judged) for s in one.case.suites}
    picked = (first[key] for key in product(causes, suites) if key in first)
    return {one.case.pair_id: one for one in picked}


def _columns(judged: Sequence[ScoredPair]) -> dict[str, list[Any]]:
    """The per-pair results, by column, which takes a fraction of the room of a list of rows."""
    columns: dict[str, list[Any]] = {
        "pair_id": [one.case.pair_id for one in judged],
        "suites": [list(one.case.suites) for one in judged],
        "cause": [one.cause for one in judged],
    }
    for tag in TAGS:
        if any(tags := [one.case.tags.get(tag) for one in judged]):
            columns[tag] = tags
    for metric in METRICS:
        values = [one.scores.get(metric) for one in judged]
        if any(value is not None for value in values):
            columns[metric] = [None if value is None else round(value, 6) for value in values]
    return columns
