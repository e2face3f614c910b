"""Read the changes in plain sentences, such as "the red cube turned blue"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from editclevr_hf.language.lexicon import Lexicon
from editclevr_hf.tasks.changes.claims import Claim, Unreadable
from editclevr_hf.tasks.changes.clauses import (
    clauses_of,
    compares_vaguely,
    hints_at_a_change,
    says_nothing_changed,
    simplified,
)
from editclevr_hf.tasks.changes.grammar import (
    BECAME,
    FACTOR,
    HEDGE,
    VALUE,
    Token,
    claims_of,
    is_verb,
    letters_of,
    tokens_of,
)

_AFTER_A_SENTENCE = re.compile(r"(?<=[.;!?\n])")


@dataclass(frozen=True)
class _Clause:
    text: str
    tokens: list[Token]
    letters: str
    claims: list[Claim] | None  # None if it tells of a change in words that we cannot follow
    nothing_changed: bool
    is_question: bool


def read_sentences(text: str, lexicon: Lexicon) -> list[Claim]:
    """Return the changes that prose reports. It must name some, or say that there are none."""
    claims: list[Claim] = []
    nothing_changed = False
    has_hint = False
    for clause in _read_clauses(text, lexicon):
        if clause.claims is None or _is_uncertain(clause):
            raise Unreadable
        claims += clause.claims
        nothing_changed |= clause.nothing_changed
        has_hint |= hints_at_a_change(clause.text, names_a_value=VALUE in clause.letters)
    if nothing_changed and (claims or has_hint):
        raise Unreadable
    if not nothing_changed and not claims:
        raise Unreadable
    return claims


def contradicts(text: str, answer: list[Claim], lexicon: Lexicon, *, follows_json: bool) -> bool:
    """Tell whether the prose around a reply's JSON gives another answer than the JSON does.

    Before the JSON, "no change" may be said of one object among many, so it does not count.
    """
    answered = {(claim.attribute, claim.value) for claim in answer}
    for clause in _read_clauses(text, lexicon):
        if clause.is_question or "if" in clause.text.split():
            continue
        for claim in clause.claims or []:
            is_definite = claim.object and not claim.implied
            if is_definite and (claim.attribute, claim.value) not in answered:
                return True
        if follows_json and answer and clause.nothing_changed:
            return True
        if not answered.issuperset(_alternatives_in(clause)):
            return True
    return False


def _is_uncertain(clause: _Clause) -> bool:
    """Tell whether a clause hedges, asks or is vague about what changed."""
    hedges = HEDGE in clause.letters
    if hedges and VALUE in clause.letters:
        return True
    gives_an_answer = clause.claims or clause.nothing_changed
    if gives_an_answer and (hedges or clause.is_question):
        return True
    return not clause.claims and compares_vaguely(clause.text)


def _alternatives_in(clause: _Clause) -> list[tuple[str, str]]:
    """Return the new values that a hedge offers: "it may have turned red", or "or maybe red"."""
    if HEDGE not in clause.letters:
        return []
    if BECAME in clause.letters:
        offered = clause.tokens[clause.letters.index(BECAME) :]
    elif set(clause.letters) <= {HEDGE, VALUE}:
        offered = clause.tokens
    else:
        return []
    return [(token.attribute, token.value) for token in offered if token.letter == VALUE]


def _read_clauses(text: str, lexicon: Lexicon) -> Iterator[_Clause]:
    for sentence in _AFTER_A_SENTENCE.split(text):
        for clause in clauses_of(sentence, is_verb):
            yield _read_clause(clause, lexicon, is_question=sentence.endswith("?"))


def _read_clause(text: str, lexicon: Lexicon, is_question: bool) -> _Clause:
    words = simplified(text)
    tokens = tokens_of(words, lexicon)
    letters = letters_of(tokens)
    nothing_changed = _is_about_everything(tokens, letters, lexicon) and says_nothing_changed(text)
    claims: list[Claim] | None
    if nothing_changed:
        claims = []
        # In "no change in shape or size", the "or" is no hedge.
        letters = letters.replace(FACTOR + HEDGE + FACTOR, FACTOR + FACTOR)
    elif "replaced" in words and "by" not in words and "with" not in words:
        claims = None  # "a sphere replaced the cube" names the new object first
    else:
        try:
            claims = claims_of(tokens, letters)
        except Unreadable:
            claims = None
    return _Clause(text, tokens, letters, claims, nothing_changed, is_question)


def _is_about_everything(tokens: list[Token], letters: str, lexicon: Lexicon) -> bool:
    """Tell whether a clause singles out no object, and names either no factor or all of them."""
    if VALUE in letters:
        return False
    factors = {token.attribute for token in tokens if token.letter == FACTOR}
    return not factors or factors == set(lexicon.names)
