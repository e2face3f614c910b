"""Notes and progress bars. Both go to standard error, which keeps standard output for results."""

import logging
import os
import sys
from typing import Any

from tqdm import tqdm


class _AboveProgressBars(logging.Handler):
    """Writes notes to standard error without breaking a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        # A program that logs to standard error itself would show each note twice.
        root_streams = [getattr(handler, "stream", None) for handler in logging.root.handlers]
        shown_by_program = logger.propagate and sys.stderr in root_streams
        if not shown_by_program:
            tqdm.write(self.format(record), file=sys.stderr)


logger = logging.getLogger("editclevr_hf")
logger.addHandler(_AboveProgressBars())
if logger.level == logging.NOTSET:
    logger.setLevel(logging.INFO)


def progress_bar(
    title: str, total: int, unit: str, done: int = 0, *, shown: bool = True
) -> "tqdm[Any]":
    """Return a bar that starts at `done`. It is hidden with the notes, or by TQDM_DISABLE."""
    # tqdm reads this only when it is imported, and lets the argument `disable` overrule it.
    disabled = os.environ.get("TQDM_DISABLE", "").lower() not in ("", "0", "false", "no", "off")
    interval = 0.2 if sys.stderr.isatty() else 15  # seconds; a log file needs few updates
    return tqdm(
        desc=title,
        total=total,
        initial=done,
        unit=f" {unit}",
        mininterval=interval,
        maxinterval=interval * 4,
        smoothing=0,
        disable=disabled or not shown or not logger.isEnabledFor(logging.INFO),
        file=sys.stderr,
    )
