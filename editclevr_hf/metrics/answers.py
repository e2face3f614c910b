"""What the script of `clevrtex_vqa` calls."""

from editclevr_hf.tasks.vqa.evaluate_module import score_batch, summarize

__all__ = ["score_batch", "summarize"]
