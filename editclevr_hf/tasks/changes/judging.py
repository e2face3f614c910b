"""Judge one reply against a pair's edits."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from editclevr_hf.data.references import label_names
from editclevr_hf.data.truth import Truth
from editclevr_hf.errors import InputError
from editclevr_hf.language.prompts import ADDED, MOVED, POSITION, PRESENCE, REMOVED
from editclevr_hf.language.referring import fits
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.stats.metric_names import OF_EDITS
from editclevr_hf.tasks.changes.claims import Claim
from editclevr_hf.tasks.changes.reading import read_changes


def reply_text(reply: Any) -> str:
    """JSON that was already parsed is a reply too. None is a call that failed."""
    if isinstance(reply, str):
        return reply
    if isinstance(reply, Mapping | list):
        return json.dumps(reply, default=str)
    raise InputError(f"a reply is text, not {reply!r:.60}; a call that failed cannot be scored")


def true_changes(truth: Truth, vocabulary: Vocabulary) -> list[Claim]:
    before, after = (
        [label_names(ids, vocabulary) for ids in labels]
        for labels in truth.align(truth.before, truth.after)
    )
    factors = list(vocabulary.factors)
    events = [(i, factors[f], after[i][factors[f]]) for i, f in np.argwhere(truth.changed)]
    events += [(i, POSITION, MOVED) for i in truth.moved]
    events += [(i, PRESENCE, ADDED) for i in np.flatnonzero(truth.added)]
    events += [(i, PRESENCE, REMOVED) for i in np.flatnonzero(truth.removed)]
    return [Claim(tuple(sorted(before[i].items())), *change) for i, *change in events]


def as_reply(claims: Sequence[Claim]) -> str:
    entries = [
        {"object": dict(one.object), "attribute": one.attribute, "new_value": one.value}
        for one in claims
    ]
    return json.dumps({"changes": entries})


def judge_reply(reply: str, truth: Truth, vocabulary: Vocabulary) -> dict[str, float]:
    """A reply that cannot be read is wrong: it finds no edit, and raises a false alarm."""
    claims, true = read_changes(reply, vocabulary.factors), true_changes(truth, vocabulary)
    if claims is not None:
        frames = ([label_names(ids, vocabulary) for ids in x] for x in (truth.before, truth.after))
        claims = _resolved(claims, next(frames), next(frames))
    if not true:
        return {"false_alarm": float(claims != []), "unparsed": float(claims is None)}
    if not claims:
        return dict.fromkeys(OF_EDITS, 0.0) | {"unparsed": float(claims is None)}
    agree = (
        Counter(claims) == Counter(true),
        True,
        {one.object for one in claims} == {one.object for one in true},
        Counter(one.attribute for one in claims) == Counter(one.attribute for one in true),
        Counter((c.attribute, c.value) for c in claims)
        == Counter((c.attribute, c.value) for c in true),
    )
    return dict(zip(OF_EDITS, map(float, agree), strict=True)) | {"unparsed": 0.0}


def _resolved(
    claims: Sequence[Claim], before: Sequence[Attributes], after: Sequence[Attributes]
) -> list[Claim] | None:
    """With each description filled in, where it fits one type. None if they contradict each other.

    The format cannot tell twins apart, so there may be as many claims of a kind as twins.
    """
    values, room = defaultdict[Any, list[str]](list), {}
    for claim in claims:
        scene = after if (claim.attribute, claim.value) == (PRESENCE, ADDED) else before
        fitting = [tuple(sorted(kind.items())) for kind in scene if fits(dict(claim.object), kind)]
        named = fitting[0] if len(set(fitting)) == 1 else claim.object
        if not (claim.implied and (claim.attribute, claim.value) in named):
            values[named, claim.attribute].append(claim.value)
            room[named, claim.attribute] = max(1, len(fitting))
    if any(len(set(said)) > room[key] for key, said in values.items()):
        return None
    return [
        Claim(key[0], key[1], value)
        for key, said in values.items()
        for value in _within(said, room[key])
    ]


def _within(values: list[str], room: int) -> Iterator[str]:
    """A claim that is merely repeated counts once."""
    return iter(values if len(values) <= room else dict.fromkeys(values))
