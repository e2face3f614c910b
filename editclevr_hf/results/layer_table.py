"""The results of a model's layers, as one table for the terminal."""

from collections.abc import Sequence

from editclevr_hf.results.layers import best_layer, val_accuracy
from editclevr_hf.results.registry import task_of
from editclevr_hf.results.result import Result, headline_suites
from editclevr_hf.results.text import ABSENT, for_terminal, plain_table, printable, with_interval
from editclevr_hf.results.thresholds import thresholds_of


def layer_table(results: Sequence[Result]) -> str:
    """Lay out each layer's accuracy on `val`, and its main figure on the headline suites."""
    first = results[0]
    task = task_of(first)
    suites = headline_suites(first.suites)
    best = best_layer(results)
    rows = [["layer", "probes on val", *suites, ""]]
    for result in results:
        layer, accuracy = result["details"]["layer"], val_accuracy(result)
        rows.append(
            [
                str(layer),
                ABSENT if accuracy is None else f"{accuracy:.3f}",
                *(_main_figure(result, suite) for suite in suites),
                "best on val" if layer == best else "",
            ]
        )
    title = task.metric(task.ranked_by).title
    if first.thresholds:
        title = "Thresholds" if set(suites) <= set(first.thresholds) else f"{title} and thresholds"
    heading = printable(f"{title} by layer: {first.setting}")
    return for_terminal(f"{heading}\n{printable(first.data)}\n\n{plain_table(rows)}")


def _main_figure(result: Result, suite: str) -> str:
    if suite in result.thresholds:
        return thresholds_of(result)[suite].in_brief()
    return with_interval(result.estimate(suite, task_of(result).ranked_by))
