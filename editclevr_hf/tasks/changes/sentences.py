"""Read the changes in plain sentences. `letters.py` has the letters.

Every clause must be harmless, or be understood. Any other may hold a claim, so it is `Unreadable`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from editclevr_hf.edits.remove import PRESENCE
from editclevr_hf.language.lexicon import Lexicon
from editclevr_hf.language.referring import fits
from editclevr_hf.tasks.changes import harmless
from editclevr_hf.tasks.changes.claims import Claim, Description, Report
from editclevr_hf.tasks.changes.clauses import clauses_of, sentences_of
from editclevr_hf.tasks.changes.grammar import (
    MAX_LETTERS,
    Parts,
    description_in,
    parts_of,
    values_in,
    without,
    without_what_stays,
)
from editclevr_hf.tasks.changes.letters import VERBS_OF_CHANGE, Letter, has_any
from editclevr_hf.tasks.changes.predicates import Subject, apply_predicate, presence_denied
from editclevr_hf.tasks.changes.tokens import Token, letters_of, tokens_of
from editclevr_hf.tasks.reading.statements import Unreadable, is_unsure, refuses

_ANNOUNCEMENT = re.compile("^[,:&;^]*[DAN]?o?F?C[Bb](?=D?F?p?[ADH]?[EVN])")  # "The change is that"
_ONLY_AN_OBJECT = re.compile("oD?[VN]")  # "Only the sphere is the same"
_SAME_AGAIN = re.compile("[,&;]*D?=N?T?D[VN]")  # "Same for the sphere"
_VALUES_THAT_STAY = re.compile("=A?V+")  # "is still green"
_BARE_DENIAL = re.compile("[,&;^]*I[Bb]?!")  # "but it did not"
_PLURAL = re.compile("[^H]*s")  # "the cubes", but not "one of the cubes"
_COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "2": 2, "3": 3, "4": 4}


@dataclass
class Prose:
    """What the sentences so far have said.

    Attributes:
        subjects: Each object that a clause has named.
        current: Those that "it" stands for.
        nothing_changed: A sentence said so, and none has made an exception.
        rest_is_same: A sentence said "nothing else changed", or "only the camera moved".
        announced: How many changes it has said there are.
    """

    lexicon: Lexicon
    subjects: list[Subject] = field(default_factory=list)
    current: list[Subject] = field(default_factory=list)
    nothing_changed: bool = False
    rest_is_same: bool = False
    mentions_the_camera: bool = False
    announced: int = 0

    def add_sentence(self, sentence: str) -> None:
        """Read one more sentence."""
        tokens = tokens_of(sentence, self.lexicon)
        letters = letters_of(tokens)
        if sentence.rstrip().endswith("?"):
            if Letter.VALUE in letters:  # unlike "What changed?", it may be a guess
                raise Unreadable
            return
        follows_the_camera, is_blamed = False, harmless.blames_the_camera(letters)
        for number, clause in enumerate(clauses_of(tokens)):
            if len(clause) > MAX_LETTERS:
                raise Unreadable
            if harmless.is_about_the_camera(clause, follows_the_camera, is_blamed):
                follows_the_camera = self.mentions_the_camera = True
                self.rest_is_same |= Letter.ONLY in letters_of(clause)
                self.current = []
            elif not (Letter.GIVEN_UP in letters and _BARE_DENIAL.fullmatch(letters_of(clause))):
                self._add_clause(clause, continues_a_sentence=number > 0)
        # "The images are the same, but the cube moved" does not contradict itself.
        contrasts = has_any(letters, Letter.BUT, Letter.EXCEPT, Letter.ONLY)
        excepts_an_object = Letter.EXCEPT in letters and not follows_the_camera
        if excepts_an_object or (contrasts and any(subject.changes for subject in self.current)):
            self.nothing_changed = False

    def claims(self) -> list[Claim]:
        """Return the claims. A repeated one counts once, unless it is of objects in two places."""
        places: dict[Claim, set[tuple[str, ...]]] = defaultdict(set)
        for subject in self.subjects:
            for claim in subject.claims():
                places[claim].add(subject.place)
        claims = []
        for claim, named in places.items():
            claims += [claim] * max(1, len(named - {()}))
        return sorted(claims)

    def _add_clause(self, tokens: list[Token], continues_a_sentence: bool) -> None:
        letters = letters_of(tokens)
        if harmless.is_small_talk(letters) or harmless.compares_two_objects(letters):
            return
        if Letter.HEDGE in letters:
            raise Unreadable
        if has_any(letters, Letter.CHANGED, Letter.EVENT) and Letter.NOT not in letters:
            tokens = without_what_stays(tokens)
        if letters.strip(",:") == "!" and tokens[-1].text in ("none", "nothing"):
            self.nothing_changed = True
        elif harmless.denies_a_change(letters_of(tokens)):
            self._add_denial(tokens)
        elif Letter.UNKNOWN in letters:
            raise Unreadable
        elif Letter.NOT in letters:
            self._add_negation(tokens, continues_a_sentence)
        else:
            self._add_statement(tokens, continues_a_sentence)

    def _add_denial(self, tokens: list[Token]) -> None:
        letters = letters_of(tokens)
        if _ONLY_AN_OBJECT.search(letters):
            raise Unreadable
        follows_a_change = any(subject.changes for subject in self.current)
        says_same = any(token.text == "same" for token in tokens)  # and not "Unchanged"
        if follows_a_change and says_same and _SAME_AGAIN.match(letters):
            raise Unreadable
        if Letter.VALUE in letters:  # a later clause may go on about this object
            parts = parts_of(tokens)
            verbs = (Letter.SAME, Letter.NOT, Letter.IS, Letter.WAS)
            if parts.subjects and not has_any(letters_of(parts.lead), *verbs):
                self._turn_to(parts, place=())
                self._note_values_that_stay(tokens)
        elif harmless.is_about_everything(tokens, self.lexicon):
            words = {token.text for token in tokens}
            if Letter.OTHER in letters or words & {"remaining", "without", "with_no"}:
                self.rest_is_same = True
            else:
                self.nothing_changed = True

    def _note_values_that_stay(self, tokens: list[Token]) -> None:
        """Take "the sphere is still green" as a description, which may be false."""
        stay = _VALUES_THAT_STAY.search(letters_of(tokens))
        if stay and Letter.NOT not in letters_of(tokens):
            values = values_in(tokens[stay.start() : stay.end()])
            for subject in self.current:
                subject.described.append(subject.values | values)

    def _add_negation(self, tokens: list[Token], continues_a_sentence: bool) -> None:
        """Read "is not the same", "is no longer red", and "is not in the second image"."""
        index = letters_of(tokens).index(Letter.NOT)
        before, after = tokens[:index], tokens[index + 1 :]
        stated, denied = letters_of(before), letters_of(after)
        if has_any(stated + denied, *VERBS_OF_CHANGE, Letter.OR, Letter.NOT):
            raise Unreadable
        changed = Token(Letter.CHANGED)
        denies_a_value = Letter.VALUE in denied and Letter.THERE not in stated
        if Letter.SAME in denied:
            after = [changed if token.letter == Letter.SAME else token for token in after]
            self._add_statement(before + after, continues_a_sentence)
        elif denies_a_value and Letter.NOW in denied:
            factors = [Token(Letter.FACTOR, "", factor) for factor in values_in(after)]
            self._add_statement([*before, changed, *factors], continues_a_sentence)
        elif denies_a_value:
            if tokens[index].text != "not" or has_any(stated, Letter.VALUE, Letter.IT):
                raise Unreadable  # only "..., not green" is harmless
        else:
            event = Token(Letter.EVENT, "", PRESENCE, presence_denied(stated, denied))
            self._add_statement([*before, *after, event], continues_a_sentence)

    def _add_statement(self, tokens: list[Token], continues_a_sentence: bool) -> None:
        letters = letters_of(tokens)
        if Letter.SAME in letters:
            raise Unreadable
        parts = parts_of(without(_ANNOUNCEMENT, tokens))
        if parts.subjects and self._is_predicate(parts, continues_a_sentence):
            parts = Parts([], [], [*parts.lead, *_joined(parts.subjects), *parts.rest])
        speaks_of_the_scene = has_any(letters, Letter.THERE, Letter.IMAGE, Letter.NUMBER)
        if parts.subjects:
            self._turn_to(parts, _place_of_subject(tokens))
        elif not self.current or (speaks_of_the_scene and Letter.VALUE not in letters):
            self.current = [Subject({})]
            self.subjects += self.current
        changes_before = sum(len(subject.changes) for subject in self.current)
        apply_predicate(self.current, parts, tokens)
        if sum(len(subject.changes) for subject in self.current) > changes_before:
            self._require_known_objects(parts, tokens)

    def _require_known_objects(self, parts: Parts, tokens: list[Token]) -> None:
        """Refuse a change of objects that no other sentence could name, or note their number."""
        if not all(subject.values for subject in self.current):
            if Letter.OTHER in letters_of(tokens):  # "Something else changed"
                raise Unreadable
            counts = [_COUNTS.get(token.text, 0) for token in tokens]  # "Two objects changed"
            self.announced = max(self.announced, *counts)
        elif any(_PLURAL.fullmatch(letters_of(words)) for words in parts.subjects):
            raise Unreadable  # "The cubes moved" does not say how many

    def _turn_to(self, parts: Parts, place: tuple[str, ...]) -> None:
        """Make a clause's subjects the current ones, unless "this cube" is the current one."""
        named = [description_in(words) for words in parts.subjects]
        points_back = len(self.current) == 1 and any(token.text == "this" for token in parts.lead)
        if points_back and all(fits(values, self.current[0].values) for values in named):
            return
        self.current = [Subject(values, place) for values in named]
        self.subjects += self.current

    def _is_predicate(self, parts: Parts, continues_a_sentence: bool) -> bool:
        """Tell whether the first values of a clause are said of an earlier one's subject."""
        lead, rest = letters_of(parts.lead), letters_of(parts.rest)
        if not self.current or Letter.THERE in lead or lead.endswith(Letter.THE):
            return False
        if not any(token.is_noun for token in parts.subjects[0]):
            return continues_a_sentence or bool(lead)  # "and turned blue", "Color: red -> blue"
        # "and became a sphere", but not "and added a sphere" or "and changed a cube to blue"
        has_verb = has_any(lead, Letter.IS, Letter.WAS, Letter.LOOKS, Letter.CHANGED, Letter.FACTOR)
        has_own_object = has_any(lead + rest, Letter.EVENT, Letter.TO)
        return continues_a_sentence and has_verb and not has_own_object


