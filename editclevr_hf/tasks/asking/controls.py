"""Replies that look at nothing, which show what a score is worth."""

from collections.abc import Callable

from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.scenes.seeds import pick, stream
from editclevr_hf.tasks.asking.requests import Request
from editclevr_hf.tasks.changes.claims import Claim
from editclevr_hf.tasks.changes.judging import as_reply


def no_change(request: Request) -> str:
    """To a question, it always says no."""
    return as_reply([]) if len(request.pictures) == 2 else "no"


def chance(request: Request) -> str:
    """One change of a random type of object; or one of the 28 answers."""
    rng, factors = stream("chance", request.id), request.factors
    if len(request.pictures) == 1:
        return pick(rng, ANSWERS)
    kind = {factor: pick(rng, values) for factor, values in factors.items()}
    factor = pick(rng, [factor for factor, values in factors.items() if values[1:]] or [*factors])
    value = pick(rng, [v for v in factors[factor] if v != kind[factor]] or factors[factor])
    return as_reply([Claim(tuple(kind.items()), factor, value)])


CONTROLS: dict[str, Callable[[Request], str]] = {"no-change": no_change, "chance": chance}
