"""The ways in which a reply marks its answer, from the most explicit to the least."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from editclevr_hf.tasks.reading.cleaning import BOX_END, BOX_START
from editclevr_hf.tasks.reading.json_blocks import with_json_hidden

_FLAGS = re.IGNORECASE | re.MULTILINE


@dataclass(frozen=True)
class Mark:
    """A mark's passage runs from its opening to its closing, the next opening, or the end."""

    opening: re.Pattern[str]
    closing: re.Pattern[str]

    def passages(self, text: str) -> Iterator[tuple[str, str]]:
        """Yield each marked passage, with the text that leads up to it from the last mark."""
        if not self.opening.search(text):
            return
        prose = with_json_hidden(text)  # a mark inside a JSON string is none
        openings = list(self.opening.finditer(prose))
        previous = 0
        for number, opening in enumerate(openings, start=1):
            limit = openings[number].start() if number < len(openings) else len(text)
            closing = self.closing.search(prose, opening.end(), limit)
            end = closing.start() if closing else limit
            yield text[opening.end() : end], prose[previous : opening.start()]
            previous = opening.end()


def _label(words: str) -> str:
    """Match "Answer:" and "**Answer**:", or the heading "## Answer"."""
    return rf"\b(?:{words})[*_ ]{{0,4}}[:=]|^[#*_ ]{{0,8}}(?:{words})[*_ ]{{0,4}}$"


def _mark(opening: str, closing: str = _label("explanation|reason(?:ing)?|rationale")) -> Mark:
    return Mark(re.compile(opening, _FLAGS), re.compile(closing, _FLAGS))


_TAG = "(?:final[_ ]?)?answer|final|solution|conclusion|result|output"
_NOT_SUPPOSED = r"(?<!if the )(?<!whether the )(?<!maybe the )(?<!perhaps the )(?<!or the )"

# What one of these holds is the answer, even if it cannot be read.
ANSWER_MARKS = (
    _mark(re.escape(BOX_START), re.escape(BOX_END)),
    _mark(rf"[<\[](?:{_TAG})[>\]]", rf"[<\[]/(?:{_TAG})[>\]]"),
    _mark(r"<\|begin_of_solution\|>", r"<\|end_of_solution\|>"),
    _mark(_label("final[_ ]answer")),
    _mark(_label("answer")),
)
# These often introduce the answer, but also other things: "The answer is based on the picture".
CONCLUSION_MARKS = (
    _mark(r"\b(?:final answer|best guess)(?: is\b|:)"),
    _mark(rf"{_NOT_SUPPOSED}\banswer(?: to (?:the|this|your) question)? is\b"),
    _mark(_label("conclusion|summary|result") + r"|\b(?:in (?:conclusion|summary|short)),"),
)
