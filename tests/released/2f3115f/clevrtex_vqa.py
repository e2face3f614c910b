"""Accuracy on CLEVRTex compositional VQA. The logic lives in the editclevr-hf package."""

import importlib
import importlib.util
from typing import Any

import evaluate

# Imported by name: for an import statement, `evaluate` would suggest a package from PyPI.
# A package without an origin is only the cache folders that uninstalling it left.
if not getattr(importlib.util.find_spec("editclevr_hf"), "origin", None):
    raise ImportError(
        "clevrtex_vqa needs the editclevr-hf package. Clone its repository and run "
        "`pip install .` there; no extras are needed."
    )
base = importlib.import_module("editclevr_hf.metrics.evaluate_base")
answers = importlib.import_module("editclevr_hf.metrics.answers")

_INPUTS = """
Args:
    predictions: one answer per question, as text or a class id.
    references: the questions, with `answer` and optionally `family`; or their answers alone.
    intervals: whether to add each figure's 95% interval, as METRIC_ci_low and METRIC_ci_high.
Returns:
    accuracy, n and n_invalid, overall and as `FAMILY/KEY`; and n_repeated.
"""


class CLEVRTexVQA(base.RowScoredMetric):  # type: ignore[name-defined, misc]
    def _info(self) -> Any:
        return evaluate.MetricInfo(
            description="The share of questions answered rightly, overall and by family.",
            citation="Johnson et al. CLEVR: A Diagnostic Dataset for Compositional Language and "
            "Elementary Visual Reasoning. CVPR 2017.",
            inputs_description=_INPUTS,
            features=base.FEATURES,
        )

    def _score_batch(self, predictions: Any, references: Any) -> Any:
        return answers.score_batch(predictions, references)

    def _compute(self, predictions: list[str], references: list[str], **options: Any) -> Any:
        return answers.summarize(predictions, references, **options)
