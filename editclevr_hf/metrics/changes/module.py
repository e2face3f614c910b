"""What the script of `editclevr_changes` calls."""

from editclevr_hf.tasks.changes.evaluate_module import score_batch, summarize

__all__ = ["score_batch", "summarize"]
