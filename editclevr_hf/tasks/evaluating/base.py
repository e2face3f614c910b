"""What the package's evaluate modules share."""

import inspect
import os
from pathlib import Path
from typing import Any

import datasets
import evaluate

from editclevr_hf.errors import InputError
from editclevr_hf.hub.metric_scripts import load_metric
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.tasks.evaluating.rendezvous import Round

# Rows are checked and scored as they are added, so only their scores are kept, as text.
FEATURES = datasets.Features(
    {"predictions": datasets.Value("string"), "references": datasets.Value("string")}
)
_OPTIONS = ("config_name", "num_process", "process_id", "experiment_id", "timeout")
_FOLDER_NAME_LENGTH = 16


class RowScoredMetric(evaluate.Metric):  # type: ignore[misc]
    """A metric that scores rows as they are added, and averages them in `compute`.

    A refused batch stores nothing, and leaves what was added before it.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.info.module_name = self.name
        self._rows: list[tuple[str, str]] = []
        self._round: Round | None = None

    @property
    def name(self) -> str:
        """Return the script's name, where `evaluate` would derive one from the class's."""
        return type(self).__module__.rpartition(".")[2]

    def __len__(self) -> int:
        return len(self._rows)

    def __reduce__(self) -> tuple[Any, ...]:
        # The class lives in a module that only `evaluate.load` can import.
        options = {name: getattr(self, name) for name in _OPTIONS}
        options["cache_dir"] = self._data_dir_root
        state = {"_rows": list(self._rows)}
        return _load_again, (self.name, options), state

    def _score_batch(self, predictions: Any, references: Any) -> tuple[list[str], list[str]]:
        """Return two texts for each row: its scores, and what they are grouped by."""
        raise NotImplementedError

    def add_batch(self, *, predictions: Any = None, references: Any = None) -> None:
        """Check, score and keep a batch."""
        self._join_round()
        scores, descriptions = self._score_batch(predictions, references)
        self._rows += zip(scores, descriptions, strict=True)

    def add(
        self,
        *,
        prediction: Any = None,
        reference: Any = None,
        predictions: Any = None,
        references: Any = None,
    ) -> None:
        """Check, score and keep one row. As in `evaluate`, the names may be plural."""
        self.add_batch(
            predictions=[predictions if prediction is None else prediction],
            references=[references if reference is None else reference],
        )

    def compute(
        self, *, predictions: Any = None, references: Any = None, intervals: bool = False
    ) -> Any:
        """Average all that was added, and start afresh. Only process 0 gets the result."""
        if intervals and "options" not in inspect.signature(self._compute).parameters:
            raise InputError("this script is too old to give intervals; run `editclevr register`")
        self._join_round()
        if predictions is not None or references is not None:
            self.add_batch(predictions=predictions, references=references)
        rows = self._round.gather(self._rows) if self._round else self._rows
        self._rows, self._round = [], None
        if rows is None:
            return None
        options = {"intervals": True} if intervals else {}
        scores = [score for score, _ in rows]
        descriptions = [description for _, description in rows]
        return self._compute(scores, descriptions, **options)

    def _join_round(self) -> None:
        """Meet the other processes, if there are any, once before each `compute`."""
        if self.num_process > 1 and self._round is None:
            # The port tells apart two torchrun jobs that left the experiment's name as it was.
            name = digest_of(self.experiment_id, self.num_process, os.environ.get("MASTER_PORT"))
            folder = Path(self.data_dir, name[:_FOLDER_NAME_LENGTH])
            self._round = Round(folder, self.process_id, self.num_process, self.timeout)


def _load_again(name: str, options: dict[str, Any]) -> Any:
    return load_metric(name, **options)
