"""Commands that turn results into comparisons, tables and reports."""

import json
from typing import Any

import editclevr_hf as ec
from editclevr_hf.cli.options import command


def add_to(commands: Any) -> None:
    add = command(commands, "compare", compare, "test the difference between two results")
    add("first", metavar="RESULT")
    add("second", metavar="RESULT")
    add("--json", dest="as_json", action="store_true", help="print every metric as JSON")

    add = command(commands, "report", report, "write Markdown tables, an HTML page and figures")
    add("results", nargs="+", metavar="RESULT")
    add("-o", "--output", metavar="DIR", help="default: report")
    add("--data", metavar="DIR", help="the gallery's frames (default: where each was scored)")

    add = command(commands, "table", table, "print one table of many results, for a paper")
    add("results", nargs="+", metavar="RESULT")
    add("--format", choices=("latex", "markdown", "csv"), help="default: latex")
    add(
        "--suite",
        dest="suites",
        help="default: ID, OOD-core and those beyond the paper; may repeat",
        action="append",
        metavar="NAME",
    )
    add(
        "--metric",
        dest="metrics",
        help="default: the task's main ones; may repeat",
        action="append",
        metavar="NAME",
    )
    add("--paper", action="store_true", help="add the rows that the EditCLEVR paper reports")

    add = command(commands, "eval-results", eval_results, "print a result for a Hub leaderboard")
    add("result", metavar="RESULT")
    add("--dataset", metavar="REPO", help="on the Hub (default: the one that was scored)")


def compare(first: str, second: str, as_json: bool = False) -> None:
    from editclevr_hf.reports.comparison import comparison_text

    results = ec.Result.load(first), ec.Result.load(second)
    differences = ec.compare(*results)
    print(json.dumps(differences, indent=1) if as_json else comparison_text(*results, differences))


def report(**options: Any) -> None:
    print(*ec.report(**options), sep="\n")


def table(**options: Any) -> None:
    print(ec.table(**options), end="")


def eval_results(result: str, dataset: str | None = None) -> None:
    from editclevr_hf.reports.leaderboard import eval_results

    print(eval_results(ec.Result.load(result), dataset), end="")
