"""The metrics of answers to questions."""

from dataclasses import replace

from editclevr_hf.stats.metric import Metric
from editclevr_hf.tasks.asking.reply_task import TRUNCATED, UNPARSED

ACCURACY = Metric("accuracy", "accuracy", "The share of questions that are answered rightly.")
# A printed result gives the number of unparsed answers, and not their share.
METRICS = (ACCURACY, replace(UNPARSED, headline=False, group=None), TRUNCATED)
