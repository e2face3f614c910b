"""What `compare` found, as text for the terminal."""

import math
from collections.abc import Mapping

from editclevr_hf.results.leads import LEAST_ROWS, is_clear
from editclevr_hf.results.readouts import is_ceiling
from editclevr_hf.results.seeds import SeedGroup
from editclevr_hf.results.text import for_terminal, plain_table, printable, with_interval
from editclevr_hf.results.thresholds import amount_text, thresholds_of
from editclevr_hf.stats.intervals import Estimate
from editclevr_hf.stats.summary import Estimates
from editclevr_hf.stats.threshold_difference import THRESHOLD


def comparison_text(
    first: SeedGroup, second: SeedGroup, differences: Mapping[str, Estimates]
) -> str:
    """Lay out the main differences, with a star for each clear lead."""
    rows = [["suite", "metric", "n", "second less first", ""]]
    thresholds = []
    for suite, figures in differences.items():
        ours, theirs = first.suites[suite], second.suites[suite]
        if ours[0].is_graded and THRESHOLD.name in figures:
            difference = figures[THRESHOLD.name]
            thresholds.append(difference)
            title = f"threshold ({thresholds_of(first.results[0])[suite].unit})"
            mark = "*" if is_clear(difference, ours, theirs) else ""
            rows.append([suite, title, str(difference["n"]), _amounts(difference), mark])
        for metric in ours[0].task.metrics:
            if not metric.headline or metric.name not in figures:
                continue
            difference, mark = figures[metric.name], ""
            if not all(seed.ranks(metric.name) for seed in (*ours, *theirs)):
                mark = "(t)"
            elif is_clear(difference, ours, theirs):
                mark = "*"
            interval = with_interval(difference, "+")
            rows.append([suite, metric.title, str(difference["n"]), interval, mark])
    lines = [
        f"first:  {_described(first)}",
        f"second: {_described(second)}",
        "",
        plain_table(rows),
        "",
        f"* the paired 95% interval excludes zero, on at least {LEAST_ROWS} pairs or images",
        "(t) a trivial model can win this figure, so it ranks nothing",
    ]
    if thresholds:
        lines.append("A lower threshold is better.")
    if any(math.isnan(difference["mean"]) for difference in thresholds):
        lines.append("? a model has no threshold, or one below the range, so there are only bounds")
    seeded = [model for model in (first, second) if len(model.results) > 1]
    if seeded:
        names = " and ".join(printable(model.name) for model in seeded)
        lines.append(f"The intervals count the spread between the seeds of {names}.")
    if is_ceiling(first.results[0]):
        lines.append("Both are ceilings: their probes also saw the held-out combinations.")
    return for_terminal("\n".join(lines))


def _amounts(difference: Estimate) -> str:
    mean = "?" if math.isnan(difference["mean"]) else amount_text(difference["mean"], signed=True)
    low = amount_text(difference["ci_low"], signed=True)
    high = amount_text(difference["ci_high"], signed=True)
    return f"{mean} [{low}, {high}]"


def _described(model: SeedGroup) -> str:
    seeds = f", {len(model.results)} seeds" if len(model.results) > 1 else ""
    return printable(f"{model.name}{seeds} ({model.results[0].setting})")
