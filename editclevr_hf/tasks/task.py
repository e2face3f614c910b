"""The type of a task: what a model is given, and how its output is judged."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from editclevr_hf.data.source import Source
from editclevr_hf.results.description import TaskDescription
from editclevr_hf.results.result import Result
from editclevr_hf.tasks.limits import Limits

# What the judge sees of one row: the truth, and the model's output.
Evidence = TypeVar("Evidence")
# A row's scores by metric, without those that do not apply; and the cause, if the row fails.
Verdict = tuple[dict[str, float], str | None]


class Task(TaskDescription, ABC, Generic[Evidence]):
    """One way to test a model. `TaskDescription` lists the attributes that describe its results.

    Attributes:
        controls: Models with known behaviour, by name, which show what a score is worth.
    """

    controls: Mapping[str, Any] = {}

    @abstractmethod
    def judge(self, evidence: Evidence, /) -> Verdict:
        """Score one row."""

    @abstractmethod
    def score(
        self, path: Path, source: Source, limits: Limits, options: Mapping[str, Any]
    ) -> Result:
        """Score a submission. `options` is empty unless the caller left the defaults."""

    def verdict(self, evidence: Evidence) -> Verdict:
        """Score one row by `judge`, and by the metrics that have a `score` of their own."""
        scores, cause = self.judge(evidence)
        for metric in self.metrics:
            score = metric.score(evidence) if metric.score else None
            if score is not None:
                scores = {**scores, metric.name: metric.checked(score)}
        return scores, cause
