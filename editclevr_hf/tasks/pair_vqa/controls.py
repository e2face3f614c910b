"""Answers that look at no picture, and so are the same for both frames."""

from collections.abc import Sequence

from editclevr_hf.scenes.seeds import pick, stream
from editclevr_hf.scenes.world import Factors
from editclevr_hf.tasks.asking.requests import Request

_LIKELY_COUNTS = ("0", "1", "2")


def always_no(request: Request) -> str:
    """Answer every question with no."""
    return "no"


def chance(request: Request) -> str:
    """Guess an answer of the kind that the question asks for."""
    question = request.prompt.rpartition("Question: ")[2]
    id_without_frame = request.id.rpartition("-")[0]
    return pick(stream("chance", id_without_frame), _fitting_answers(question, request.factors))


def _fitting_answers(question: str, factors: Factors) -> Sequence[str]:
    if question.startswith(("How many ", "What is the number of ")):
        return _LIKELY_COUNTS
    for factor, values in factors.items():
        if question.startswith((f"What {factor} is ", f"What is the {factor} of ")):
            return values
    return "yes", "no"


CONTROLS = {"no-change": always_no, "chance": chance}
