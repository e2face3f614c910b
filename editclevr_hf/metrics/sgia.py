"""What the script of `editclevr_sgia` calls."""

from editclevr_hf.tasks.objects.evaluate_module import score_batch, summarize

__all__ = ["score_batch", "summarize"]
