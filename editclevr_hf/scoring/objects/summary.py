"""From judged pairs to the figures of a result: suites, gaps, breakdowns, and the rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from editclevr_hf.metrics.intervals import estimate_gaps, estimate_means, table_of
from editclevr_hf.metrics.outcomes import CAUSES, DISCOVERY, DecodedFrame
from editclevr_hf.metrics.references import label_names
from editclevr_hf.metrics.rows import LOCALIZATION, SEMANTIC
from editclevr_hf.scoring.objects.selection import LabeledPair
from editclevr_hf.specs.pairs import EDIT_FACTORS, FRAMES

SUITES = (
    *("atomic_id", "atomic_id_core", "hard_distractor"),
    *("cogent_ood", "cogent_ood_core", "no_edit"),
)
METRICS = (*SEMANTIC, "coverage", "sgia_all", "delta_sgia_all", *LOCALIZATION, *DISCOVERY)
HEADLINE = ("sgia", "delta_sgia", "coverage", "sgia_all", "delta_sgia_all", "tfa", *LOCALIZATION)
_BREAKDOWNS: dict[str, Callable[[LabeledPair], str]] = {
    "edit_factor": lambda case: EDIT_FACTORS[case.truth.factor],
    "num_objects": lambda case: str(len(case.truth.before)),
    "occlusion": lambda case: case.occlusion,
}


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
            for index, (true, read) in enumerate(zip(labels, reading.labels, strict=True)):
                if not reading.match.confident[index]:
                    notes.append(
                        f"{frame}, object {index}: overlap {reading.match.overlap[index]:.2f}"
                    )
                if reading.match.assigned[index]:
                    names = zip(label_names(true).values(), label_names(read).values(), strict=True)
                    notes += [
                        f"{frame}, object {index}: {a} read as {b}" for a, b in names if a != b
                    ]
        return notes


def summarize(judged: Sequence[ScoredPair]) -> dict[str, Any]:
    members = {suite: [one for one in judged if suite in one.case.suites] for suite in SUITES}
    members = {suite: rows for suite, rows in members.items() if rows}

    def table(rows: Sequence[ScoredPair], metrics: Sequence[str]) -> NDArray[Any]:
        return table_of([one.scores for one in rows], metrics)

    def breakdown(rows: list[ScoredPair], key: Callable[[LabeledPair], str]) -> dict[str, Any]:
        return {
            value: estimate_means(
                table([x for x in rows if key(x.case) == value], HEADLINE), HEADLINE
            )
            for value in sorted({key(one.case) for one in rows})
        }

    return {
        "suites": {s: estimate_means(table(rows, METRICS), METRICS) for s, rows in members.items()},
        "gaps": {
            f"{suite} to cogent_ood_core": estimate_gaps(
                table(members[suite], HEADLINE),
                table(members["cogent_ood_core"], HEADLINE),
                HEADLINE,
            )
            for suite in ("atomic_id", "atomic_id_core")
            if {suite, "cogent_ood_core"} <= set(members)
        },
        "breakdowns": {
            suite: {name: breakdown(rows, key) for name, key in _BREAKDOWNS.items()}
            for suite, rows in members.items()
        },
        "failures": {
            suite: dict.fromkeys(CAUSES, 0) | Counter(one.cause for one in rows if one.cause)
            for suite, rows in members.items()
            if suite != "no_edit"
        },
        "columns": _columns(judged),
    }


def _columns(judged: Sequence[ScoredPair]) -> dict[str, list[Any]]:
    """The per-pair results, by column, which takes a fraction of the room of a list of rows."""
    columns: dict[str, list[Any]] = {
        "pair_id": [one.case.pair_id for one in judged],
        "suites": [list(one.case.suites) for one in judged],
        "cause": [one.cause for one in judged],
        **{name: [key(one.case) for one in judged] for name, key in _BREAKDOWNS.items()},
    }
    for metric in METRICS:
        values = [one.scores.get(metric) for one in judged]
        if any(value is not None for value in values):
            columns[metric] = [None if value is None else round(value, 6) for value in values]
    return columns
