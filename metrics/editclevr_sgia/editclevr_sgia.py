"""SGIA and the other row metrics of EditCLEVR. The logic lives in the editclevr-hf package."""

import importlib
import importlib.util
from typing import Any

import evaluate

# Imported by name: for an import statement, `evaluate` would suggest a package from PyPI.
# A package without an origin is only the cache folders that uninstalling it left.
if not getattr(importlib.util.find_spec("editclevr_hf"), "origin", None):
    raise ImportError(
        "editclevr_sgia needs the editclevr-hf package. Clone its repository and run "
        "`pip install .` there; no extras are needed."
    )
base = importlib.import_module("editclevr_hf.metrics.evaluate_base")
sgia = importlib.import_module("editclevr_hf.metrics.sgia")

_INPUTS = """
Args:
    predictions: per pair, decoded `objects_before` and `objects_after`, in the reference's order;
        and for EOA, CLS and NED, `vectors_before` and `vectors_after`, or `change`.
    references: EditCLEVR rows.
    intervals: whether to add each figure's 95% interval, as METRIC_ci_low and METRIC_ci_high.
Returns:
    sgia, delta_sgia, tfa, nfp, uop, scene_graph_exact, eoa, cls and ned, with counts, overall
    and as `SUITE/METRIC`. A metric with no rows is left out. A pair that is added twice counts
    once, and n_repeated says how many were dropped. Graded pairs give which_object and threshold
    instead, from the vectors or `change`.
"""


class EditCLEVRSGIA(base.RowScoredMetric):  # type: ignore[name-defined, misc]
    def _info(self) -> Any:
        return evaluate.MetricInfo(
            description="Does a decoded scene graph change at the edited site, and only there?",
            citation="Karnam and Sathish. EditCLEVR: A Paired-Scene Intervention Benchmark for "
            "Compositional Faithfulness of Object-Centric Representations.",
            inputs_description=_INPUTS,
            features=base.FEATURES,
        )

    def _score_batch(self, predictions: Any, references: Any) -> Any:
        return sgia.score_batch(predictions, references)

    def _compute(self, predictions: list[str], references: list[str], **options: Any) -> Any:
        return sgia.summarize(predictions, references, **options)
