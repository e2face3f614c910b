"""Notes and progress bars. Both go to standard error, which keeps standard output for results."""

import logging
import sys
from typing import Any

from tqdm import tqdm


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A program that logs to standard error itself would show each note twice.
        streams = [getattr(handler, "stream", None) for handler in logging.root.handlers]
        if not (logger.propagate and sys.stderr in streams):
            tqdm.write(self.format(record), file=sys.stderr)


logger = logging.getLogger("editclevr_hf")
logger.addHandler(_AboveProgressBars())
logger.setLevel(logger.level or logging.INFO)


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
        disable=not (shown and logger.isEnabledFor(logging.INFO)),
        file=sys.stderr,
    )
