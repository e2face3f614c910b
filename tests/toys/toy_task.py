"""A task of a user's own: how many objects does each frame of a pair have?"""

from editclevr_hf.stats.metric import Metric
from editclevr_hf.tasks.asking.pair_task import PairTask, Prompt

QUESTION = "How many objects are there? Reply with the number alone."

METRICS = (
    Metric("both_counts", "both counts", "Both frames' objects are counted rightly."),
    Metric(
        "count_error",
        "count error",
        "By how many objects the count of the after frame is off, up to 10.",
        better="lower",
        proportion=False,
        bounds=(0, 10),
    ),
)
CAUSES = {"miscounted": "a frame was miscounted"}
CONTROLS = {"always-four": lambda request: "4"}


class Counting(PairTask):
    name = "counting"
    metrics = METRICS
    ranked_by = "both_counts"
    also_shown = ("count_error",)
    causes = CAUSES
    controls = CONTROLS

    def prompts(self, pair):
        return [
            Prompt(QUESTION, frames=[frame], key=frame, answer=pair.count(frame))
            for frame in ("before", "after")
        ]

    def judge(self, pair):
        errors = [
            min(abs(int(reply) - prompt.answer), 10) if reply.isdecimal() else 10
            for prompt, reply in zip(pair.prompts, pair.replies, strict=True)
        ]
        is_right = errors == [0, 0]
        scores = {"both_counts": is_right, "count_error": errors[1]}
        return scores, None if is_right else "miscounted"


TASK = Counting()
