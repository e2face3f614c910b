"""Cut prose into clauses of plain words, and tell those that say that nothing changed."""

import re
from collections.abc import Callable, Iterator

from editclevr_hf.language.lexicon import words_of

_FRAMES = "(?:images?|pictures?|scenes?|frames?)"
_CONJUNCTIONS = {"and", "while", "but", ","}
_SUBJECT_STARTS = {"the", "a", "an", "nothing", "no", "everything", "all"}
# Phrases that add nothing to a claim are dropped. Others are put in words that the grammar knows.
_REWRITES = [
    (re.compile(rf"\b(?:in|from|between) the (?:first|second|two|before|after) {_FRAMES}\b"), ""),
    (
        re.compile(
            r"^(?:yes )?(?:the only (?:change|difference) is|one object (?:has )?changed)\b"
        ),
        "",
    ),
    (re.compile(r"^it (?:appears|seems|looks) (?:that|like)\b"), ""),
    (re.compile(r"\b(?:with no (?:other|further) changes|instead of \w+)\b"), ""),
    (re.compile(r"\bno longer (?:there|visible|present)\b"), "gone"),
    (re.compile(r"^it\b"), "object"),
    (re.compile(r"^(?:actually|alternatively|wait)\b"), "or"),  # a second thought is a hedge
]
# "No visible changes", "nothing has changed", "the images look identical", or just "none".
# A clause has no punctuation, so "don't" is "don t".
_NOTHING_CHANGED = re.compile(
    r"\b(?:(?:no|i (?:don t|do not) see any) (?:\w+ )?(?:change|difference)s?"
    r"|(?:nothing|no objects?|none of the objects) (?:\w+ ){0,4}(?:changed|different)"
    rf"|(?:{_FRAMES}|they) (?:is|are|looks?|appears?|remains?) (?:to be |exactly )?"
    r"(?:identical|the same|unchanged))\b"
    r"|^(?:none|nothing)$"
)
# "Nothing else changed" speaks of only a part of the scene.
_PART_OF_THE_SCENE = re.compile(
    r"\b(?:else|others?|otherwise|further|additional|except|besides|apart|background|lighting)\b"
)
# "I can't tell whether the images are the same".
_DOUBT = re.compile(r"\b(?:not|t|cannot|unable|whether)\b")
# "The sphere is larger", but neither "is now larger" nor "is larger than the cube".
_VAGUE_COMPARISON = re.compile(
    r"\b(?:is|are|looks?|appears?) (?:(?!now|not)\w+ )?(?:larger|bigger|smaller)\b"
    r"(?! than (?:the|an?|all|any)\b)"
)
_CONTRAST = re.compile(r"\b(?:however|only (?:change|difference))\b")


def clauses_of(sentence: str, is_verb: Callable[[str], bool]) -> Iterator[str]:
    """Yield the clauses of a sentence, in lower case and without conjunctions or punctuation.

    A clause ends once it has a verb, and a conjunction brings in a new subject. So "the cube moved
    and the ball vanished" has two, and "the cube turned red and shiny" has one.
    """
    words: list[str] = []
    for part in sentence.replace("/", " or ").split(","):
        words += words_of(part)
        words.append(",")

    clause: list[str] = []
    has_verb = False
    follows_conjunction = False
    for word in words:
        if has_verb and follows_conjunction and word in _SUBJECT_STARTS:
            yield " ".join(clause)
            clause, has_verb = [], False
        follows_conjunction = word in _CONJUNCTIONS
        if not follows_conjunction:
            clause.append(word)
            has_verb = has_verb or is_verb(word)
    yield " ".join(clause)


def simplified(clause: str) -> list[str]:
    """Return the words of a clause, without the phrases that would mislead the grammar."""
    for pattern, replacement in _REWRITES:
        clause = pattern.sub(replacement, clause).strip()
    words = clause.split()
    # "A sphere appears" tells of an edit. "The sphere appears darker" only describes.
    introduces_an_object = bool(words) and words[0] in ("a", "an")
    if introduces_an_object and "both" not in words and "still" not in words:
        return words
    return [word for word in words if word not in ("appears", "present")]


def says_nothing_changed(clause: str) -> bool:
    """Tell whether a clause says, without doubt, that the whole scene is as it was."""
    other_words, matches = _NOTHING_CHANGED.subn("", clause)
    if matches == 0:
        return False
    return not _PART_OF_THE_SCENE.search(clause) and not _DOUBT.search(other_words)


def compares_vaguely(clause: str) -> bool:
    """Tell whether a clause is like "the sphere is larger", which could be of either image."""
    return bool(_VAGUE_COMPARISON.search(clause))


def hints_at_a_change(clause: str, names_a_value: bool) -> bool:
    """Tell whether a clause is like "however, ..." or "in the second it is red"."""
    if _CONTRAST.search(clause):
        return True
    return names_a_value and "second" in clause.split()
