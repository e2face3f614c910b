"""Replies about changes that look at nothing."""

from editclevr_hf.scenes.seeds import pick, stream
from editclevr_hf.tasks.asking.requests import Request
from editclevr_hf.tasks.changes.claims import Claim
from editclevr_hf.tasks.changes.judging import as_reply


def no_change(request: Request) -> str:
    """Say that nothing changed."""
    return as_reply([])


def chance(request: Request) -> str:
    """Claim one random change of a random type of object."""
    rng, factors = stream("chance", request.id), request.factors
    described = {factor: pick(rng, values) for factor, values in factors.items()}
    changeable = [factor for factor, values in factors.items() if len(values) > 1]
    factor = pick(rng, changeable or list(factors))
    other_values = [value for value in factors[factor] if value != described[factor]]
    value = pick(rng, other_values or factors[factor])
    return as_reply([Claim(tuple(described.items()), factor, value)])


CONTROLS = {"no-change": no_change, "chance": chance}
