"""From scored pairs to a result: its figures, its rows, and a record of the data."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from editclevr_hf.data.manifest import Origin
from editclevr_hf.data.source import Source
from editclevr_hf.results.description import TaskDescription
from editclevr_hf.results.result import Result
from editclevr_hf.stats.metric import ResultRows
from editclevr_hf.stats.summary import ScoredRow, summarize
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.pairs.selection import LabeledPair, Selection
from editclevr_hf.tasks.pairs.thresholds import Trial, fit_suites, trial_of

_DECIMALS = 6  # of a pair's stored scores


@dataclass(frozen=True)
class ScoredPair:
    pair: LabeledPair
    scores: Mapping[str, float]
    cause: str | None  # of its failure


Scored = TypeVar("Scored", bound=ScoredPair)


def pair_result(
    task: TaskDescription, selection: Selection, header: Header, scored: Sequence[ScoredPair]
) -> Result:
    """Make the result of any task on pairs, from pairs in the order of their ids."""
    specs, source = selection.specs, selection.source
    rows = [ScoredRow(row.pair.suites, row.scores, row.pair.tags) for row in scored]
    summary = summarize(
        rows,
        task.metrics,
        suites=[suite for spec in specs for suite in spec.suites],
        gaps=[gap for spec in specs for gap in spec.gaps],
        tags=task.tags,
    )
    trials = [
        trial_of(row.pair.suites, row.pair.graded, row.scores, task.threshold_credit)
        for row in scored
    ]
    tested = Counter(row.pair.split for row in scored)
    origins = [source.manifest.splits[split].settings for split in tested]
    result = Result.create(
        task,
        source,
        model=header.model,
        details=header.details,
        seed=header.seed,
        engine=engines_of(origins),
        noise=noises_of((source, split) for split in tested),
        tied_by="digest" if header.digests else "pair ids",
        limits=selection.limits,
        split_sizes={split: tested[split] for spec in specs for split in spec.test_splits},
        left_out=sorted(name for name, pair in selection.chosen.items() if pair.masks_suspect),
        **summary,
        failures={},
        columns=_columns(task, scored) | _trial_columns(trials),
        gallery=[],
    )
    fitted = fit_suites(trials)
    graded = [suite for suite in result.suites if suite in fitted]
    result["thresholds"] = {suite: fitted[suite].stored() for suite in graded}
    result["curves"] = {suite: fitted[suite].stored_curve() for suite in graded}
    result.update(task.more_figures(rows))
    return result


def engines_of(origins: Sequence[Origin]) -> str:
    """Name the engines that rendered some splits."""
    return " + ".join(sorted({origin.engine for origin in origins}))


def noises_of(splits: Iterable[tuple[Source, str]]) -> str:
    """Name the kinds of render noise of some splits, each with its dataset."""
    noises = set()
    for source, split in splits:
        is_fresh = source.spec_of(split).has_own_noise(split)  # whatever the folder's setting
        noises.add("fresh" if is_fresh else source.manifest.splits[split].settings.noise)
    return " + ".join(sorted(noises))


def one_of_each_cause(
    scored: Sequence[Scored], causes: Sequence[str], suites: Sequence[str]
) -> dict[str, Scored]:
    """Pick the first failure of each cause in each suite, for a gallery. Return them by id."""
    first: dict[tuple[str | None, str], Scored] = {}
    for row in scored:
        for suite in row.pair.suites:
            first.setdefault((row.cause, suite), row)
    picked = [first[key] for key in itertools.product(causes, suites) if key in first]
    return {row.pair.pair_id: row for row in picked}


def mostly_edits_every_object(rows: ResultRows) -> bool:
    """Say whether most pairs have no bystander, so that any guess finds the edited objects."""
    without_bystander = [
        row for row in rows if row["num_objects"] == (row.get("num_edited_objects") or "1")
    ]
    return 2 * len(without_bystander) > len(rows)


def _trial_columns(trials: Sequence[Trial | None]) -> dict[str, list[Any]]:
    """Store what the thresholds were fitted to, so that a comparison can fit them again."""
    if not any(trials):
        return {}
    return {
        "amount": [trial.edit.amount if trial else None for trial in trials],
        "chance": [trial.edit.chance if trial else None for trial in trials],
        "credit": [round(trial.credit, _DECIMALS) if trial else None for trial in trials],
    }


def _columns(task: TaskDescription, scored: Sequence[ScoredPair]) -> dict[str, list[Any]]:
    """Store the pairs by column, which takes a fraction of the room of a list of rows."""
    columns: dict[str, list[Any]] = {
        "pair_id": [row.pair.pair_id for row in scored],
        "suites": [list(row.pair.suites) for row in scored],
        "cause": [row.cause for row in scored],
    }
    for tag in task.tags:
        values = [row.pair.tags.get(tag) for row in scored]
        if any(values):
            columns[tag] = values
    for metric in task.metrics:
        scores = [row.scores.get(metric.name) for row in scored]
        if any(score is not None for score in scores):
            columns[metric.name] = [
                None if score is None else round(score, _DECIMALS) for score in scores
            ]
    return columns
