"""Questions as the numbers of their words, for a model that learns its own embeddings."""

import re
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from editclevr_hf.baselines.features import Features, cached_features
from editclevr_hf.baselines.frames import Frames
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.tasks.vqa.questions import Questions

_WORD = re.compile(r"\w+|[;,]")
_UNKNOWN = "<unknown>"
_QUESTIONS_AT_ONCE = 4096


class Vocabulary:
    """Numbers the words of the training questions. Any other word gets the number 0."""

    def __init__(self, training_questions: Iterable[str]) -> None:
        seen = {word for text in training_questions for word in _WORD.findall(text.lower())}
        self.words = [_UNKNOWN, *sorted(seen)]
        self.weights = digest_of(*self.words)[:16]  # identifies it, as a text model's hash does
        self._numbers = {word: number for number, word in enumerate(self.words)}

    def __call__(self, text: str) -> Tensor:
        """Return the numbers of a text's words, [words, 1]."""
        return torch.tensor([[self._numbers.get(word, 0)] for word in _WORD.findall(text.lower())])

    def features(self, frames: Frames, questions: Questions) -> Features:
        """Return the word numbers of a split's questions, from the cache where they are there."""

        def compute(done: int) -> Iterator[list[Tensor]]:
            texts = questions.table["question"]
            for start in range(done, len(texts), _QUESTIONS_AT_ONCE):
                yield [self(text) for text in texts[start : start + _QUESTIONS_AT_ONCE].to_pylist()]

        key = {"of": f"words of {frames.split}", "digest": frames.digest, "words": self.weights}
        return cached_features(frames.cache, key, len(questions.table), compute, torch.int16)
