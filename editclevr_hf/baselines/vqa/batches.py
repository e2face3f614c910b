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
_FIRST_SHARE, _RAMP = 0.25, 0.3  # of the buckets open at the start, and of the steps until all are
_BATCHES_COUNTED = 8

Load = Callable[[NDArray[Any]], dict[str, Tensor]]


def short_first(
    lengths: NDArray[Any], schedule: Schedule, seed: int, done: int = 0
) -> Iterator[NDArray[Any]]:
    """Each batch holds questions of like length, and the long ones join as training goes on."""
    buckets = np.array_split(np.argsort(lengths, kind="stable"), min(_BUCKETS, len(lengths)))
    for step in range(done, schedule.steps):
        share = _FIRST_SHARE + (1 - _FIRST_SHARE) * min(1, step / (_RAMP * schedule.steps))
        rng = stream("bucket", seed, step)
        yield rng.choice(buckets[rng.randint(math.ceil(share * len(buckets)))], schedule.batch_size)


def flops_of_steps(
    model: nn.Module,
    load: Load,
    lengths: NDArray[Any],
    schedule: Schedule,
    seed: int,
    bucketed: bool,
) -> NDArray[np.float64]:
    """A batch is as long as its longest question. The cost is linear in its rows: count on two."""

    def count(indices: NDArray[Any]) -> float:
        two = {name: value[:2].cpu() for name, value in load(indices).items()}
        return flops_per_step(model, two) * len(indices) / min(2, len(indices))

    if not bucketed:
        some = schedule.resized(_BATCHES_COUNTED).batches(len(lengths), seed)
        return np.full(schedule.steps, np.mean(list(map(count, some))))
    by_length, costs = dict[int, float](), []
    for indices in short_first(lengths, schedule, seed):
        if (longest := lengths[indices].max()) not in by_length:
            by_length[longest] = count(indices)
        costs.append(by_length[longest])
    return np.array(costs)
