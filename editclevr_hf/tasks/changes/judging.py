"""Judge one reply against a pair's edits."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from editclevr_hf.data.references import label_names, named_objects
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.registry import grouped_by_kind
from editclevr_hf.edits.remove import PRESENCE
from editclevr_hf.language.referring import fits
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.changes.claims import Claim
from editclevr_hf.tasks.changes.reading import read_changes


def true_changes(truth: Truth, vocabulary: Vocabulary) -> list[Claim]:
    """Return the claims of a right reply."""
    objects, _ = named_objects(truth, vocabulary)
    claims = []
    for kind, records in grouped_by_kind(truth.edits):
        for record in sorted(records, key=lambda record: record.object):
            claim = kind.claim(record)
            if claim is not None:
                claims.append(Claim(_description(objects[record.object]), *claim))
    return claims


def _description(kind: Attributes) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(kind.items()))


def as_reply(claims: Sequence[Claim]) -> str:
    """Write claims in the format that the prompt asks for."""
    entries = [
        {"object": dict(claim.object), "attribute": claim.attribute, "new_value": claim.value}
        for claim in claims
    ]
    return json.dumps({"changes": entries})


def judge_reply(reply: str, truth: Truth, vocabulary: Vocabulary) -> dict[str, float]:
    """Score a reply. One that cannot be read finds no edit, and raises a false alarm."""
    true = true_changes(truth, vocabulary)
    claims = read_changes(reply, vocabulary.factors)
    if claims is not None:
        before = [label_names(ids, vocabulary) for ids in truth.before]
        after = [label_names(ids, vocabulary) for ids in truth.after]
        claims = _resolved(claims, before, after)
    unparsed = {"unparsed": float(claims is None)}
    if not true:
        return {"false_alarm": float(claims != [])} | unparsed
    claims = claims or []
    return unparsed | {
        "change_exact": float(Counter(claims) == Counter(true)),
        "change_detected": float(bool(claims)),
        "change_object": float(_objects(claims) == _objects(true)),
        "change_factor": float(_attributes(claims) == _attributes(true)),
        "change_value": float(_values(claims) == _values(true)),
    }


def _objects(claims: Sequence[Claim]) -> set[tuple[tuple[str, str], ...]]:
    return {claim.object for claim in claims}


def _attributes(claims: Sequence[Claim]) -> Counter[str]:
    return Counter(claim.attribute for claim in claims)


def _values(claims: Sequence[Claim]) -> Counter[tuple[str, str]]:
    return Counter((claim.attribute, claim.value) for claim in claims)


def _resolved(
    claims: Sequence[Claim], before: Sequence[Attributes], after: Sequence[Attributes]
) -> list[Claim] | None:
    """Complete each description that fits one type. Return None if claims contradict each other.

    The format cannot tell twins apart, so there may be as many claims of a kind as twins.
    """
    values_said: dict[tuple[Any, str], list[str]] = defaultdict(list)
    twins = {}
    for claim in claims:
        scene = after if (claim.attribute, claim.value) == (PRESENCE, ADDED) else before
        fitting = [_description(kind) for kind in scene if fits(dict(claim.object), kind)]
        named = fitting[0] if len(set(fitting)) == 1 else claim.object
        if claim.implied and (claim.attribute, claim.value) in named:
            continue  # the object has that value already
        values_said[named, claim.attribute].append(claim.value)
        twins[named, claim.attribute] = max(1, len(fitting))
    resolved = []
    for (named, attribute), values in values_said.items():
        if len(values) > twins[named, attribute]:
            values = list(dict.fromkeys(values))  # a claim that is merely repeated counts once
        if len(values) > twins[named, attribute]:
            return None
        resolved += [Claim(named, attribute, value) for value in values]
    return resolved
