"""The metrics of answers to questions about a pair. Each is a pair's share of its questions."""

from dataclasses import replace

from editclevr_hf.stats.metric import Metric
from editclevr_hf.tasks.asking.reply_task import UNPARSED

METRICS = (
    Metric(
        "pair_accuracy",
        "pair accuracy",
        "The share of questions that are answered rightly for both frames. Rank by this.",
    ),
    Metric(
        "flip_accuracy",
        "flip accuracy",
        "Pair accuracy on the questions whose answer the edit changes. A model that ignores the "
        "image scores 0.",
    ),
    Metric(
        "hold_accuracy",
        "hold accuracy",
        "Pair accuracy on the questions whose answer stays the same. A blind guess gets some.",
    ),
    replace(UNPARSED, headline=False),
)
