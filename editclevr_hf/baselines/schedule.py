"""What happens at each step of training. All of it is a function of the step's number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.arguments import whole_number
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.seeds import stream


@dataclass(frozen=True)
class Schedule:
    """A linear warm-up, and then cosine, exponential or late linear decay, or none.

    The optimiser is Adam. With `muon`, the weight matrices get Muon (Jordan et al., 2024) instead.
    """

    steps: int
    batch_size: int  # over all processes together
    learning_rate: float
    warmup: int = 0
    cosine: bool = False
    half_life: int | None = None
    clip_norm: float | None = None
    checkpoints: int = 10
    cooldown: float = 0.0  # the share of the steps, at the end, over which the rate falls to zero
    muon: bool = False

    def resized(self, steps: int | None, batch_size: int | None = None) -> "Schedule":
        """The same curve over another number of steps."""
        steps = self.steps if steps is None else whole_number("steps", steps)
        batch_size = (
            self.batch_size if batch_size is None else whole_number("batch_size", batch_size)
        )
        if steps < 0 or batch_size < 1:
            raise InputError(f"cannot train for {steps} steps with batches of {batch_size}")
        return replace(
            self,
            steps=steps,
            batch_size=batch_size,
            warmup=self.warmup * steps // self.steps,
            half_life=self.half_life and max(1, self.half_life * steps // self.steps),
        )

    def rate(self, step: int) -> float:
        """The learning rate of a step, counted from 1."""
        if step <= self.warmup:
            return self.learning_rate * step / self.warmup
        if self.cooldown:
            return self.learning_rate * min(
                1, (self.steps - step + 1) / (self.cooldown * self.steps)
            )
        since = step - self.warmup - 1
        if self.cosine:
            turn = math.pi * since / (self.steps - self.warmup)
            return self.learning_rate * (1 + math.cos(turn)) / 2
        return float(
            self.learning_rate * (0.5 ** (since / self.half_life) if self.half_life else 1)
        )

    def is_checkpoint(self, step: int) -> bool:
        return step * self.checkpoints // self.steps > (step - 1) * self.checkpoints // self.steps

    def batches(self, examples: int, seed: int, done: int = 0) -> Iterator[NDArray[Any]]:
        """The examples of each step after `done`: shuffled epochs, one after another."""

        @lru_cache(maxsize=2)
        def order(epoch: int) -> NDArray[Any]:
            return stream("epoch", seed, epoch).permutation(examples)

        for step in range(done, self.steps):
            places = range(step * self.batch_size, (step + 1) * self.batch_size)
            yield np.array([order(place // examples)[place % examples] for place in places])
