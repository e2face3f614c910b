"""Work out what a clause says of its subjects. `tokens.py` has the letters."""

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
from editclevr_hf.tasks.changes.harmless import has_any
from editclevr_hf.tasks.changes.tokens import EVENT, FACTOR, VALUE, Token, letters_of
from editclevr_hf.tasks.reading.statements import Unreadable

Change = tuple[str, str]  # an attribute and its new value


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
    if "w" in letters:
        _swap(subjects, predicate)
    elif VALUE in letters:
        for subject in subjects:
            _give_values(subject, predicate, letters_of(clause))
    elif "x" in letters:
        raise Unreadable
    else:
        changes = _events(predicate, clause) or _unspoken_events(parts, clause)
        for subject in subjects:
            subject.changes |= dict.fromkeys(changes, False)
            if not changes:
                subject.described.append(dict(subject.values))
                subject.is_singled_out |= _singles_out(parts, letters_of(clause))


def _singles_out(parts: Parts, clause: str) -> bool:
    lists_the_scene = has_any(letters_of(parts.lead), "Ah") or has_any(clause, "3s")
    if lists_the_scene or not parts.subjects:
        return False
    return "b" in clause or not has_any(clause, "BLW12")


def presence_denied(before: str, after: str) -> str:
    """Return ADDED or REMOVED for "is not there", given the letters on each side of the "not"."""
    if has_any(after, "n2"):
        return REMOVED
    if "1" in after or ("1" in before and "h" in before):
        return ADDED
    if has_any(before, "n2") or "h" not in before:
        return REMOVED
    raise Unreadable  # "There is no cone" may be true of both frames


def _events(predicate: list[Token], clause: list[Token]) -> list[Change]:
    """Return the changes in "moved", "is gone", "changed colour" or just "changed"."""
    changes = [(token.attribute, token.value) for token in predicate if token.letter == EVENT]
    for index, token in enumerate(clause):
        later = letters_of(clause[index:]) if token.text in ("missing", "absent") else ""
        if "1" in later and "2" not in later:  # "is missing in the first image"
            changes = [(PRESENCE, ADDED)]
    if (PRESENCE, ADDED) in changes and (PRESENCE, REMOVED) in changes:
        raise Unreadable
    factors = [token.attribute for token in predicate if token.letter == FACTOR]
    if factors and changes == [(POSITION, MOVED)]:  # "its hue shifted"
        return [change_of(factor) for factor in factors]
    verbs = [token.text for token in predicate if token.letter == "C"]
    if not verbs and "Z" not in letters_of(clause) and not _is_announced(predicate, clause):
        return changes
    named = {attribute for attribute, _ in changes}
    changes += [change_of(factor) for factor in factors if factor not in named]
    if not changes and verbs and verbs[-1] in ("turn", "turns", "turned"):
        return [change_of(ROTATION)]
    return changes or [(UNSTATED, UNSTATED)]


def _is_announced(predicate: list[Token], clause: list[Token]) -> bool:
    """Tell whether the verb went with an announcement: "The only change is the cube's size"."""
    return "C" in letters_of(clause) and "C" not in letters_of(predicate)


def _unspoken_events(parts: Parts, tokens: list[Token]) -> list[Change]:
    """Return the change in "there is now a cube" or "the cube is now on the left"."""
    clause = letters_of(tokens)
    if "i" in clause and ("1" in clause) != ("2" in clause):  # "only in the first image"
        return [(PRESENCE, REMOVED if "1" in clause else ADDED)]
    lead = letters_of(parts.lead)
    is_introduced = has_any(lead, "Ah")
    if has_any(clause, "13"):
        return []
    if "L" in clause and (is_introduced or "2" in clause):  # "A cube appears"
        return [(PRESENCE, ADDED)]
    compares = any(
        token.text.startswith(("closer", "nearer", "farther", "further_")) for token in tokens
    )
    is_placed = re.search("[BbL].*[SQ]", clause) and not is_introduced
    if is_placed and (compares or has_any(clause, "n2")):
        return [(POSITION, MOVED)]
    return [(PRESENCE, ADDED)] if "n" in clause else []


def _give_values(subject: Subject, predicate: list[Token], clause: str) -> None:
    """Read "turned blue", "changed from red to blue", "was red before" or "is small"."""
    events = {token.attribute for token in predicate if token.letter == EVENT}
    factors = {token.attribute for token in predicate if token.letter == FACTOR}
    is_a_shift_of_value = events == {POSITION} and factors - {POSITION}  # "hue shifted to blue"
    if not events <= {COLOR, SIZE} and not is_a_shift_of_value:
        raise Unreadable
    tells_of_a_change = has_any(clause, "CEn") or "O" in letters_of(predicate)
    is_about_before = not tells_of_a_change and has_any(clause, "b1") and "2" not in clause
    old_tokens, new_tokens = (predicate, []) if is_about_before else _old_and_new(predicate)
    new = values_in(new_tokens)
    if "x" in letters_of(predicate):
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
    if "2" not in clause and not subject.changes:
        subject.values |= new


def _old_and_new(predicate: list[Token]) -> tuple[list[Token], list[Token]]:
    """Part the values in "from red to blue", "red -> blue" or "blue instead of red"."""
    old: list[Token] = []
    new: list[Token] = []
    is_old = has_changed = False
    for token in predicate:
        if token.letter == VALUE:
            (old if is_old else new).append(token)
        elif token.letter == "O":
            is_old = True
        elif token.letter in "CT":
            if not has_changed and token.text == "→":
                old, new = old + new, []
            is_old, has_changed = False, True
    return old, new


def _swap(subjects: list[Subject], predicate: list[Token]) -> None:
    """Read "the red cube and the blue sphere swapped colours", or "... places"."""
    factors = [token.attribute for token in predicate if token.letter == FACTOR]
    if len(subjects) != 2 or len(factors) != 1 or VALUE in letters_of(predicate):
        raise Unreadable
    factor, value = change_of(factors[0])
    for subject, other in zip(subjects, reversed(subjects), strict=True):
        subject.changes[factor, other.values.get(factor, value)] = False
