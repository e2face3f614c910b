"""Judge one reply against a pair's edits."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from editclevr_hf.data.references import label_names, named_objects
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.graded import signed_amount
from editclevr_hf.edits.registry import grouped_by_kind, kind_named
from editclevr_hf.errors import InputError
from editclevr_hf.language.lexicon import Lexicon, lexicon_of
from editclevr_hf.language.referring import fits
from editclevr_hf.scenes.edits import EditRecord
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.changes.claims import (
    HEDGED,
    LARGER,
    SIZE,
    SMALLER,
    UNSTATED,
    Claim,
    Description,
)
from editclevr_hf.tasks.changes.entries import read_change
from editclevr_hf.tasks.changes.reading import read_changes
from editclevr_hf.tasks.changes.resolving import description_of, resolved
from editclevr_hf.tasks.reading.statements import Unreadable

_SIGN_OF_SIZE = {LARGER: 1, "large": 1, SMALLER: -1, "small": -1}


def true_changes(truth: Truth, vocabulary: Vocabulary) -> list[Claim]:
    """Return the claims of a right reply."""
    return [claim for claim, _ in _claims_and_records(truth, vocabulary)]


def as_reply(claims: Sequence[Claim]) -> str:
    """Write claims in the format that the prompt asks for."""
    entries = [
        {"object": dict(claim.object), "attribute": claim.attribute, "new_value": claim.value}
        for claim in claims
    ]
    return json.dumps({"changes": entries})


def judge_reply(reply: str, truth: Truth, vocabulary: Vocabulary) -> dict[str, float]:
    """Score a reply. One that cannot be read finds no edit, and is wrong, but is no false alarm."""
    lexicon = lexicon_of(vocabulary.factors)
    edits = [
        (_in_the_readers_words(claim, lexicon), record)
        for claim, record in _claims_and_records(truth, vocabulary)
    ]
    claims = _claims_in(reply, truth, vocabulary)
    # A graded pair asks which object changed, so a hedge on how it changed leaves that answer.
    is_graded = len(edits) == 1 and kind_named(edits[0][1].kind).unit is not None
    if claims and not is_graded and any(claim.value == HEDGED for claim in claims):
        claims = None
    unparsed = float(claims is None)
    if not edits:
        return {
            "correct": float(claims == []),
            "false_alarm": float(bool(claims)),
            "unparsed": unparsed,
        }
    true = [claim for claim, _ in edits]
    said = [_as_precise_as_the_truth(claim, edits, lexicon) for claim in claims or []]
    found = (Counter(said) & Counter(true)).total()
    is_exact = found == len(said) == len(true)
    return {
        "correct": float(is_exact),
        "change_exact": float(is_exact),
        "change_f1": 2 * found / (len(said) + len(true)),
        "change_detected": float(bool(said)),
        "change_object": float(_objects(said) == _objects(true)),
        "change_factor": float(_attributes(said) == _attributes(true)),
        "change_value": float(_values(said) == _values(true)),
        "unparsed": unparsed,
    }


def _claims_and_records(truth: Truth, vocabulary: Vocabulary) -> Iterator[tuple[Claim, EditRecord]]:
    objects, _ = named_objects(truth, vocabulary)
    for kind, records in grouped_by_kind(truth.edits):
        for record in sorted(records, key=lambda record: record.object):
            change = kind.claim(record)
            if change is not None:
                yield Claim(description_of(objects[record.object]), *change), record


def _claims_in(reply: str, truth: Truth, vocabulary: Vocabulary) -> list[Claim] | None:
    report = read_changes(reply, vocabulary.factors)
    if report is None:
        return None
    before = [label_names(ids, vocabulary) for ids in truth.before]
    after = [label_names(ids, vocabulary) for ids in truth.after]
    for factor in _factors_beyond_their_names(truth):
        claims = tuple(_without_misnamed(factor, claim, before) for claim in report.claims)
        report = replace(report, claims=claims)
    return resolved(report, before, after)


def _factors_beyond_their_names(truth: Truth) -> Iterator[str]:
    """Yield each factor whose edit is so large that its object may not look like its label."""
    for record in truth.edits:
        kind = kind_named(record.kind)
        if kind.blurred_factor and record.amount > kind.name_fits_up_to:
            yield kind.blurred_factor


def _without_misnamed(factor: str, claim: Claim, scene: Sequence[Attributes]) -> Claim:
    """Drop one factor from a claim's description, if that fits no object of the scene."""
    if claim.value == ADDED or any(fits(dict(claim.object), kind) for kind in scene):
        return claim
    others = tuple((name, value) for name, value in claim.object if name != factor)
    return replace(claim, object=others)


def _in_the_readers_words(claim: Claim, lexicon: Lexicon) -> Claim:
    try:
        return Claim(claim.object, *read_change(claim.attribute, claim.value, lexicon))
    except Unreadable:
        raise InputError(
            f'no reply could give the claim "{claim.attribute}", "{claim.value}" of this edit, '
            "since it reads as a denial; word it otherwise"
        ) from None


def _as_precise_as_the_truth(
    claim: Claim, edits: Sequence[tuple[Claim, EditRecord]], lexicon: Lexicon
) -> Claim:
    """Drop the value of "turned orange" or "grew", where a right reply says only "changed"."""
    sign = _SIGN_OF_SIZE.get(claim.value, 0) if claim.attribute == SIZE else 0
    for true, record in edits:
        if replace(claim, value=UNSTATED) != true:
            continue
        if not sign or sign * signed_amount(record) >= 0:
            return claim if claim.value == HEDGED else true
    if sign and SIZE in lexicon.names:  # of two sizes, "larger" names one
        return replace(claim, value=lexicon.value(SIZE, claim.value))
    return claim


def _objects(claims: Sequence[Claim]) -> set[Description]:
    return {claim.object for claim in claims}


def _attributes(claims: Sequence[Claim]) -> Counter[str]:
    return Counter(claim.attribute for claim in claims)


def _values(claims: Sequence[Claim]) -> Counter[tuple[str, str]]:
    return Counter((claim.attribute, claim.value) for claim in claims)
