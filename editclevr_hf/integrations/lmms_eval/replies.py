"""Score what lmms-eval hands a task as a model's replies."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.replies.failures import FailedCallError
from editclevr_hf.tasks.replies.rows import mean_over_repeats
from editclevr_hf.tasks.replies.text import reply_text


def score_replies(
    task: ReplyTask[Any], doc: Mapping[str, Any], replies: Sequence[Any]
) -> dict[str, float]:
    """Score a row by the mean of its replies. A failed call counts in `failed`, and nowhere else.

    lmms-eval has retried it by then, and an error here would lose the replies of the whole run.
    """
    scores = []
    for reply in replies:
        if reply != "":  # which its clients give for a failed call, and it makes of None
            with suppress(FailedCallError):
                scores.append(task.score_alone(reply_text(reply), doc))
    return mean_over_repeats(scores) | {"failed": 1 - len(scores) / len(replies)}
