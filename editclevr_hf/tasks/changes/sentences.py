"""Read plain sentences, such as "the red cube turned blue".

Each word of a clause that matters becomes a letter, and a small grammar is matched on those:

    V  a value    N  "object"    F  a factor    D  an article    E  moved, added or removed
    C  became     T  to          O  from        S  beside        X  a hedge    !  a negation
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from editclevr_hf.language.lexicon import Lexicon, words_of
from editclevr_hf.tasks.changes.claims import EVENTS, HEDGES, Claim, Unreadable
from editclevr_hf.tasks.changes.clauses import (
    clauses_of,
    compares_barely,
    hints_at_a_change,
    says_nothing_changed,
    simplified,
)

_LETTERS = {
    word: letter
    for letter, words in {
        "N": "object thing item one",
        "D": "the a an",
        "C": "turned turns became becomes become changed changes change changing now replaced "
        "transformed switched made went got",
        "T": "to into with by",
        "O": "from",
        "S": "left right behind front beside near next between",
        "X": " ".join(HEDGES),
        "!": "not no never t nothing neither nor cannot unchanged same less non",
    }.items()
    for word in words.split()
}
_RESIZED = {"grew": "larger", "enlarged": "larger", "shrank": "smaller", "shrunk": "smaller"}
_MAX_LETTERS = 48

_NAME = r"(?:V+N?|N)"
_BESIDE = rf"(?:T?D?S+(?:D{_NAME})?|OD?S)*"
_SUBJECT = rf"D?S?(?P<subject>{_NAME}){_BESIDE}"
_NEW = rf"C+F?(?:OD?(?P<old>{_NAME}))?T?D?(?P<new>V+)N?F?"
_BECAME = re.compile(rf"(?:D?F)?{_SUBJECT}F?(?P<rest>(?:C+F?(?:OD?{_NAME})?T?D?V+N?F?)+)")
_HAPPENED = [
    re.compile(rf"C?{_SUBJECT}C*(?P<event>E)(?:[OT]?D?[CE])*{_BESIDE}[OT]?D?"),
    re.compile(rf"C?D?(?P<event>E){_SUBJECT}[CE]*{_BESIDE}[OT]?D?"),
]
_Token = tuple[str, str, str]  # its letter, and a factor and a value where it has them


@dataclass(frozen=True)
class _Clause:
    text: str
    tokens: list[_Token]
    letters: str
    claims: list[Claim] | None  # None if it tells of a change in words that we cannot follow
    nothing_changed: bool
    is_question: bool


def read_sentences(text: str, lexicon: Lexicon) -> list[Claim]:
    claims, nothing, hint = list[Claim](), False, False
    for one in _read_clauses(text, lexicon):
        answers, hedges = one.claims or one.nothing_changed, "X" in one.letters
        if one.claims is None or (hedges and "V" in one.letters):
            raise Unreadable
        if answers and (hedges or one.is_question):
            raise Unreadable
        if not one.claims and compares_barely(one.text):
            raise Unreadable
        claims += one.claims
        nothing |= one.nothing_changed
        hint |= hints_at_a_change(one.text, "V" in one.letters)
    if nothing == bool(claims) or (nothing and hint):
        raise Unreadable
    return claims


def contradicts(text: str, answer: list[Claim], lexicon: Lexicon, *, follows: bool) -> bool:
    """Whether prose gives another answer than its JSON. Before it, "no change" may be of a part."""
    stated = {(claim.attribute, claim.value) for claim in answer}
    for one in _read_clauses(text, lexicon):
        if "if" in one.text.split() or one.is_question:
            continue
        told = {(c.attribute, c.value) for c in one.claims or () if c.object and not c.implied}
        if told - stated:
            return True
        if follows and answer and one.nothing_changed:
            return True
        if "X" in one.letters and ("C" in one.letters or not one.letters.strip("XV")):
            offered = one.tokens[one.letters.find("C") + 1 :]
            if any(letter == "V" and (f, value) not in stated for letter, f, value in offered):
                return True
    return False


def _read_clauses(text: str, lexicon: Lexicon) -> Iterator[_Clause]:
    for sentence in re.split(r"(?<=[.;!?\n])", text):
        for clause in clauses_of(sentence, _is_verb):
            tokens = list(_tokens(words := simplified(clause), lexicon))
            letters = "".join(token[0] for token in tokens)
            named = {factor for letter, factor, _ in tokens if letter == "F"}
            nothing = "V" not in letters and named in (set(), {*lexicon.names})
            claims: list[Claim] | None = None
            if nothing := nothing and says_nothing_changed(clause):
                claims = []
                letters = letters.replace("FXF", "FF")  # as in "shape or size"
            elif "replaced" not in words or {"by", "with"} & {*words}:  # else the new one is first
                with suppress(Unreadable):
                    claims = _claims_of(tokens, letters)
            yield _Clause(clause, tokens, letters, claims, nothing, sentence.endswith("?"))


def _is_verb(word: str) -> bool:
    return _LETTERS.get(word) in ("C", "!") or word in EVENTS or word in _RESIZED


def read_description(text: str, lexicon: Lexicon) -> dict[str, str]:
    tokens = list(_tokens(words_of(text), lexicon))
    letters = "".join(token[0] for token in tokens)
    if len(letters) > _MAX_LETTERS or not (found := re.fullmatch(_SUBJECT, letters)):
        raise Unreadable
    return _values(tokens, found, "subject")


def _tokens(words: Sequence[str], lexicon: Lexicon) -> Iterator[_Token]:
    index = 0
    while index < len(words):
        runs = (tuple(words[index : index + size]) for size in range(lexicon.longest, 0, -1))
        run = next((run for run in runs if run in lexicon.values), (words[index],))
        index, word = index + len(run), run[0]
        if run in lexicon.values:
            yield "V", *lexicon.values[run]
        elif word in _RESIZED:
            yield "C", "", ""
            yield "V", *lexicon.values.get((_RESIZED[word],), ("size", _RESIZED[word]))
        elif word in lexicon.factors:
            yield "F", lexicon.factors[word], ""
        elif word in EVENTS:
            yield "E", *EVENTS[word]
        elif word in _LETTERS:
            yield _LETTERS[word], "", ""


def _claims_of(tokens: list[_Token], letters: str) -> list[Claim]:
    """None for a clause that only describes, or denies. One that says more must be understood."""
    if not (re.search("[CE]", letters) and re.search("[VN]", letters)):
        return []
    if len(letters) > _MAX_LETTERS:
        raise Unreadable
    if re.fullmatch("[^CE]*![^VX]*", letters):
        return []
    if found := _BECAME.fullmatch(letters):
        return list(_became(tokens, letters, found))
    for found in filter(None, (pattern.fullmatch(letters) for pattern in _HAPPENED)):
        if len(events := {token[1:] for token in tokens if token[0] == "E"}) == 1:
            return [Claim(tuple(sorted(_values(tokens, found, "subject").items())), *events.pop())]
    raise Unreadable


def _became(tokens: list[_Token], letters: str, clause: re.Match[str]) -> Iterator[Claim]:
    for part in re.compile(_NEW).finditer(letters, clause.start("rest")):
        subject, old = _values(tokens, clause, "subject"), _values(tokens, part, "old")
        if any(subject.setdefault(factor, value) != value for factor, value in old.items()):
            raise Unreadable
        new = _values(tokens, part, "new")
        if not new.items() - subject.items():
            raise Unreadable
        for factor, value in sorted(new.items() - subject.items()):
            yield Claim(tuple(sorted(subject.items())), factor, value, len(new) > 1)


def _values(tokens: list[_Token], found: re.Match[str], group: str) -> dict[str, str]:
    values = {(f, value) for letter, f, value in tokens[slice(*found.span(group))] if letter == "V"}
    if len(dict(values)) < len(values):
        raise Unreadable
    return dict(values)
