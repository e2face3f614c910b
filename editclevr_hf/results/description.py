"""What printing, comparing and reporting need to know about a task."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from editclevr_hf.specs.spec import EDITCLEVR
from editclevr_hf.stats.metric import Metric
from editclevr_hf.stats.summary import ScoredRow

if TYPE_CHECKING:
    from editclevr_hf.results.scored_suite import ScoredSuite

Content = Mapping[str, Any]  # a result


class TaskDescription:
    """The half of a `Task` that is about its results. A subclass sets the attributes.

    Attributes:
        name: What submissions and results call the task.
        version: Raise it when the same output would get other scores. Results of two versions
            are not comparable.
        benchmark: The built-in benchmark whose kind of rows it takes.
        metrics: Every figure that it gives, in the order of reports.
        ranked_by: The name of the metric that orders models.
        also_shown: The names of the metrics that stand beside that one in a table, by default.
        threshold_score: The name of the metric that says whether a model found the changed object
            of a graded pair. Thresholds are fitted to it, and a task without one has none.
        causes: The ways in which a row can fail, each with its title in a report.
        tags: What its figures are broken down by, each with its title in a report.
        row_id: The column of a result that names its rows.
        row_noun: What those rows are.
        counted_noun: What a figure's `n` counts.
        report_layout: The report that takes its results: a key of `reports.report.LAYOUTS`.
        in_paper: Whether the EditCLEVR paper has tables of it.
    """

    name: str
    version: int = 1
    benchmark: str = EDITCLEVR
    metrics: Sequence[Metric]
    ranked_by: str
    also_shown: Sequence[str] = ()
    threshold_score: str | None = None
    causes: Mapping[str, str] = {}
    tags: Mapping[str, str] = {}
    row_id: str = "pair_id"
    row_noun: str = "pairs"
    counted_noun: str = "pairs"
    report_layout: str = "pairs"
    in_paper: bool = False

    @property
    def main_metrics(self) -> list[str]:
        """The names of the metrics that a table shows by default."""
        return [self.ranked_by, *self.also_shown]

    def metric(self, name: str) -> Metric:
        """Look up one of the task's metrics."""
        return {metric.name: metric for metric in self.metrics}[name]

    def threshold_credit(self, scores: Mapping[str, float], chance: float) -> float | None:
        """Return what a graded pair's scores earn towards a threshold, from 0 to 1.

        A guess must not earn more than `chance` on average. None leaves the pair out.
        """
        return scores.get(self.threshold_score) if self.threshold_score else None

    def more_figures(self, rows: Sequence[ScoredRow]) -> dict[str, Any]:
        """Return figures that are no means, such as a fitted curve, by their key in the result."""
        return {}

    def setting(self, result: Content) -> str:
        """Say in a few words how a result was scored."""
        return f"task {self.name}"

    def printed_columns(self, result: Content) -> dict[str, Mapping[str, Any]]:
        """Return columns to add to the first printed table, by title and suite."""
        return {}

    def printed_blocks(self, result: Content) -> Iterable[str]:
        """Return the tables and remarks to print after the suites and gaps."""
        return ()

    def warnings(self, result: Content) -> list[str]:
        """List what would mislead a reader of a result's figures."""
        return []

    def conditions(self, suite: "ScoredSuite") -> dict[str, Any]:
        """Return what else two results must agree on to be comparable, by its name in words."""
        return {}

    def departures(self, suite: "ScoredSuite") -> list[str]:
        """Name, in a word each, the ways in which a suite was not scored by the defaults."""
        return []

    def totals(self, suite: "ScoredSuite", metric: str) -> tuple[list[Any], list[Any]]:
        """Return each row's sum of scores, which may be None, and its number of observations."""
        scores = suite.column(metric)
        return scores, [1] * len(scores)
