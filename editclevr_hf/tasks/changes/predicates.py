"""Work out what a clause says of its subjects. `letters.py` has the letters."""

import re
from dataclasses import dataclass, field

from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.move import MOVED, POSITION
from editclevr_hf.edits.remove import PRESENCE, REMOVED
from editclevr_hf.tasks.changes.claims import (
    COLOR,
    HEDGED,
    ROTATION,
    SIZE,
    UNSTATED,
    Claim,
    change_of,
)
from editclevr_hf.tasks.changes.grammar import Parts, description_in, values_in
from editclevr_hf.tasks.changes.letters import Letter, has_any
from editclevr_hf.tasks.changes.tokens import Token, letters_of
from editclevr_hf.tasks.reading.statements import Unreadable

Change = tuple[str, str]  # an attribute and its new value

_COMPARED_PLACES = ("closer", "nearer", "farther", "further_")
_PLACE_AFTER_A_VERB = re.compile("[BbL].*[SQ]")  # "is behind the cube"


@dataclass
class Subject:
    """An object that prose speaks of. A later clause may add to it: "... but it was red before".

    Attributes:
        values: Its description in the before frame.
        place: The words that say where it is.
        changes: Each with whether it is `implied`, as in a `Claim`.
        described: What it is said to be like, in either frame.
        is_singled_out: Whether it is named as in "the cube." or "the cube was there".
    """

    values: dict[str, str]
    place: tuple[str, ...] = ()
    changes: dict[Change, bool] = field(default_factory=dict)
    described: list[dict[str, str]] = field(default_factory=list)
    is_singled_out: bool = False

    def claims(self) -> list[Claim]:
        description = tuple(sorted(self.values.items()))
        if self.is_singled_out and self.values and not self.changes:
            # Asked which objects changed, a reply may just name them.
            return [Claim(description, UNSTATED, UNSTATED)]
        return [Claim(description, *change, implied) for change, implied in self.changes.items()]


def apply_predicate(subjects: list[Subject], parts: Parts, clause: list[Token]) -> None:
    """Add to the subjects what a clause says of them. `parts` are those of that clause."""
    predicate = parts.lead + parts.rest
    letters = letters_of(predicate)
    if Letter.SWAPPED in letters:
        _swap(subjects, predicate)
    elif Letter.VALUE in letters:
        for subject in subjects:
            _give_values(subject, predicate, letters_of(clause))
    elif Letter.OR in letters:
        raise Unreadable
    else:
        changes = _events(predicate, clause) or _unspoken_events(parts, clause)
        for subject in subjects:
            subject.changes |= dict.fromkeys(changes, False)
            if not changes:
                subject.described.append(dict(subject.values))
                subject.is_singled_out |= _singles_out(parts, letters_of(clause))


def _singles_out(parts: Parts, clause: str) -> bool:
    """Tell whether a clause names an object as if it had changed, and does not list the scene."""
    if not parts.subjects or _is_introduced(parts):
        return False
    if has_any(clause, Letter.BOTH_IMAGES, Letter.PLURAL):
        return False
    describes = has_any(clause, Letter.IS, Letter.LOOKS, Letter.IMAGE, Letter.BEFORE, Letter.AFTER)
    return Letter.WAS in clause or not describes


def _is_introduced(parts: Parts) -> bool:
    """Tell "a cube" and "there is the cube" from "the cube"."""
    return has_any(letters_of(parts.lead), Letter.A, Letter.THERE)


def presence_denied(before: str, after: str) -> str:
    """Return ADDED or REMOVED for "is not there", given the letters on each side of the "not"."""
    if has_any(after, Letter.NOW, Letter.AFTER):
        return REMOVED
    if Letter.BEFORE in after or (Letter.BEFORE in before and Letter.THERE in before):
        return ADDED
    if has_any(before, Letter.NOW, Letter.AFTER) or Letter.THERE not in before:
        return REMOVED
    raise Unreadable  # "There is no cone" may be true of both frames


def _events(predicate: list[Token], clause: list[Token]) -> list[Change]:
    """Return the changes in "moved", "is gone", "changed colour" or just "changed"."""
    changes = [
        (token.attribute, token.value) for token in predicate if token.letter == Letter.EVENT
    ]
    for index, token in enumerate(clause):
        later = letters_of(clause[index:]) if token.text in ("missing", "absent") else ""
        if Letter.BEFORE in later and Letter.AFTER not in later:  # "is missing in the first image"
            changes = [(PRESENCE, ADDED)]
    if (PRESENCE, ADDED) in changes and (PRESENCE, REMOVED) in changes:
        raise Unreadable
    factors = [token.attribute for token in predicate if token.letter == Letter.FACTOR]
    if factors and changes == [(POSITION, MOVED)]:  # "its hue shifted"
        return [change_of(factor) for factor in factors]
    verbs = [token.text for token in predicate if token.letter == Letter.CHANGED]
    # The verb may be outside the predicate: "The only change is the cube's size".
    if not has_any(letters_of(clause), Letter.CHANGED, Letter.EXCEPT):
        return changes
    named = {attribute for attribute, _ in changes}
    changes += [change_of(factor) for factor in factors if factor not in named]
    if not changes and verbs and verbs[-1] in ("turn", "turns", "turned"):
        return [change_of(ROTATION)]
    return changes or [(UNSTATED, UNSTATED)]


