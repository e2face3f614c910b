"""Cut prose into clauses of plain words, and tell those that say that nothing changed."""

import re
from collections.abc import Callable, Iterator

from editclevr_hf.language.lexicon import words_of

_FRAMES = "(?:images?|pictures?|scenes?|frames?)"
_JOINS = {"and", "while", "but", ","}
_SUBJECTS = {"the", "a", "an", "nothing", "no", "everything", "all"}
# Phrases that add nothing to a claim, and others in the words that the grammar knows.
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (rf"\b(?:in|from|between) the (?:first|second|two|before|after) {_FRAMES}\b", ""),
        (r"^(?:yes )?(?:the only (?:change|difference) is|one object (?:has )?changed)\b", ""),
        (r"^it (?:appears|seems|looks) (?:that|like)\b", ""),
        (r"\b(?:with no (?:other|further) changes|instead of \w+)\b", ""),
        (r"\bno longer (?:there|visible|present)\b", "gone"),
        (r"^it\b", "object"),
        (r"^(?:actually|alternatively|wait)\b", "or"),
    )
]
_NOTHING = re.compile(
    r"\b(?:(?:no|i (?:don t|do not) see any) (?:\w+ )?(?:change|difference)s?"
    r"|(?:nothing|no objects?|none of the objects) (?:\w+ ){0,4}(?:changed|different)"
    rf"|(?:{_FRAMES}|they) (?:is|are|looks?|appears?|remains?) (?:to be |exactly )?"
    r"(?:identical|the same|unchanged))\b"
    r"|^(?:none|nothing)$"
)
_OF_A_PART = re.compile(
    r"\b(?:else|others?|otherwise|further|additional|except|besides|apart|background|lighting)\b"
)
_DOUBT = re.compile(r"\b(?:not|t|cannot|unable|whether)\b")
# "The sphere is larger" may tell of a change, in either direction. "Than the cube" describes.
_BARE_COMPARISON = re.compile(
    r"\b(?:is|are|looks?|appears?) (?:(?!now|not)\w+ )?(?:larger|bigger|smaller)\b"
    r"(?! than (?:the|an?|all|any)\b)"
)
_CONTRAST = re.compile(r"\b(?:however|only (?:change|difference))\b")


def clauses_of(sentence: str, is_verb: Callable[[str], bool]) -> Iterator[str]:
    """A clause ends where one that has a verb is joined to a new subject."""
    parts = sentence.replace("/", " or ").split(",")
    clause, has_verb, joined = list[str](), False, False
    for word in (word for part in parts for word in (*words_of(part), ",")):
        if joined and has_verb and word in _SUBJECTS:
            yield " ".join(clause)
            clause, has_verb = [], False
        if not (joined := word in _JOINS):
            clause.append(word)
            has_verb |= is_verb(word)
    yield " ".join(clause)


def simplified(clause: str) -> list[str]:
    for pattern, plain in _REWRITES:
        clause = pattern.sub(plain, clause).strip()
    words = clause.split()
    # "A sphere appears" tells of an edit. "The sphere appears darker" only describes.
    if words[:1] not in (["a"], ["an"]) or {"both", "still"} & {*words}:
        return [word for word in words if word not in ("appears", "present")]
    return words


def says_nothing_changed(clause: str) -> bool:
    rest, found = _NOTHING.subn("", clause)
    return bool(found) and not (_OF_A_PART.search(clause) or _DOUBT.search(rest))


def compares_barely(clause: str) -> bool:
    return bool(_BARE_COMPARISON.search(clause))


def hints_at_a_change(clause: str, names_a_value: bool) -> bool:
    return bool(_CONTRAST.search(clause) or (names_a_value and "second" in clause.split()))
