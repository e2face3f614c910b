"""The time to read the worst replies, at a quarter of the limit and at the limit."""

import argparse
import timeit
from functools import partial

from editclevr_hf.specs.spec import PAIRS, built_in
from editclevr_hf.tasks.changes.reading import read_changes
from editclevr_hf.tasks.thinking import MAX_REPLY
from editclevr_hf.tasks.vqa.reading import answer_id

PIECES = ["[", "[] ", '{"a":', '{"a":1}', "{ ", ", ", "red ", "no ", "<think>", "the cube grew. "]

argparse.ArgumentParser(description=__doc__).parse_args()
for read in (partial(read_changes, factors=built_in(PAIRS).factors), answer_id):
    short, long = (
        max(
            min(timeit.repeat(partial(read, piece * (size // len(piece))), number=1, repeat=3))
            for piece in PIECES
        )
        for size in (MAX_REPLY // 4, MAX_REPLY)
    )
    print(f"{long:.2f} s at the limit, {long / short:.1f} times that of a quarter (target: 5)")
