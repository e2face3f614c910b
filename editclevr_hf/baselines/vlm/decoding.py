"""Decide when a reply is stopped, and turn its tokens into text."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from editclevr_hf.tasks.replies.thinking import Truncated, without_thinking

# The special tokens that mark a thought or an answer. Decoding drops all others.
_MARKER = re.compile(
    r"think|thought|reasoning|channel|_of_box|_of_solution|^<\|message\|>$|^</?answer>$",
    re.IGNORECASE,
)
_TOKENS_BETWEEN_CHECKS = 32
# A loop is a cycle of up to 64 tokens that is repeated 8 times, and for at least 96 tokens.
_LONGEST_CYCLE, _REPEATS, _SHORTEST_LOOP = 64, 8, 96


class ReplyDecoder:
    """Turns generated tokens into a reply that keeps its tags of thinking.

    Args:
        tokenizer: The model's.
        end_tokens: The ids with which the model ends a reply.
        after_prompt: What the chat template writes between the user's words and the reply.
    """

    def __init__(self, tokenizer: Any, end_tokens: Collection[int], after_prompt: str) -> None:
        self._tokenizer, self._end_tokens = tokenizer, set(end_tokens)
        self._dropped = {
            id
            for id, token in tokenizer.added_tokens_decoder.items()
            if token.special and not _MARKER.search(token.content)
        }
        opens_a_thought = "FIRST WORDS" not in without_thinking(f"{after_prompt}FIRST WORDS")
        self._opening = "<think>" if opens_a_thought else ""

    def reply(self, tokens: Sequence[int]) -> str:
        """Return the text up to the end token, or all of it as `Truncated` if there is none."""
        for index, token in enumerate(tokens):
            if token in self._end_tokens:
                return self._text(tokens[:index])
        return Truncated(self._text(tokens))

    def answer_length(self, tokens: Sequence[int]) -> int:
        """Count the tokens that lie outside any thinking."""
        text = self._text(tokens)
        answer = without_thinking(text)
        if answer == text:
            return len(tokens)
        return len(self._tokenizer.encode(answer, add_special_tokens=False))

    def _text(self, tokens: Sequence[int]) -> str:
        kept = [token for token in tokens if token not in self._dropped]
        text: str = self._tokenizer.decode(kept, skip_special_tokens=False)
        return self._opening + text.strip()


class StopRambling(transformers.StoppingCriteria):  # type: ignore[misc]
    """Stops each reply that loops, or has `answer_tokens` outside its thinking.

    Attributes:
        lengths: The number of tokens at which a reply was stopped, by its index in the batch.
    """

    def __init__(self, decoder: ReplyDecoder, prompt_length: int, answer_tokens: int) -> None:
        self._decoder, self._prompt_length = decoder, prompt_length
        self._answer_tokens = answer_tokens
        self.lengths: dict[int, int] = {}

    def __call__(self, input_ids: Tensor, scores: Any, **options: Any) -> Tensor:
        length = input_ids.shape[1] - self._prompt_length
        if length % _TOKENS_BETWEEN_CHECKS == 0 or length == self._answer_tokens:
            for index, tokens in enumerate(input_ids[:, self._prompt_length :].tolist()):
                if index not in self.lengths and self._rambles(tokens):
                    self.lengths[index] = length
        is_stopped = [index in self.lengths for index in range(len(input_ids))]
        return torch.tensor(is_stopped, device=input_ids.device)

    def _rambles(self, tokens: list[int]) -> bool:
        if ends_in_a_loop(tokens):
            return True
        if len(tokens) < self._answer_tokens:
            return False
        return self._decoder.answer_length(tokens) >= self._answer_tokens


def ends_in_a_loop(tokens: Sequence[int]) -> bool:
    """Tell whether the last tokens only repeat a short cycle."""
    for cycle in range(1, _LONGEST_CYCLE + 1):
        length = max(_SHORTEST_LOOP, _REPEATS * cycle)
        last = tokens[-length:]
        if len(last) == length and last[cycle:] == last[:-cycle]:
            return True
    return False