def read_sentences(text: str, lexicon: Lexicon) -> Report | None:
    """Return what prose reports, or None if it neither names a change nor denies all."""
    if refuses(text) or is_unsure(text):
        raise Unreadable
    prose = Prose(lexicon)
    for sentence in sentences_of(text):
        prose.add_sentence(sentence)
    claims = prose.claims()
    if claims and prose.nothing_changed:
        raise Unreadable
    if sum(1 for claim in claims if claim.object) < prose.announced:
        raise Unreadable
    if claims or prose.nothing_changed or (prose.rest_is_same and prose.mentions_the_camera):
        described = {_sorted(values) for subject in prose.subjects for values in subject.described}
        return Report(tuple(claims), tuple(sorted(described)))
    return None


def _place_of_subject(tokens: list[Token]) -> tuple[str, ...]:
    """Return the words before the verb that tell an object from its twin, such as "leftmost"."""
    letters = letters_of(tokens)
    start = re.search("[VN]", letters)
    verb = re.compile("[BbLCE]|$").search(letters, start.start() if start else 0)
    end = verb.start() if verb else len(tokens)
    return tuple(
        token.text for token in tokens[:end] if token.letter in (Letter.SIDE, Letter.RELATION)
    )


def _joined(subjects: list[list[Token]]) -> list[Token]:
    return [token for words in subjects for token in words]


def _sorted(values: dict[str, str]) -> Description:
    return tuple(sorted(values.items()))
