"""What the package's evaluate modules share."""

from typing import Any

import datasets
import evaluate

# Rows are checked and scored as they are added, so only their scores are stored, as text.
FEATURES = datasets.Features(
    {"predictions": datasets.Value("string"), "references": datasets.Value("string")}
)


class RowScoredMetric(evaluate.Metric):  # type: ignore[misc]
    """A refused batch stores nothing, and leaves what was added before it."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._first_id, self._rounds = self.experiment_id, 0

    def _score_batch(self, predictions: Any, references: Any) -> tuple[list[str], list[str]]:
        raise NotImplementedError

    def add_batch(self, *, predictions: Any = None, references: Any = None) -> None:
        """Check, score and keep a batch."""
        scores, groups = self._score_batch(predictions, references)
        super().add_batch(predictions=scores, references=groups)

    def add(self, *, prediction: Any = None, reference: Any = None) -> None:
        """Check, score and keep one row."""
        self.add_batch(predictions=[prediction], references=[reference])

    def compute(self, *, predictions: Any = None, references: Any = None) -> Any:
        """Average all that was added, and start afresh. Only process 0 gets the result."""
        if self.writer is None and predictions is None and references is None:
            self.add_batch(predictions=[], references=[])  # a process without rows still reports
        result = super().compute(predictions=predictions, references=references)
        # Processes meet through lock files named by this id, and hang on those of a past round.
        self._rounds += 1
        self.info.experiment_id = f"{self._first_id}-round{self._rounds}"
        return result