def _unspoken_events(parts: Parts, tokens: list[Token]) -> list[Change]:
    """Return the change in "there is now a cube" or "the cube is now on the left"."""
    clause = letters_of(tokens)
    names_one_frame = (Letter.BEFORE in clause) != (Letter.AFTER in clause)
    if Letter.ONLY_IN in clause and names_one_frame:
        return [(PRESENCE, REMOVED if Letter.BEFORE in clause else ADDED)]
    is_introduced = _is_introduced(parts)
    if has_any(clause, Letter.BEFORE, Letter.BOTH_IMAGES):
        return []
    if Letter.LOOKS in clause and (is_introduced or Letter.AFTER in clause):  # "A cube appears"
        return [(PRESENCE, ADDED)]
    compares = any(token.text.startswith(_COMPARED_PLACES) for token in tokens)
    is_placed = _PLACE_AFTER_A_VERB.search(clause) and not is_introduced
    if is_placed and (compares or has_any(clause, Letter.NOW, Letter.AFTER)):
        return [(POSITION, MOVED)]
    return [(PRESENCE, ADDED)] if Letter.NOW in clause else []


def _give_values(subject: Subject, predicate: list[Token], clause: str) -> None:
    """Read "turned blue", "changed from red to blue", "was red before" or "is small"."""
    events = {token.attribute for token in predicate if token.letter == Letter.EVENT}
    factors = {token.attribute for token in predicate if token.letter == Letter.FACTOR}
    is_a_shift_of_value = events == {POSITION} and factors - {POSITION}  # "hue shifted to blue"
    if not events <= {COLOR, SIZE} and not is_a_shift_of_value:
        raise Unreadable
    names_an_old_value = Letter.FROM in letters_of(predicate)
    has_a_verb_of_change = has_any(clause, Letter.CHANGED, Letter.EVENT, Letter.NOW)
    tells_of_a_change = has_a_verb_of_change or names_an_old_value
    is_past = has_any(clause, Letter.WAS, Letter.BEFORE) and Letter.AFTER not in clause
    is_about_before = is_past and not tells_of_a_change
    old_tokens, new_tokens = (predicate, []) if is_about_before else _old_and_new(predicate)
    new = values_in(new_tokens)
    if Letter.OR in letters_of(predicate):
        new = dict.fromkeys(new, HEDGED)

    for factor, value in description_in(old_tokens).items():
        named = subject.values.get(factor, value)
        # In "the blue cube was red before", the subject is named as it is after.
        if named != value and new.setdefault(factor, named) != named:
            raise Unreadable
        subject.values[factor] = value
    differing = {
        factor: value for factor, value in new.items() if subject.values.get(factor) != value
    }
    # "The red cube is blue" needs no verb of change.
    if tells_of_a_change or differing.keys() & subject.values.keys():
        if not differing:
            raise Unreadable
        subject.changes |= dict.fromkeys(differing.items(), len(new) > 1)
        if tells_of_a_change:
            unvalued = (factors | (events - {POSITION})) - new.keys()
            subject.changes |= dict.fromkeys(map(change_of, unvalued), False)
        return
    subject.described.append(subject.values | new)
    if Letter.AFTER not in clause and not subject.changes:
        subject.values |= new


def _old_and_new(predicate: list[Token]) -> tuple[list[Token], list[Token]]:
    """Part the values in "from red to blue", "red -> blue" or "blue instead of red"."""
    old: list[Token] = []
    new: list[Token] = []
    is_old = has_changed = False
    for token in predicate:
        if token.letter == Letter.VALUE:
            (old if is_old else new).append(token)
        elif token.letter == Letter.FROM:
            is_old = True
        elif token.letter in (Letter.CHANGED, Letter.TO):
            if not has_changed and token.text == "→":
                old, new = old + new, []
            is_old, has_changed = False, True
    return old, new


def _swap(subjects: list[Subject], predicate: list[Token]) -> None:
    """Read "the red cube and the blue sphere swapped colours", or "... places"."""
    factors = [token.attribute for token in predicate if token.letter == Letter.FACTOR]
    if len(subjects) != 2 or len(factors) != 1 or Letter.VALUE in letters_of(predicate):
        raise Unreadable
    factor, value = change_of(factors[0])
    for subject, other in zip(subjects, reversed(subjects), strict=True):
        subject.changes[factor, other.values.get(factor, value)] = False
