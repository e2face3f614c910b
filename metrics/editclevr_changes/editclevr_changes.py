"""Replies that say what changed in a pair. The logic lives in the editclevr-hf package."""

import importlib
import importlib.util
from typing import Any

import evaluate

# Imported by name: for an import statement, `evaluate` would suggest a package from PyPI.
# A package without an origin is only the cache folders that uninstalling it left.
if not getattr(importlib.util.find_spec("editclevr_hf"), "origin", None):
    raise ImportError(
        "editclevr_changes needs the editclevr-hf package. Clone its repository and run "
        "`pip install .` there; no extras are needed."
    )
base = importlib.import_module("editclevr_hf.metrics.evaluate_base")
changes = importlib.import_module("editclevr_hf.metrics.changes.module")

_INPUTS = """
Args:
    predictions: a model's reply to each pair, as text.
    references: the pairs' rows.
    intervals: whether to add each figure's 95% interval, as METRIC_ci_low and METRIC_ci_high.
Returns:
    correct (rank by this), unparsed and truncated on all pairs; change_exact, change_f1,
    change_detected, change_object, change_factor and change_value on those with an edit; and
    false_alarm on those without: overall, and as `SUITE/METRIC`.
"""


class EditCLEVRChanges(base.RowScoredMetric):  # type: ignore[name-defined, misc]
    def _info(self) -> Any:
        return evaluate.MetricInfo(
            description="Does a reply name what changed between two frames, and nothing else?",
            citation="Karnam and Sathish. EditCLEVR: A Paired-Scene Intervention Benchmark for "
            "Compositional Faithfulness of Object-Centric Representations.",
            inputs_description=_INPUTS,
            features=base.FEATURES,
        )

    def _score_batch(self, predictions: Any, references: Any) -> Any:
        return changes.score_batch(predictions, references)

    def _compute(self, predictions: list[str], references: list[str], **options: Any) -> Any:
        return changes.summarize(predictions, references, **options)
