"""Decide which of a reply's answers stands, when it gives several or takes one back."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Answer = TypeVar("Answer")

# The words by which a reply avoids committing to one answer.
HEDGES = ("maybe", "perhaps", "possibly", "might", "may", "could", "alternatively")

_CANNOT = (
    r"\b(?:can ?not|can't|won't|will not|unable to|not able to|not going to|impossible to"
    r"|not possible to|do not|don't) (?:\w+ )?"
)
# The model does not take on the task, or has no picture.
_REFUSAL = re.compile(
    rf"{_CANNOT}(?:help|assist|answer|provide|comply|process|view|access|analy[sz]e|compare"
    r"|do (?:that|this|so|it)|have (?:access|the ability)"
    r"|see (?:\w+ ){0,2}(?:image|picture|photo)s?(?! that))\b"
    r"|\bi (?:can ?not|can't|won't|refuse|(?:must |have to )?decline)(?:[.!]|$)"
    r"|\bno,? (?:answer|comment|images?|pictures?|photos?|response|information|sorry|thanks)\b"
    r"|\bas an ai\b|^\W{0,9}error\b",
    re.IGNORECASE,
)
# The model has looked, and does not know. That may concern only a detail.
_DOUBT = re.compile(
    rf"{_CANNOT}(?:tell|say|know|determined?|count|have enough"
    r"|(?:detect|identify|change|edit)(?! an?y?\b))\b"
    r"|\b(?:hard|difficult) to (?:\w+ )?(?:tell|say|know|determine|count|answer|compare|identify)\b"
    r"|\b(?:no,? idea|no,? clue|not sure|unsure|unknown|unclear|not enough information)\b",
    re.IGNORECASE,
)
# A sentence that starts like this takes back what came before it. "Wait, let me check" does not
# yet, and nor does "Actually, the sphere also moved".
_CORRECTION = re.compile(
    r"(?:^|(?<=[.!?,;\n\0\u2014>]))[ *_(-]{0,8}(?:(?:but|no|oh|hmm),? )?"
    r"(?:(?<!^yes, )(?<!^no, )(?<!: yes, )(?<!: no, )actually"  # not "No, actually it is small"
    r"|wait|correction|oops|on second thoughts?|scratch that|i meant?|my mistake"
    r"|i take (?:that|it) back|(?P<disowns>(?:that|this)(?:'s| is| was) (?:wrong|incorrect"
    r"|not (?:right|correct))|i was wrong|i made a mistake"
    r"|(?:ignore|disregard) (?:that|this|the above)(?=[,.:;])))\b"
    r"(?!\W{1,4}(?:let|i (?:should|need|must))\b)"
    r"(?![^.!?\n]{0,200}\b(?:also|too|as well|another)\b)",
    re.IGNORECASE,
)
# Between two answers that differ, these say that the later one replaces the earlier.
_SECOND_LOOK = re.compile(
    r"\b(?:wait|actually|again|closer|closely|carefully|correct\w*|mistake\w*|wrong|incorrect|sorry"
    r"|apolog\w+|missed|overlooked|final\w*|instead|revis\w+|updated?|fixed|hmm+|however|but|no,"
    r"|re-?(?:check|count|consider|examin|evaluat|think)\w*|reflection|double.check\w*)(?!\w)",
    re.IGNORECASE,
)
# Just before an answer, these say that it is a draft or an illustration, or else an alternative.
_NOT_MEANT = re.compile(
    r"\b(?:at first|first (?:guess|thought|impression)|initial(?:ly)?|draft|example|if)\b",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(rf"\b(?:or|{'|'.join(HEDGES)})\b", re.IGNORECASE)
_END_OF_SENTENCE = re.compile(r"[.!?\0]")


class Unreadable(Exception):
    """The reply refuses, hedges, or says something that may matter and cannot be followed."""


@dataclass(frozen=True)
class Statement(Generic[Answer]):
    """One place where a reply gives an answer.

    Attributes:
        answer: None if it is unreadable.
        lead_in: The text since the statement before it.
    """

    answer: Answer | None
    lead_in: str


def statements_from(read: Callable[[], Answer | None], lead_in: str) -> list[Statement[Answer]]:
    """Return the statement that `read` finds, even an unreadable one, or else an empty list."""
    try:
        answer = read()
    except Unreadable:
        return [Statement(None, lead_in)]
    return [] if answer is None else [Statement(answer, lead_in)]


def last_word(statements: Sequence[Statement[Answer]]) -> Answer:
    """Return the last answer. Each earlier one must agree with it, or have been given up."""
    meant = [statement for statement in statements if not _is_introduced_as(_NOT_MEANT, statement)]
    answer, is_contested = None, False
    for number, statement in enumerate(meant or statements):
        if _SECOND_LOOK.search(statement.lead_in) and not _is_introduced_as(
            _ALTERNATIVE, statement
        ):
            is_contested = False
        elif number > 0 and statement.answer != answer:
            is_contested = True
        answer = statement.answer
    if answer is None or is_contested:
        raise Unreadable
    return answer


def corrections_in(text: str) -> list[tuple[int, int, bool]]:
    """Return where each correction starts and ends, and whether it calls the answer wrong."""
    return [(*found.span(), bool(found["disowns"])) for found in _CORRECTION.finditer(text)]


def refuses(text: str) -> bool:
    """Tell whether a text declines the task, or says that it sees no picture."""
    return bool(_REFUSAL.search(text))


def is_unsure(text: str) -> bool:
    """Tell whether a text says that it cannot tell something."""
    return bool(_DOUBT.search(text))


def _is_introduced_as(words: re.Pattern[str], statement: Statement[Answer]) -> bool:
    last_sentence = _END_OF_SENTENCE.split(statement.lead_in.rstrip(".!? \n"))[-1]
    return bool(words.search(last_sentence))
