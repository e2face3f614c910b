"""The order of precedence by which every task finds the answer in a reply.

1. Thinking, special tokens and colour codes are dropped.
2. After a correction ("Wait, ...") only what follows counts, if it gives an answer.
3. A marked answer: a box, then an answer tag, then "Final answer:", then "Answer:".
4. JSON.
5. A conclusion: "the answer is", then "In summary".
6. The sentences.

Each step reads parts that do not overlap, so the time grows in proportion to the reply's length.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Generic

from editclevr_hf.tasks.reading.cleaning import cleaned
from editclevr_hf.tasks.reading.json_blocks import with_json_hidden
from editclevr_hf.tasks.reading.marks import ANSWER_MARKS, CONCLUSION_MARKS, Mark
from editclevr_hf.tasks.reading.statements import (
    Answer,
    Statement,
    Unreadable,
    corrections_in,
    last_word,
    statements_from,
)
from editclevr_hf.tasks.replies.thinking import MAX_REPLY

_MARKS = (*ANSWER_MARKS, *CONCLUSION_MARKS)


class Reader(ABC, Generic[Answer]):
    """Reads one task's replies. A task says only how it reads JSON and sentences.

    Those two methods return None for a text that gives no answer, and raise `Unreadable` for one
    that refuses, hedges or cannot be followed.
    """

    @abstractmethod
    def read_json(self, text: str) -> Answer | None:
        """Return the answer that the JSON in a text gives."""

    @abstractmethod
    def read_sentences(self, text: str) -> Answer | None:
        """Return the answer that plain sentences give."""

    @abstractmethod
    def can_replace(self, answer: Answer) -> bool:
        """Tell whether an answer is whole enough to replace an earlier one, and is no remark."""

    def read(self, reply: str) -> Answer | None:
        """Return the answer of a whole reply, or None if it has no one answer."""
        if len(reply) > MAX_REPLY:
            return None
        try:
            return self._read_last_attempt(cleaned(reply))
        except Unreadable:
            return None

    def read_passage(self, text: str, marks: Sequence[Mark] = _MARKS) -> Answer | None:
        """Apply steps 3 to 6. Within a marked passage, only the marks after its own are left."""
        for mark in marks:
            if mark in ANSWER_MARKS and any(mark.passages(text)):
                return last_word(self._marked(text, mark, marks))
        answer = self.read_json(text)
        if answer is not None:
            return answer
        for mark in marks:
            statements = self._marked(text, mark, marks) if mark in CONCLUSION_MARKS else []
            if statements:
                return last_word(statements)
        return self.read_sentences(text)

    def _read_last_attempt(self, text: str) -> Answer | None:
        end = len(text)
        for start, after_the_cue, disowns in reversed(corrections_in(with_json_hidden(text))):
            if disowns or self._is_new_attempt(text[after_the_cue:end]):
                return self.read_passage(text[after_the_cue:])
            end = start
        return self.read_passage(text)

    def _is_new_attempt(self, text: str) -> bool:
        answer = self.read_passage(text)
        return answer is not None and self.can_replace(answer)

    def _marked(self, text: str, mark: Mark, marks: Sequence[Mark]) -> list[Statement[Answer]]:
        weaker_marks = marks[marks.index(mark) + 1 :]
        statements: list[Statement[Answer]] = []
        for passage, lead_in in mark.passages(text):
            read = partial(self.read_passage, passage, weaker_marks)
            statements += statements_from(read, lead_in)
        return statements
