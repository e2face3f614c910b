"""A small grammar of clauses that tell of a change.

Each word that matters becomes a token with a letter, and regular expressions are matched on the
letters. "The red cube has turned blue" is DVVCV, since "has" does not matter.

    V  a value    N  "object"    F  a factor    D  an article    E  moved, added or removed
    C  became     T  to          O  from        S  beside        X  a hedge    !  a negation
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from editclevr_hf.language.lexicon import Lexicon, words_of
from editclevr_hf.tasks.changes.claims import EVENTS, HEDGES, Claim, Unreadable

VALUE, FACTOR, EVENT, BECAME, HEDGE, NEGATION = "V", "F", "E", "C", "X", "!"


class Token(NamedTuple):
    """A word's letter, and the attribute and the value that it names, if any."""

    letter: str
    attribute: str = ""
    value: str = ""


_WORDS_OF_LETTER = {
    "N": "object thing item one",
    "D": "the a an",
    BECAME: "turned turns became becomes become changed changes change changing now replaced "
    "transformed switched made went got",
    "T": "to into with by",
    "O": "from",
    "S": "left right behind front beside near next between",
    HEDGE: " ".join(HEDGES),
    NEGATION: "not no never t nothing neither nor cannot unchanged same less non",  # t: "didn't"
}
_TOKEN_OF_WORD = {
    word: Token(letter) for letter, words in _WORDS_OF_LETTER.items() for word in words.split()
}
_RESIZED = {"grew": "larger", "enlarged": "larger", "shrank": "smaller", "shrunk": "smaller"}
_MAX_LETTERS = 48  # the patterns backtrack, so a longer clause is not read

_NAME = r"(?:V+N?|N)"  # "red cube", "red object", "object"
_PLACE = rf"(?:T?D?S+(?:D{_NAME})?|OD?S)*"  # "to the left of the sphere", "from the right"
_SUBJECT = rf"D?S?(?P<subject>{_NAME}){_PLACE}"  # "the red cube behind the sphere"
_DESCRIPTION = re.compile(_SUBJECT)
# "changed color from red to blue", "became a sphere"
_NEW_VALUES = re.compile(rf"C+F?(?:OD?(?P<old>{_NAME}))?T?D?(?P<new>V+)N?F?")
# "the color of the cube changed to blue": a subject, and then `_NEW_VALUES` once or more
_SUBJECT_BECAME = re.compile(
    rf"(?:D?F)?{_SUBJECT}F?(?P<predicates>(?:C+F?(?:OD?{_NAME})?T?D?V+N?F?)+)"
)
# "the cube moved to the left"
_SUBJECT_THEN_EVENT = re.compile(rf"C?{_SUBJECT}C*E(?:[OT]?D?[CE])*{_PLACE}[OT]?D?")
# "a new cube appeared", "removed the cube"
_EVENT_THEN_SUBJECT = re.compile(rf"C?D?E{_SUBJECT}[CE]*{_PLACE}[OT]?D?")
# "the cube did not move": a negation before any verb, and no value or hedge after it
_DENIAL = re.compile("[^CE]*![^VX]*")
_ANY_VERB = re.compile("[CE]")
_ANY_OBJECT = re.compile("[VN]")


def is_verb(word: str) -> bool:
    """Tell whether a word says that something changed, or denies it."""
    if word in _TOKEN_OF_WORD and _TOKEN_OF_WORD[word].letter in (BECAME, NEGATION):
        return True
    return word in EVENTS or word in _RESIZED


def tokens_of(words: Sequence[str], lexicon: Lexicon) -> list[Token]:
    """Turn the words that the grammar knows into tokens, and skip the rest."""
    tokens = []
    index = 0
    while index < len(words):
        value_words = _longest_value_at(index, words, lexicon)
        if value_words:
            tokens.append(Token(VALUE, *lexicon.values[value_words]))
            index += len(value_words)
            continue
        word = words[index]
        index += 1
        if word in _RESIZED:  # "grew" is read as "became larger"
            size = _RESIZED[word]
            factor, value = lexicon.values.get((size,), ("size", size))
            tokens += [Token(BECAME), Token(VALUE, factor, value)]
        elif word in lexicon.factors:
            tokens.append(Token(FACTOR, lexicon.factors[word]))
        elif word in EVENTS:
            tokens.append(Token(EVENT, *EVENTS[word]))
        elif word in _TOKEN_OF_WORD:
            tokens.append(_TOKEN_OF_WORD[word])
    return tokens


def letters_of(tokens: list[Token]) -> str:
    """Return the text on which the grammar is matched: one letter for each token."""
    return "".join([token.letter for token in tokens])


def read_description(text: str, lexicon: Lexicon) -> dict[str, str]:
    """Read "the red cube" as {"color": "red", "shape": "cube"}."""
    tokens = tokens_of(words_of(text), lexicon)
    if len(tokens) > _MAX_LETTERS:
        raise Unreadable
    match = _DESCRIPTION.fullmatch(letters_of(tokens))
    if not match:
        raise Unreadable
    return _values_in(tokens, match, "subject")


def claims_of(tokens: list[Token], letters: str) -> list[Claim]:
    """Return a clause's claims. One that only describes, or denies a change, has none.

    A clause that tells of a change in a way that the grammar lacks is `Unreadable`.
    """
    if not _ANY_VERB.search(letters) or not _ANY_OBJECT.search(letters):
        return []
    if len(letters) > _MAX_LETTERS:
        raise Unreadable
    if _DENIAL.fullmatch(letters):
        return []
    if match := _SUBJECT_BECAME.fullmatch(letters):
        return list(_claims_of_new_values(tokens, letters, match))
    match = _SUBJECT_THEN_EVENT.fullmatch(letters) or _EVENT_THEN_SUBJECT.fullmatch(letters)
    events = {token for token in tokens if token.letter == EVENT}
    if not match or len(events) != 1:
        raise Unreadable
    event = events.pop()
    subject = _values_in(tokens, match, "subject")
    return [Claim(tuple(sorted(subject.items())), event.attribute, event.value)]


def _longest_value_at(index: int, words: Sequence[str], lexicon: Lexicon) -> tuple[str, ...]:
    """Return the most words from `index` on that name one value, as "monkey head" does."""
    for length in range(lexicon.longest, 0, -1):
        phrase = tuple(words[index : index + length])
        if phrase in lexicon.values:
            return phrase
    return ()


def _claims_of_new_values(
    tokens: list[Token], letters: str, clause: re.Match[str]
) -> Iterator[Claim]:
    for predicate in _NEW_VALUES.finditer(letters, clause.start("predicates")):
        subject = _values_in(tokens, clause, "subject")
        # "The cube changed from red to blue" also says that it is the red cube.
        for factor, value in _values_in(tokens, predicate, "old").items():
            if factor in subject and subject[factor] != value:
                raise Unreadable
            subject[factor] = value
        new = _values_in(tokens, predicate, "new")
        changed = new.items() - subject.items()
        if not changed:
            raise Unreadable
        for factor, value in sorted(changed):
            yield Claim(tuple(sorted(subject.items())), factor, value, implied=len(new) > 1)


def _values_in(tokens: list[Token], match: re.Match[str], group: str) -> dict[str, str]:
    """Return, by factor, the values that a group of a match covers."""
    start, end = match.span(group)
    values: dict[str, str] = {}
    for letter, factor, value in tokens[start:end]:
        if letter == VALUE:
            if factor in values and values[factor] != value:  # "the red blue cube"
                raise Unreadable
            values[factor] = value
    return values
