"""Divide a report's results into sections of comparable ones, and say who leads in each."""

from collections import defaultdict
from collections.abc import Sequence

from editclevr_hf.results.comparability import why_not_comparable
from editclevr_hf.results.leads import leaders
from editclevr_hf.results.readouts import is_ceiling, marked_name, readout_order
from editclevr_hf.results.registry import metrics_of, task_of
from editclevr_hf.results.result import Result
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.seeds import group_by_seed
from editclevr_hf.stats.metric import Metric
from editclevr_hf.stats.threshold_difference import THRESHOLD


def report_sections(results: Sequence[Result]) -> list[list[Result]]:
    """Divide results into ranked sections. Those of ceilings come last, marked and not ranked."""
    ordered = sorted(results, key=readout_order)
    marked = [Result(result, model=marked_name(result["model"], result)) for result in ordered]
    return [
        section if is_ceiling(section[0]) else best_first(section)
        for section in comparable_sections(marked, same_suites=True)
    ]


def comparable_sections(results: Sequence[Result], *, same_suites: bool) -> list[list[Result]]:
    """Group results that are comparable on every suite that they share.

    With `same_suites`, they must share all of their suites. Otherwise one is enough.
    """
    suites = [{name: ScoredSuite(result, name) for name in result.suites} for result in results]

    def belongs_to(section: Sequence[int], index: int) -> bool:
        ours, others = suites[index], [suites[member] for member in section]
        if same_suites and ours.keys() != others[0].keys():
            return False
        shared = [
            (ours[name], theirs[name]) for theirs in others for name in ours if name in theirs
        ]
        return bool(shared) and not any(why_not_comparable(*both) for both in shared)

    sections: list[list[int]] = []
    for index in range(len(results)):
        for section in sections:
            if belongs_to(section, index):
                section.append(index)
                break
        else:
            sections.append([index])
    return [[results[index] for index in section] for section in sections]


def best_first(section: Sequence[Result]) -> list[Result]:
    """Order results by their task's ranking metric, suite by suite, and then by thresholds."""
    task = task_of(section[0])
    metric = task.metric(task.ranked_by)

    def merits(result: Result) -> list[float]:
        estimates = [result.estimate(suite, metric.name) for suite in section[0].suites]
        thresholds = [result.estimate(suite, THRESHOLD.name) for suite in section[0].thresholds]
        ranked = [metric.sign * estimate["mean"] for estimate in estimates if estimate]
        return ranked + [-threshold["mean"] for threshold in thresholds if threshold]

    return sorted(section, key=merits, reverse=True)


def has_only_thresholds(result: Result) -> bool:
    """Tell whether a result has thresholds, and no suite with its task's ranking metric."""
    metric = task_of(result).ranked_by
    return bool(result.thresholds) and not any(metric in row for row in result.suites.values())


def metrics_on(section: Sequence[Result], suite: str) -> list[Metric]:
    """List the metrics that any of the results has on a suite."""
    return [
        metric
        for name, metric in metrics_of(section).items()
        if any(result.estimate(suite, name) for result in section)
    ]


def leads_in_words(section: Sequence[Result], suites: Sequence[str] | None = None) -> str | None:
    """Say which models have a clear lead, by the rule for bold type in a table."""
    models, task = group_by_seed(section), task_of(section[0])
    if len(models) < 2 or is_ceiling(section[0]) or has_only_thresholds(section[0]):
        return None
    suites_led = defaultdict(list)
    for suite in suites or section[0].suites:
        for model in leaders(models, suite, task.ranked_by):
            suites_led[model.name].append(suite)
    title = task.metric(task.ranked_by).title
    if not suites_led:
        return f"No model has a clear lead in {title}, so the order of the rows is no ranking."
    leads = "; ".join(f"{name} on {', '.join(led)}" for name, led in suites_led.items())
    return f"Clear leads in {title}: {leads}. The order of the rows shows no other lead."
