"""Divide a report's results into sections of comparable ones, and say who leads in each."""

from collections import defaultdict
from collections.abc import Sequence

from editclevr_hf.results.comparability import why_not_comparable
from editclevr_hf.results.leads import leaders
from editclevr_hf.results.result import RANKED_BY, Result
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.seeds import group_by_seed
from editclevr_hf.stats.catalog import METRICS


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


def highest_first(section: Sequence[Result]) -> list[Result]:
    # Not by `sgia`: a model can raise that by spoiling its masks on the pairs that it gets wrong.
    metric = RANKED_BY[section[0].task]

    def means(result: Result) -> list[float]:
        estimates = [result.estimate(suite, metric) for suite in section[0].suites]
        return [estimate["mean"] for estimate in estimates if estimate]

    return sorted(section, key=means, reverse=True)


def leads_in_words(section: Sequence[Result], suites: Sequence[str] | None = None) -> str | None:
    """Say which models have a clear lead, by the rule for bold type in a table."""
    models, metric = group_by_seed(section), RANKED_BY[section[0].task]
    if len(models) < 2:
        return None
    suites_led = defaultdict(list)
    for suite in suites or section[0].suites:
        for model in leaders(models, suite, metric):
            suites_led[model.name].append(suite)
    title = METRICS[metric].title
    if not suites_led:
        return f"No model has a clear lead in {title}, so the order of the rows is no ranking."
    leads = "; ".join(f"{name} on {', '.join(led)}" for name, led in suites_led.items())
    return f"Clear leads in {title}: {leads}. The order of the rows shows no other lead."
