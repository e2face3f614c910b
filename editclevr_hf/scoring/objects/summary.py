"""From judged pairs to the figures of a result: suites, gaps, breakdowns, and the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from numpy.typing import NDArray

from editclevr_hf.metrics.intervals import estimate_gaps, estimate_means, table_of
from editclevr_hf.metrics.outcomes import CAUSES, DISCOVERY, DecodedFrame
from editclevr_hf.metrics.positions import POSITION
from editclevr_hf.metrics.references import label_names
from editclevr_hf.metrics.rows import LOCALIZATION, SEMANTIC
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scoring.objects.selection import LabeledPair
from editclevr_hf.scoring.objects.tags import TAGS
from editclevr_hf.scoring.results import Figures
from editclevr_hf.specs.spec import Spec

METRICS = (
    *(*SEMANTIC, "coverage", "sgia_all", "delta_sgia_all", *LOCALIZATION, *DISCOVERY),
    *("invariance", *POSITION),
)
HEADLINE = (
    *("sgia", "delta_sgia", "coverage", "sgia_all", "delta_sgia_all", "tfa", *LOCALIZATION),
    *("invariance", *POSITION),
)


@dataclass(frozen=True)
class ScoredPair:
    case: LabeledPair
    before: DecodedFrame
    after: DecodedFrame
    scores: dict[str, float]
    cause: str | None

    def misreads(self) -> list[str]:
        notes, truth = [], self.case.truth
        for frame, labels, reading in zip(
            FRAMES, (truth.before, truth.after), (self.before, self.after), strict=True
        ):
            assert reading.labels is not None
            for index, (true, read) in enumerate(zip(labels, reading.labels, strict=True)):
                if not reading.match.confident[index]:
                    notes.append(
                        f"{frame}, object {index}: overlap {reading.match.overlap[index]:.2f}"
                    )
                if reading.match.assigned[index]:
                    names = zip(
                        *(label_names(ids, self.case.vocabulary).values() for ids in (true, read)),
                        strict=True,
                    )
                    notes += [
                        f"{frame}, object {index}: {a} read as {b}" for a, b in names if a != b
                    ]
        return notes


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

    return {
        "suites": {s: estimate_means(table(rows, METRICS), METRICS) for s, rows in members.items()},
        "gaps": {
            " to ".join(ends): estimate_gaps(
                table(members[ends[0]], HEADLINE), table(members[ends[1]], HEADLINE), HEADLINE
            )
            for spec in specs
            for ends in spec.gaps
            if set(ends) <= set(members)
        },
        "breakdowns": {
            suite: {tag: parts for tag in TAGS if (parts := breakdown(rows, tag))}
            for suite, rows in members.items()
        },
        "failures": {
            suite: dict.fromkeys(CAUSES, 0) | Counter(one.cause for one in rows if one.cause)
            for suite, rows in members.items()
            if any("coverage" in one.scores for one in rows)
        },
        "columns": _columns(judged),
    }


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
