"""Read plain sentences, such as "the red cube turned blue".

Each word of a clause that matters becomes a letter, and a small grammar is matched on those:

    V  a value    N  "object"    F  a factor    D  an article    E  moved, added or removed
    C  became     T  to          O  from        S  beside        X  a hedge    !  a negation
"""

import re
from collections.abc import Iterator, Sequence

from editclevr_hf.language.lexicon import Lexicon, words_of
from editclevr_hf.metrics.changes.claims import EVENTS, HEDGES, Claim, Unreadable

_LETTERS = {
    word: letter
    for letter, words in {
        "N": "object thing item one",
        "D": "the a an",
        "C": "turned turns became becomes become changed changes change changing now replaced "
        "transformed switched made went",
        "T": "to into with by",
        "O": "from",
        "S": "left right behind front beside near next between",
        "X": " ".join(HEDGES),
        "!": "not no never t nothing neither nor cannot unchanged same",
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
_NOTHING = re.compile(
    r"\b(?:no (?:\w+ )?(?:change|difference)s?"
    r"|(?:nothing|no objects?) (?:\w+ ){0,4}(?:changed|different)"
    r"|(?:images|pictures|scenes|frames|they) (?:are|look) (?:exactly )?(?:identical|the same))\b"
    r"|^(?:none|nothing)$"
)
_OF_A_PART = re.compile(r"\b(?:else|other|others|otherwise|except|besides|apart|background)\b")
_JOINS = {"and", "while", "but", ","}

_Token = tuple[str, str, str]  # its letter, and a factor and a value where it has them


def read_sentences(text: str, lexicon: Lexicon) -> list[Claim]:
    claims, nothing = list[Claim](), False
    for sentence in re.split(r"(?<=[.;!?\n])", text):
        for words in _clauses(sentence):
            tokens, plain = list(_tokens(words, lexicon)), " ".join(words)
            letters = "".join(token[0] for token in tokens)
            says_nothing = _NOTHING.search(plain) and not _OF_A_PART.search(plain)
            if says_nothing and not {*letters} & {*"VF"}:
                nothing, found = True, []
            elif not (found := _claims_of(tokens, letters)) and not {*letters} >= {*"XV"}:
                continue
            if "X" in letters or sentence.endswith("?"):
                raise Unreadable
            claims += found
    if nothing == bool(claims):
        raise Unreadable
    return claims


def read_description(text: str, lexicon: Lexicon) -> dict[str, str]:
    tokens = list(_tokens(words_of(text), lexicon))
    letters = "".join(token[0] for token in tokens)
    if len(letters) > _MAX_LETTERS or not (found := re.fullmatch(_SUBJECT, letters)):
        raise Unreadable
    return _values(tokens, found, "subject")


def _clauses(sentence: str) -> Iterator[list[str]]:
    """A clause ends where one that has a verb is joined to a new subject."""
    words = [word for part in sentence.split(",") for word in (*words_of(part), ",")]
    clause, has_verb, joined = list[str](), False, False
    for word in words:
        if joined and has_verb and word in ("the", "a", "an", "nothing", "no", "everything", "all"):
            yield clause
            clause, has_verb = [], False
        if not (joined := word in _JOINS):
            clause.append(word)
            has_verb |= _LETTERS.get(word) in ("C", "!") or word in EVENTS or word in _RESIZED
    yield clause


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
