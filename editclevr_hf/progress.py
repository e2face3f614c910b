"""Notes and progress bars. Both go to standard error, which keeps standard output for results."""

import sys
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def progress_bar(
    title: str, total: int, unit: str, done: int = 0, *, shown: bool = True
) -> "tqdm[Any]":
    interval = 0.2 if sys.stderr.isatty() else 15  # a log file needs few updates
    return tqdm(
        desc=title,
        total=total,
        initial=done,
        unit=f" {unit}",
        mininterval=interval,
        maxinterval=interval * 4,
        smoothing=0,
        disable=not shown,
        file=sys.stderr,
    )
