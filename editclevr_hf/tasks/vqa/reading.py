"""Find the one answer in a reply to a question. Nothing is guessed."""

import re
import unicodedata
from typing import Any

from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.language.wording import SYNONYMS, plural
from editclevr_hf.tasks.thinking import MAX_REPLY, without_thinking

INVALID = -1  # the class of a reply that gives no answer, or several

# Those past ten are no answers. They are here so that "one hundred" is not read as "one".
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve twenty hundred"


def _answers_by_word() -> dict[str, str]:
    """Map each way to write an answer to its name: "balls" to "sphere", "two" to "2"."""
    names = {name: name for name in ANSWERS}
    names |= {"true": "yes", "false": "no", "monkey": "monkey head"}
    for name in ANSWERS:
        for synonym in SYNONYMS.get(name, ()):
            names[synonym.replace("-", " ")] = name
    names |= {plural(word): name for word, name in names.items() if not name.isdigit()}
    names |= {word: str(count) for count, word in enumerate(_NUMBERS.split())}
    return names


_NAMES = _answers_by_word()
_IDS = {name: index for index, name in enumerate(ANSWERS)}

_WORDS = [word for word in _NAMES if not word.isdigit()]
_ANY_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))  # "monkey head" before "monkey"
_CANDIDATE = re.compile(
    r"(?<![\w.,-])-?[.,]?\d+(?:[.,]\d+)*(?!\w)"  # a number, whole: "2", "-1", "2.5"
    r"|(?<=\S[.,-])\d+"  # digits joined on by punctuation: the 3 of "2-3"
    rf"|\b(?:{_ANY_WORD})\b"
)
_ZERO_DECIMALS = re.compile(r"\.0+$|,00?$")  # the end of "2.0" or "2,0", but not of "2,000"
_HYPHEN_IN_A_WORD = re.compile(r"(?<=[a-z])-(?=[a-z])")
# "The red one" does not count anything. The group is the phrase without "one".
_PRONOUN_ONE = re.compile(r"\b((?:the|an?|that|this|which|each)(?: (?!is\b)[a-z]+){0,2}) one\b")
# With one of these, a reply can name an answer without giving it: "not red", "more than 2".
_NEGATION = re.compile(r"\b(?:not|cannot|never|neither|nor)\b|n['\u2019]t\b")
_BOUND = re.compile(r"\b(?:than|at least|at most)\b")
# "No idea", "maybe red", "2 or more", "I can't tell".
_UNCERTAINTY = re.compile(
    r"\b(?:no (?:idea|answer|clue|way|one|image|picture|response|information)|not sure|unsure"
    r"|unable|maybe|perhaps|possibly|or (?:more|less|fewer|so)"
    r"|can(?:not|.t) (?:tell|say|determine))\b"
)
# A yes or no that stands alone at the start, with a sentence after it: "No, the cube is red".
_YES_OR_NO_WITH_REASON = re.compile(
    r"\W*(yes|no)[ *]*[,.:;!\n\u2014].*?\b(?:is|are|has|have|does|do)(?:n.t)?\b", re.DOTALL
)
_SECOND_THOUGHT = re.compile(r"\b(?:actually|wait|but|however|correction)\b")


def answer_id(reply: Any) -> int:
    """Return the class of the one answer in a reply, or INVALID if it has none or several.

    It reads "Yes.", true, 2.0, "two" and "It is a ball" alike.
    """
    text = str(reply)
    if text in _IDS:
        return _IDS[text]
    if len(text) > MAX_REPLY:
        return INVALID
    text = unicodedata.normalize("NFKC", without_thinking(text)).lower()
    text = text.replace("_", " ").replace("\N{MINUS SIGN}", "-")
    gives_a_reason = _YES_OR_NO_WITH_REASON.match(text)  # while the line breaks are still there
    text = " ".join(_HYPHEN_IN_A_WORD.sub(" ", text).split())

    answers = _answers_named_in(text)
    is_explained = gives_a_reason and not _SECOND_THOUGHT.search(text)
    if is_explained:  # the reason names objects, which are not answers
        answers &= {"yes", "no"}
    if len(answers) != 1 or _UNCERTAINTY.search(text):
        return INVALID
    answer = answers.pop()
    if answer != "no":  # "No, it is not" denies nothing of its own answer
        if _NEGATION.search(text):
            return INVALID
        if not is_explained and _BOUND.search(text):
            return INVALID
    return _IDS.get(answer, INVALID)


def _answers_named_in(text: str) -> set[str]:
    """Return the answers that a text mentions, and any other numbers in it."""
    candidates = _CANDIDATE.findall(_PRONOUN_ONE.sub(r"\1", text))
    return {_NAMES.get(word) or _ZERO_DECIMALS.sub("", word) for word in candidates}
