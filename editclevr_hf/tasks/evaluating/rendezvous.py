"""Gather a metric's rows from several processes, through files in a folder that they share.

`evaluate` names such files by the experiment alone, so one round trips over those of the last.
Here each process brings a ticket of its own to each round, and holds a lock on it while it waits,
so the leftovers of a finished or killed process are never taken for it.
"""

import json
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from editclevr_hf.errors import InputError
from editclevr_hf.files import replacing

_POLL_SECONDS = 0.02


class Round:
    """One gathering of rows. Creating it waits until this process and process 0 have met."""

    def __init__(self, folder: Path, rank: int, processes: int, timeout: float) -> None:
        self._folder, self._rank, self._timeout = folder, rank, timeout
        folder.mkdir(parents=True, exist_ok=True)
        if rank != 0:
            self._tickets = [self._offer_ticket()]
            return
        try:
            with FileLock(folder / "process-0.lock", timeout=0):
                self._tickets = [self._accept_ticket(other) for other in range(1, processes)]
        except Timeout:
            raise self._duplicate_rank_error(0) from None

    def gather(self, rows: list[Any]) -> list[Any] | None:
        """Return every process's rows to process 0. The others leave theirs, and get None."""
        paths = [ticket.with_suffix(".json") for ticket in self._tickets]
        if self._rank != 0:
            with replacing(paths[0]) as draft:
                draft.write_bytes(json.dumps(rows).encode())
            return None
        for rank, path in enumerate(paths, start=1):
            self._wait(path.exists, f"process {rank} did not call compute")
        gathered = list(rows)
        for path in paths:
            gathered += json.loads(path.read_bytes())
        for path in paths:
            path.unlink()
        return gathered

    def _offer_ticket(self) -> Path:
        """Leave a ticket, and wait until process 0 takes it."""
        ticket = self._folder / f"{self._rank}-{uuid.uuid4().hex}.ticket"
        try:
            with FileLock(ticket.with_suffix(".lock")):
                ticket.touch()
                self._wait(lambda: not ticket.exists(), "process 0 did not come")
        finally:
            ticket.unlink(missing_ok=True)
            ticket.with_suffix(".lock").unlink(missing_ok=True)
        return ticket

    def _accept_ticket(self, rank: int) -> Path:
        """Wait for the ticket of a process, and take it by deleting its file."""

        def waiting() -> list[Path]:
            return [ticket for ticket in self._folder.glob(f"{rank}-*.ticket") if _is_held(ticket)]

        ticket, *others = self._wait(waiting, f"process {rank} did not come")
        if others:
            raise self._duplicate_rank_error(rank)
        ticket.unlink()
        return Path(ticket)

    def _wait(self, condition: Callable[[], Any], failure: str) -> Any:
        """Return the first true value of `condition`. On a timeout, `failure` says what failed."""
        deadline = time.monotonic() + self._timeout
        while not (found := condition()):
            if time.monotonic() > deadline:
                raise InputError(
                    f"{failure} within {self._timeout:g} s. Every process must load the metric "
                    "with the same num_process, experiment_id and cache_dir; `timeout` waits longer"
                )
            time.sleep(_POLL_SECONDS)
        return found

    def _duplicate_rank_error(self, rank: int) -> InputError:
        return InputError(
            f"two processes have process_id {rank} in {self._folder}: "
            "give each job an experiment_id of its own"
        )


def _is_held(ticket: Path) -> bool:
    """Tell whether a living process waits on a ticket."""
    try:
        with FileLock(ticket.with_suffix(".lock"), timeout=0):
            return False
    except Timeout:
        return True
