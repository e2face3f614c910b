"""Time the reading of the worst replies, at the longest length allowed and at a quarter of it."""

import argparse
import timeit
from collections.abc import Callable
from functools import partial

import editclevr_hf as ec
from editclevr_hf.tasks.changes.reading import read_changes
from editclevr_hf.tasks.replies.thinking import MAX_REPLY
from editclevr_hf.tasks.vqa.reading import answer_id

# Repeated many times, each of these could make a careless reader slow.
PIECES = ["[", "[] ", '{"a":', '{"a":1}', "{ ", ", ", "red ", "no ", "<think>", "the cube grew. "]
PIECES += [" ", "no: ", "Wait, ", "Answer: ", "\\boxed{", "1. a\n", "the red cube and "]


def worst_seconds(read: Callable[[str], object], length: int) -> float:
    """Return the longest time that `read` takes on one piece repeated to `length` characters."""
    times = []
    for piece in PIECES:
        reply = piece * (length // len(piece))
        tries = timeit.repeat(partial(read, reply), number=1, repeat=2)
        times.append(min(tries))
    return max(times)


argparse.ArgumentParser(description=__doc__).parse_args()
read_editclevr_changes = partial(read_changes, factors=ec.Spec.load("editclevr").factors)
for reader in (read_editclevr_changes, answer_id):
    short = worst_seconds(reader, MAX_REPLY // 4)
    long = worst_seconds(reader, MAX_REPLY)
    print(f"{long:.2f} s at the limit, {long / short:.1f} times that of a quarter (target: 5)")
