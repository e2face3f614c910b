"""From the scores of graded pairs to each suite's threshold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from editclevr_hf.results.thresholds import SuiteThreshold
from editclevr_hf.stats.psychometric import Trials, fit_threshold
from editclevr_hf.tasks.pairs.graded import GradedEdit

# A task's `threshold_credit`: from a pair's scores and its chance level.
Credit = Callable[[Mapping[str, float], float], float | None]


@dataclass(frozen=True)
class Trial:
    """A graded pair, and the credit that a model earned on it."""

    suites: Sequence[str]
    edit: GradedEdit
    credit: float


def trial_of(
    suites: Sequence[str], edit: GradedEdit | None, scores: Mapping[str, float], credit: Credit
) -> Trial | None:
    """Return a scored pair as a trial, if it is one."""
    if edit is None or not edit.is_trial:
        return None
    earned = credit(scores, edit.chance)
    return None if earned is None else Trial(suites, edit, earned)


def fit_suites(trials: Iterable[Trial | None]) -> dict[str, SuiteThreshold]:
    """Fit each suite whose trials are all of one kind. Amounts of two kinds share no scale."""
    by_suite: dict[str, list[Trial]] = defaultdict(list)
    for trial in filter(None, trials):
        for suite in trial.suites:
            by_suite[suite].append(trial)
    fitted = {}
    for suite, members in by_suite.items():
        edits = [trial.edit for trial in members]
        if len({edit.kind for edit in edits}) == 1:
            amounts, chances = [edit.amount for edit in edits], [edit.chance for edit in edits]
            fit = fit_threshold(Trials.of(amounts, chances, [trial.credit for trial in members]))
            fitted[suite] = SuiteThreshold(edits[0].kind, edits[0].unit, fit)
    return fitted
