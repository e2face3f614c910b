"""Read the changes in plain sentences. `tokens.py` has the letters.

Every clause must be harmless, or be understood. Any other may hold a claim, so it is `Unreadable`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.move import MOVED, POSITION
from editclevr_hf.edits.remove import PRESENCE, REMOVED
from editclevr_hf.language.lexicon import Lexicon
from editclevr_hf.language.referring import fits
from editclevr_hf.tasks.changes import harmless
from editclevr_hf.tasks.changes.claims import UNSTATED, Claim, Description, Report
from editclevr_hf.tasks.changes.clauses import clauses_of, sentences_of
from editclevr_hf.tasks.changes.grammar import (
    MAX_LETTERS,
    Parts,
    description_in,
    parts_of,
    without,
    without_what_stays,
)
from editclevr_hf.tasks.changes.harmless import has_any
from editclevr_hf.tasks.changes.predicates import Subject, apply_predicate, presence_denied
from editclevr_hf.tasks.changes.tokens import VALUE, Token, letters_of, tokens_of
from editclevr_hf.tasks.reading.statements import Unreadable, refuses

_ANNOUNCEMENT = re.compile("^[,:&;^]*[DAN]?o?F?C[Bb](?=D?F?p?[ADH]?[EVN])")  # "The change is that"
_MORE = ("also", "too", "as_well", "additionally", "alternatively")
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
            if VALUE in letters:  # unlike "What changed?", it may be a guess
                raise Unreadable
            return
        follows_the_camera, is_blamed = False, harmless.blames_the_camera(letters)
        for number, clause in enumerate(clauses_of(tokens)):
            if len(clause) > MAX_LETTERS:
                raise Unreadable
            if harmless.is_about_the_camera(clause, follows_the_camera, is_blamed):
                follows_the_camera = self.mentions_the_camera = True
                self.rest_is_same |= "o" in letters_of(clause)
                self.current = []
            else:
                self._add_clause(clause, continues_a_sentence=number > 0)
        makes_an_exception = has_any(letters, "^Zo") and any(s.changes for s in self.current)
        if makes_an_exception or ("Z" in letters and not follows_the_camera):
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
        if "X" in letters:
            raise Unreadable
        if has_any(letters, "CE") and "!" not in letters:
            tokens = without_what_stays(tokens)
        if letters.strip(",:") == "!" and tokens[-1].text in ("none", "nothing"):
            self.nothing_changed = True
        elif harmless.denies_a_change(letters_of(tokens)):
            self._add_denial(tokens)
        elif "?" in letters:
            raise Unreadable
        elif "!" in letters:
            self._add_negation(tokens, continues_a_sentence)
        else:
            self._add_statement(tokens, continues_a_sentence)

    def _add_denial(self, tokens: list[Token]) -> None:
        letters = letters_of(tokens)
        if re.search("oD?[VN]", letters):  # "Only the sphere is the same"
            raise Unreadable
        if VALUE in letters:  # a later clause may go on about this object
            parts = parts_of(tokens)
            if parts.subjects and not has_any(letters_of(parts.lead), "=!Bb"):
                self._turn_to(parts, place=())
        elif harmless.is_about_everything(tokens, self.lexicon):
            is_partial = "R" in letters or any(token.text == "remaining" for token in tokens)
            if is_partial or tokens[0].text in ("without", "with_no"):
                self.rest_is_same = True
            else:
                self.nothing_changed = True

    def _add_negation(self, tokens: list[Token], continues_a_sentence: bool) -> None:
        """Read "is not the same", "is no longer red", and "is not in the second image"."""
        index = letters_of(tokens).index("!")
        before, after = tokens[:index], tokens[index + 1 :]
        denied = letters_of(after)
        if has_any(letters_of(tokens), "CEwx") or "!" in denied:
            raise Unreadable
        if "=" in denied:
            after = [Token("C") if token.letter == "=" else token for token in after]
            self._add_statement(before + after, continues_a_sentence)
        elif VALUE in denied and "h" not in letters_of(before):
            if "n" in denied:
                factors = [
                    Token("F", "", token.attribute) for token in after if token.letter == "V"
                ]
                self._add_statement([*before, Token("C"), *factors], continues_a_sentence)
            elif tokens[index].text != "not" or has_any(letters_of(before), "VI"):
                raise Unreadable  # only "..., not green" is harmless
        else:
            event = Token("E", "", PRESENCE, presence_denied(letters_of(before), denied))
            self._add_statement([*before, *after, event], continues_a_sentence)

    def _add_statement(self, tokens: list[Token], continues_a_sentence: bool) -> None:
        letters = letters_of(tokens)
        if "=" in letters:
            raise Unreadable
        parts = parts_of(without(_ANNOUNCEMENT, tokens))
        if parts.subjects and self._is_predicate(parts, continues_a_sentence):
            parts = Parts([], [], [*parts.lead, *_joined(parts.subjects), *parts.rest])
        if parts.subjects:
            self._turn_to(parts, _place_of_subject(tokens))
        elif not self.current or (VALUE not in letters and has_any(letters, "hW#")):
            self.current = [Subject({})]
            self.subjects += self.current
        changes_before = sum(len(subject.changes) for subject in self.current)
        apply_predicate(self.current, parts, tokens)
        has_news = sum(len(subject.changes) for subject in self.current) > changes_before

        if not has_news:
            return
        if not all(subject.values for subject in self.current):
            if "R" in letters:  # "Something else changed"
                raise Unreadable
            counts = [_COUNTS.get(token.text, 0) for token in tokens]  # "Two objects changed"
            self.announced = max(self.announced, *counts)
        elif any(re.fullmatch("[^H]*s", letters_of(words)) for words in parts.subjects):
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
        if not self.current or has_any(lead, "h") or lead.endswith("D"):
            return False
        if not any(token.is_noun for token in parts.subjects[0]):
            return continues_a_sentence or bool(lead)  # "and turned blue", "Color: red -> blue"
        # "and became a sphere", but not "and added a sphere" or "and changed a cube to blue"
        return continues_a_sentence and has_any(lead, "BbLCF") and not has_any(lead + rest, "ET")


def read_sentences(text: str, lexicon: Lexicon) -> Report | None:
    """Return what prose reports, or None if it neither names a change nor denies all."""
    if refuses(text):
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


def contradicts(text: str, report: Report, lexicon: Lexicon) -> bool:
    """Tell whether the prose after a reply's JSON gives another answer, or adds to it.

    Such prose mostly explains. So a sentence that is not understood counts only if it names an
    object or a value, and says "also", or offers an alternative.
    """
    prose = Prose(lexicon)
    for sentence in sentences_of(text):
        tokens = tokens_of(sentence, lexicon)
        if "K" in letters_of(tokens) and "L" in letters_of(tokens):
            continue  # "The sphere looks darker, but that is just the light"
        try:
            prose.add_sentence(sentence)
        except Unreadable:
            offers_more = any(token.text in _MORE for token in tokens) or tokens[0].text == "or"
            if offers_more and VALUE in letters_of(tokens):
                return True
    prose.subjects = [subject for subject in prose.subjects if subject.changes]
    if report.claims and prose.nothing_changed and not prose.claims():
        return True
    reported = set(report.claims[:MAX_LETTERS])
    definite = {claim for claim in prose.claims() if claim.object and not claim.implied}
    return any(not any(_restates(claim, other) for other in reported) for claim in definite)


def _restates(claim: Claim, reported: Claim) -> bool:
    known = dict(reported.object)
    for factor, value in claim.object:
        if known.get(factor, value) != value and (factor, value) != _change(reported):
            return False
    if claim.attribute == UNSTATED:
        return True
    if _change(claim) == (POSITION, MOVED) and reported.value in (ADDED, REMOVED):
        return True  # "it is now behind the cube"
    is_open = UNSTATED in (claim.value, reported.value)
    agrees = claim.value.startswith(reported.value)  # so does "larger" with "large"
    return claim.attribute == reported.attribute and (is_open or agrees)


def _change(claim: Claim) -> tuple[str, str]:
    return claim.attribute, claim.value


def _place_of_subject(tokens: list[Token]) -> tuple[str, ...]:
    """Return the words before the verb that tell an object from its twin, such as "leftmost"."""
    letters = letters_of(tokens)
    start = re.search("[VN]", letters)
    verb = re.compile("[BbLCE]|$").search(letters, start.start() if start else 0)
    end = verb.start() if verb else len(tokens)
    return tuple(token.text for token in tokens[:end] if token.letter in "SQ")


def _joined(subjects: list[list[Token]]) -> list[Token]:
    return [token for words in subjects for token in words]


def _sorted(values: dict[str, str]) -> Description:
    return tuple(sorted(values.items()))
