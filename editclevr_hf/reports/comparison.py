"""What `compare` found, as text for the terminal."""

from collections.abc import Mapping

from editclevr_hf.results.leads import LEAST_ROWS, is_clear
from editclevr_hf.results.result import Result
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.text import for_terminal, plain_table, printable, with_interval
from editclevr_hf.stats.summary import Estimates


def comparison_text(first: Result, second: Result, differences: Mapping[str, Estimates]) -> str:
    """Lay out the main differences, with a star for each clear lead."""
    rows = [["suite", "metric", "n", "second less first", ""]]
    for suite, figures in differences.items():
        ours, theirs = ScoredSuite(first, suite), ScoredSuite(second, suite)
        for metric in ours.task.metrics:
            if not metric.headline or metric.name not in figures:
                continue
            difference, mark = figures[metric.name], ""
            if not (ours.ranks(metric.name) and theirs.ranks(metric.name)):
                mark = "(t)"
            elif is_clear(difference, [ours], [theirs]):
                mark = "*"
            interval = with_interval(difference, "+")
            rows.append([suite, metric.title, str(difference["n"]), interval, mark])
    lines = [
        printable(f"first:  {first['model']} ({first.setting})"),
        printable(f"second: {second['model']} ({second.setting})"),
        "",
        plain_table(rows),
        "",
        f"* the paired 95% interval excludes zero, on at least {LEAST_ROWS} pairs or images",
        "(t) a trivial model can win this figure, so it ranks nothing",
    ]
    return for_terminal("\n".join(lines))
