"""What every metric script builds on."""

from editclevr_hf.tasks.evaluating.base import FEATURES, RowScoredMetric

__all__ = ["FEATURES", "RowScoredMetric"]
