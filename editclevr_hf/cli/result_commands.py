"""Commands that turn results into comparisons, tables and reports."""

import json
import math
from typing import Any

import editclevr_hf as ec
from editclevr_hf.cli.options import command
from editclevr_hf.errors import InputError


def add_to(commands: Any) -> None:
    add = command(commands, "compare", compare, "test the difference between two models")
    add("results", nargs="+", metavar="RESULT", help="two results; or one model's seeds")
    add("--against", nargs="+", metavar="RESULT", help="the second model's seeds")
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


def compare(results: list[str], against: list[str] | None = None, as_json: bool = False) -> None:
    from editclevr_hf.reports.comparison import comparison_text
    from editclevr_hf.results.compare import differences_between, load_seeds

    if against:
        models = load_seeds(results, against)
    elif len(results) == 2:
        models = load_seeds(results[0], results[1])
    else:
        raise InputError("give two results, or each model's seeds as FIRST... --against SECOND...")
    differences = differences_between(*models)
    if as_json:
        print(json.dumps(_with_nulls(differences), indent=1))
    else:
        print(comparison_text(*models, differences))


def _with_nulls(figures: Any) -> Any:
    """Put None for the numbers that JSON lacks, which an unknown threshold gives."""
    if isinstance(figures, dict):
        return {name: _with_nulls(value) for name, value in figures.items()}
    return figures if math.isfinite(figures) else None


def report(**options: Any) -> None:
    print(*ec.report(**options), sep="\n")


def table(**options: Any) -> None:
    print(ec.table(**options), end="")


def eval_results(result: str, dataset: str | None = None) -> None:
    from editclevr_hf.reports.leaderboard import eval_results

    print(eval_results(ec.Result.load(result), dataset), end="")
