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
    """Gives each step its batch and its learning rate.

    Attributes:
        steps: The number of steps.
        batch_size: Over all processes together.
        learning_rate: The highest rate. It stays there unless one of the three decays is set.
        warmup: The steps over which the rate rises from zero.
        cosine: Whether the rate then falls to zero along a cosine.
        half_life: The steps in which the rate then halves.
        clip_norm: The largest norm of a step's gradient.
        checkpoints: How many times the model is inspected, at even intervals.
        cooldown: The share of the steps, at the end, over which the rate falls linearly to zero.
        muon: Whether the weight matrices get Muon (Jordan et al., 2024). All else gets Adam.
    """

    steps: int
    batch_size: int
    learning_rate: float
    warmup: int = 0
    cosine: bool = False
    half_life: int | None = None
    clip_norm: float | None = None
    checkpoints: int = 10
    cooldown: float = 0.0
    muon: bool = False

    def resized(self, steps: int | None, batch_size: int | None = None) -> "Schedule":
        """Return the same curve over another number of steps. `None` changes nothing."""
        steps = self.steps if steps is None else whole_number("steps", steps)
        batch_size = (
            self.batch_size if batch_size is None else whole_number("batch_size", batch_size)
        )
        if steps < 0 or batch_size < 1:
            raise InputError(f"cannot train for {steps} steps with batches of {batch_size}")
        warmup = self.warmup * steps // self.steps
        half_life = max(1, self.half_life * steps // self.steps) if self.half_life else None
        return replace(self, steps=steps, batch_size=batch_size, warmup=warmup, half_life=half_life)

    def rate(self, step: int) -> float:
        """Return the learning rate of a step, counted from 1."""
        if step <= self.warmup:
            return self.learning_rate * step / self.warmup
        if self.cooldown:
            steps_left = self.steps - step + 1
            return self.learning_rate * min(1, steps_left / (self.cooldown * self.steps))
        since_warmup = step - self.warmup - 1
        if self.cosine:
            angle = math.pi * since_warmup / (self.steps - self.warmup)
            return self.learning_rate * (1 + math.cos(angle)) / 2
        if self.half_life:
            return float(self.learning_rate * 0.5 ** (since_warmup / self.half_life))
        return float(self.learning_rate)

    def is_checkpoint(self, step: int) -> bool:
        """Tell whether a step ends one of `checkpoints` equal parts of the schedule."""
        parts_before = (step - 1) * self.checkpoints // self.steps
        parts_after = step * self.checkpoints // self.steps
        return parts_after > parts_before

    def batches(self, examples: int, seed: int, done: int = 0) -> Iterator[NDArray[Any]]:
        """Yield the example numbers of each step after `done`, from shuffled epochs."""

        @lru_cache(maxsize=2)
        def order(epoch: int) -> NDArray[Any]:
            return stream("epoch", seed, epoch).permutation(examples)

        for step in range(done, self.steps):
            places = range(step * self.batch_size, (step + 1) * self.batch_size)
            yield np.array([order(place // examples)[place % examples] for place in places])
