"""Find the one answer in a reply to a question. Nothing is guessed."""

import re
import unicodedata
from typing import Any

from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.language.wording import SYNONYMS, plural

INVALID = -1
MAX_REPLY = 100_000  # characters; a longer reply is not read
_THINKING = re.compile(r"[<\[◁](/?)(?:think|thinking|thought|reasoning)[>\]▷]", re.IGNORECASE)

_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve twenty hundred"
_NAMES = {name: name for name in ANSWERS} | {"true": "yes", "false": "no", "monkey": "monkey head"}
_NAMES |= {word.replace("-", " "): name for name in ANSWERS for word in SYNONYMS.get(name, ())}
_NAMES |= {plural(word): name for word, name in _NAMES.items() if not name.isdigit()}
_NAMES |= {word: str(count) for count, word in enumerate(_NUMBERS.split())}
_IDS = {name: index for index, name in enumerate(ANSWERS)}

_WORDS = "|".join(sorted((word for word in _NAMES if not word.isdigit()), key=len, reverse=True))
_CANDIDATE = re.compile(
    rf"(?<![\w.,-])-?[.,]?\d+(?:[.,]\d+)*(?!\w)|(?<=\S[.,-])\d+|\b(?:{_WORDS})\b"
)
_PRONOUN_ONE = re.compile(r"\b((?:the|an?|that|this|which|each)(?: (?!is\b)[a-z]+){0,2}) one\b")
# With one of these, a reply can name an answer without giving it.
_NEGATION = re.compile(r"\b(?:not|cannot|never|neither|nor)\b|n['\u2019]t\b")
_BOUND = re.compile(r"\b(?:than|at least|at most)\b")
_SHRUG = re.compile(
    r"\b(?:no (?:idea|answer|clue|way|one|image|picture|response|information)|not sure|unsure"
    r"|unable|maybe|perhaps|possibly|or (?:more|less|fewer|so)"
    r"|can(?:not|.t) (?:tell|say|determine))\b"
)
# A yes or no that stands alone at the start, with a sentence after it.
_VERDICT = re.compile(
    r"\W*(yes|no)[ *]*[,.:;!\n\u2014].*?\b(?:is|are|has|have|does|do)(?:n.t)?\b", re.DOTALL
)
_SECOND_THOUGHT = re.compile(r"\b(?:actually|wait|but|however|correction)\b")


def without_thinking(reply: str) -> str:
    """A chat template may have opened the block, and a limit on tokens may have cut it off."""
    first, *rest = _THINKING.split(reply)
    kept, thinking = [first], False
    for closes, text in zip(rest[::2], rest[1::2], strict=True):
        if closes:
            kept = [*kept, text] if thinking else [text]
        thinking = not closes
    return "\n".join(kept)


def answer_id(reply: Any) -> int:
    """The class of "Yes.", true, 2.0, "two" or "It is a ball"; INVALID for none or for several."""
    text = str(reply)
    if text in _IDS:
        return _IDS[text]
    text = without_thinking(text) if len(text) <= MAX_REPLY else ""
    text = unicodedata.normalize("NFKC", text).lower().replace("_", " ").replace("\u2212", "-")
    verdict = _VERDICT.match(text)
    text = " ".join(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text).split())
    found = {
        _NAMES.get(word) or re.sub(r"\.0+$|,00?$", "", word)
        for word in _CANDIDATE.findall(_PRONOUN_ONE.sub(r"\1", text))
    }
    explained = verdict and not _SECOND_THOUGHT.search(text)
    if explained:  # the reason names objects, which are not answers
        found &= {"yes", "no"}
    denied = _NEGATION.search(text) or (not explained and _BOUND.search(text))
    if len(found) != 1 or _SHRUG.search(text) or (found != {"no"} and denied):
        return INVALID
    return _IDS.get(found.pop(), INVALID)
