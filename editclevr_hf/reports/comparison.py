"""What `compare` found, as text for the terminal."""

from collections.abc import Mapping

from editclevr_hf.results.leads import LEAST_ROWS, is_clear
from editclevr_hf.results.readouts import is_ceiling
from editclevr_hf.results.seeds import SeedGroup
from editclevr_hf.results.text import for_terminal, plain_table, printable, with_interval
from editclevr_hf.stats.summary import Estimates


def comparison_text(
    first: SeedGroup, second: SeedGroup, differences: Mapping[str, Estimates]
) -> str:
    """Lay out the main differences, with a star for each clear lead."""
    rows = [["suite", "metric", "n", "second less first", ""]]
    for suite, figures in differences.items():
        ours, theirs = first.suites[suite], second.suites[suite]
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
    seeded = [model for model in (first, second) if len(model.results) > 1]
    if seeded:
        names = " and ".join(printable(model.name) for model in seeded)
        lines.append(f"The intervals count the spread between the seeds of {names}.")
    if is_ceiling(first.results[0]):
        lines.append("Both are ceilings: their probes also saw the held-out combinations.")
    return for_terminal("\n".join(lines))


def _described(model: SeedGroup) -> str:
    seeds = f", {len(model.results)} seeds" if len(model.results) > 1 else ""
    return printable(f"{model.name}{seeds} ({model.results[0].setting})")
