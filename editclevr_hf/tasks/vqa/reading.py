"""Find the one answer in a reply to a question. Nothing is guessed."""

import re
from collections.abc import Collection
from functools import lru_cache, partial
from typing import Any

from editclevr_hf.language.lexicon import lexicon_of
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.worlds import WORLDS
from editclevr_hf.tasks.reading.json_blocks import blocks_in, parse_block, with_json_hidden
from editclevr_hf.tasks.reading.reader import Reader
from editclevr_hf.tasks.reading.statements import Statement, Unreadable, last_word, statements_from
from editclevr_hf.tasks.vqa.sentences import NO, YES, SentenceReader

INVALID = -1  # the class of a reply that gives no answer, or several

# As `parse_block` spells them. The first that a block has is read.
_ANSWER_KEYS = ("finalanswer", "answer", "result", "response", "prediction", "output", "count")
_NO_ANSWER_KEYS = ("error", "code", "status", "confidence", "step", "reasoning", "thought")
_ANSWER_IN_BROKEN_JSON = re.compile(r"""answer["']?\s*:([^,\[{}\n]+)[,}]""", re.IGNORECASE)


def read_answer(
    reply: Any, factors: Factors, expected: Collection[str] | None = None
) -> str | None:
    """Return the one answer in a reply, or None if it has none or several.

    Args:
        reply: Text, a number or a boolean.
        factors: The values that an answer may name.
        expected: All answers of the kind that the question asks for, such as the shapes. Where
            sentences state things of several kinds ("It is a large cube"), it picks among them.

    Returns:
        "yes", "no", a count in digits, or a value as `factors` spells it.
    """
    if reply is None or reply == "None":  # unlike "none", which is a count
        return None
    answer = _AnswerReader(factors, expected).read(str(reply))
    if answer is None or answer in (YES, NO) or answer.isdecimal():
        return answer
    return answer if any(answer in values for values in factors.values()) else None


def answer_id(reply: Any, answers: tuple[str, ...] = ANSWERS, true_id: int | None = None) -> int:
    """Return the index in `answers` of the one answer in a reply, or INVALID.

    Of `true_id`, only the kind is used: it says whether the question asks for a count, a yes or
    no, or a value of some factor.
    """
    text = str(reply)
    if text in answers:
        return answers.index(text)
    factors = _factors_among(answers)
    expected = None
    if true_id is not None:
        counts = [name for name in answers if name.isdecimal()]
        kinds = ((YES, NO), *factors.values(), counts)
        expected = next(kind for kind in kinds if answers[true_id] in kind)
    answer = read_answer(text, factors, expected)
    return answers.index(answer) if answer in answers else INVALID


@lru_cache(maxsize=8)
def _factors_among(answers: tuple[str, ...]) -> Factors:
    """Group the values among `answers` by factor. One that no world has is a spec's own colour."""
    factor_of = {
        value: factor
        for world in WORLDS.values()
        for factor, values in world.factors.items()
        for value in values
    }
    factors: dict[str, tuple[str, ...]] = {}
    for name in answers:
        if name not in (YES, NO) and not name.isdecimal():
            factor = factor_of.get(name, "color")
            factors[factor] = (*factors.get(factor, ()), name)
    return factors


class _AnswerReader(Reader[str]):
    def __init__(self, factors: Factors, expected: Collection[str] | None) -> None:
        self._sentences = SentenceReader(lexicon_of(factors), expected)

    def read_sentences(self, text: str) -> str | None:
        return self._sentences.read(with_json_hidden(text))

    def can_replace(self, answer: str) -> bool:
        return self._sentences.is_expected(answer)  # unlike "Yes. Actually, there are two."

    def read_json(self, text: str) -> str | None:
        statements: list[Statement[str]] = []
        for block in blocks_in(text):
            statements += statements_from(partial(self._read_block, block.text), block.lead_in)
        return last_word(statements) if statements else None

    def _read_block(self, block: str) -> str | None:
        try:
            value = _answer_field(parse_block(block))
        except Unreadable:
            values = _ANSWER_IN_BROKEN_JSON.findall(block)
            value = " or ".join(values) if values else None
        if value is None:
            return None
        answer = self.read_passage(str(value))
        if answer is None:
            raise Unreadable
        return answer


def _answer_field(document: Any) -> Any:
    """Return what a JSON document gives as its answer, or None if it is about something else."""
    while isinstance(document, dict | list):
        if isinstance(document, list):
            if len(document) != 1:
                return None
            document = document[0]
            continue
        keys = [key for key in _ANSWER_KEYS if key in document]
        if not keys and len(document) == 1:  # {"shape": "cube"}
            keys = [key for key in document if key not in _NO_ANSWER_KEYS]
        if not keys:
            return None
        document = document[keys[0]]
        if document is None or (isinstance(document, list) and len(document) != 1):
            return ""  # it gives an answer, but not one
    return document
