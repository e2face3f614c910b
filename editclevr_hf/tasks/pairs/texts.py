"""The captions and the questions of a dataset's pairs, as `with_text` and `with_questions` add."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from editclevr_hf.data.pair_text import COLUMNS, captions_of, questions_of
from editclevr_hf.data.schema import Row
from editclevr_hf.data.source import Source
from editclevr_hf.data.truth import Truth
from editclevr_hf.errors import error_context
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.pairs.selection import LabeledPair

Text = TypeVar("Text")


def captions_of_all(pairs: Sequence[LabeledPair], source: Source) -> list[tuple[str, str]]:
    """Return each pair's captions, before and after. Both are empty for a pair that has none."""
    return _text_of_all(captions_of, pairs, source)


def questions_of_all(pairs: Sequence[LabeledPair], source: Source) -> list[list[Row]]:
    """Return each pair's questions."""
    return _text_of_all(questions_of, pairs, source)


def _text_of_all(
    text_of: Callable[[Row, Truth, Vocabulary], Text], pairs: Sequence[LabeledPair], source: Source
) -> list[Text]:
    by_split: dict[str, dict[str, LabeledPair]] = defaultdict(dict)
    for pair in pairs:
        by_split[pair.split][pair.pair_id] = pair
    texts = {}
    for split, by_id in by_split.items():
        for row in source.rows_with_ids(split, by_id, COLUMNS):
            pair = by_id[row["pair_id"]]
            with error_context(f"pair {pair.pair_id}"):
                texts[pair.pair_id] = text_of(row, pair.truth, pair.vocabulary)
    return [texts[pair.pair_id] for pair in pairs]
