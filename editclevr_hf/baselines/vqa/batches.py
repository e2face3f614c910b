"""Which questions each step trains on, and what that costs."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.vqa.models import flops_per_step
from editclevr_hf.scenes.seeds import stream

_BUCKETS = 16
_FIRST_SHARE = 0.25  # of the buckets, which are open at the start
_RAMP = 0.3  # the share of the steps after which all are open
_BATCHES_COUNTED = 8

Load = Callable[[NDArray[Any]], dict[str, Tensor]]


def short_first(
    lengths: NDArray[Any], schedule: Schedule, seed: int, done: int = 0
) -> Iterator[NDArray[Any]]:
    """Yield the question numbers of each step after `done`, with short questions first.

    A batch is drawn from one bucket of questions of like length. The buckets of longer ones
    open as training goes on.
    """
    buckets = np.array_split(np.argsort(lengths, kind="stable"), min(_BUCKETS, len(lengths)))
    for step in range(done, schedule.steps):
        share = _FIRST_SHARE + (1 - _FIRST_SHARE) * min(1, step / (_RAMP * schedule.steps))
        open_buckets = math.ceil(share * len(buckets))
        rng = stream("bucket", seed, step)
        bucket = buckets[rng.randint(open_buckets)]
        yield rng.choice(bucket, schedule.batch_size)


def flops_of_steps(
    model: nn.Module,
    load: Load,
    lengths: NDArray[Any],
    schedule: Schedule,
    seed: int,
    bucketed: bool,
) -> NDArray[np.float64]:
    """Return the FLOPs of each step. `bucketed` says that the batches are `short_first`'s."""

    def count(indices: NDArray[Any]) -> float:
        # The cost is linear in the rows, so it is counted on two of them.
        two_rows = {name: value[:2].cpu() for name, value in load(indices).items()}
        return flops_per_step(model, two_rows) * len(indices) / min(2, len(indices))

    if not bucketed:
        first_batches = schedule.resized(_BATCHES_COUNTED).batches(len(lengths), seed)
        return np.full(schedule.steps, np.mean([count(batch) for batch in first_batches]))
    # A batch is padded to its longest question, whose length so decides the cost.
    by_length: dict[int, float] = {}
    costs = []
    for indices in short_first(lengths, schedule, seed):
        longest = lengths[indices].max()
        if longest not in by_length:
            by_length[longest] = count(indices)
        costs.append(by_length[longest])
    return np.array(costs)
