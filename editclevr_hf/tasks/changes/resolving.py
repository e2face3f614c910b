"""Hold what a reply reports against the scene, to find which object each claim is about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.remove import PRESENCE
from editclevr_hf.language.referring import fits
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.tasks.changes.claims import (
    HEDGED,
    MAX_CLAIMS,
    UNSTATED,
    Claim,
    Description,
    Report,
)


def description_of(kind: Attributes) -> Description:
    return tuple(sorted(kind.items()))


def resolved(
    report: Report, before: Sequence[Attributes], after: Sequence[Attributes]
) -> list[Claim] | None:
    """Return the claims, with each description completed if it fits one type of object.

    Return None if the reply describes an object that neither the before frame nor its own claims
    account for, since that may be meant as one more change.
    """
    values_said: dict[tuple[Description, str], list[str]] = defaultdict(list)
    twins = {}
    for claim in report.claims:
        scene = after if (claim.attribute, claim.value) == (PRESENCE, ADDED) else before
        fitting = [description_of(kind) for kind in scene if fits(dict(claim.object), kind)]
        named = fitting[0] if len(set(fitting)) == 1 else claim.object
        if claim.implied and (claim.attribute, claim.value) in named:
            continue  # the object has that value already
        values_said[named, claim.attribute].append(claim.value)
        twins[named, claim.attribute] = max(1, len(fitting))
    claims = []
    for (named, attribute), values in values_said.items():
        kept = _values_that_count(values, twins[named, attribute])
        claims += [Claim(named, attribute, value) for value in kept]
    if len(claims) > MAX_CLAIMS or (report.claims and not claims):
        return None
    claims = [claim for claim in claims if not any(_says_less(claim, other) for other in claims)]
    known = [*before, *_objects_after(claims)]
    if not all(any(fits(dict(words), kind) for kind in known) for words in report.described):
        return None
    return claims


def _values_that_count(values: list[str], twins: int) -> list[str]:
    """The format cannot tell twins apart, so one attribute may have as many claims as twins."""
    if len(values) > twins:
        values = list(dict.fromkeys(values))  # a claim that is merely repeated counts once
    if len(values) > twins and UNSTATED in values:
        values.remove(UNSTATED)
    return values if len(values) <= twins else [HEDGED]


def _says_less(claim: Claim, other: Claim) -> bool:
    """Tell whether a claim only leads up to another, as "one object changed colour" does."""
    if claim == other or not set(claim.object) <= set(other.object):
        return False
    vaguer = (replace(other, value=UNSTATED), Claim(other.object, UNSTATED, UNSTATED))
    if replace(claim, object=other.object) in vaguer:
        return True
    return not claim.object and (claim.attribute, claim.value) == (other.attribute, other.value)


def _objects_after(claims: Sequence[Claim]) -> list[Attributes]:
    """Return the objects that claims are about, as the claims leave them."""
    objects: dict[Description, dict[str, str]] = {}
    for claim in claims:
        objects.setdefault(claim.object, dict(claim.object))[claim.attribute] = claim.value
    return list(objects.values())
