"""Gather the rows of a file by request and repeat, and refuse what cannot be scored."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Generic, TypeVar

from editclevr_hf.errors import InputError
from editclevr_hf.results.text import printable
from editclevr_hf.tasks.ids import first_few, require_ids
from editclevr_hf.tasks.replies.columns import REPEAT
from editclevr_hf.tasks.replies.failures import FailedCallError

Reply = TypeVar("Reply")


class ReplyRows(Generic[Reply]):
    """The replies of one file.

    A request has one reply, or one in each repeat that the file declares. The row of a failed call
    is no reply, so a later row may make up for it.

    Attributes:
        repeats: The replies by repeat and id. A file that declares none has one repeat.
        ids: Those of all rows, failed or not.
    """

    def __init__(self) -> None:
        self.repeats: dict[str, dict[str, Reply]] = defaultdict(dict)
        self.ids: set[str] = set()
        self._duplicates: list[str] = []
        self._failures: dict[str, dict[str, str]] = defaultdict(dict)

    def add(
        self, name: str, record: Mapping[str, Any], read: Callable[[Mapping[str, Any]], Reply]
    ) -> None:
        """Add a row, whose reply `read` returns, under its request's id."""
        cell = record.get(REPEAT)
        repeat = "" if cell is None else str(cell).strip().removesuffix(".0")
        replies = self.repeats[repeat]
        self.ids.add(name)
        try:
            reply = read(record)
        except FailedCallError as failure:
            self._failures[repeat][name] = failure.trace
            return
        if name in replies:
            self._duplicates.append(name)
        replies[name] = reply

    def require_whole(self, splits: Mapping[str, str], known: Collection[str], unit: str) -> None:
        """Refuse the file unless each repeat has a reply to all of each split that it touches.

        Args:
            splits: The split of each id that is to be scored.
            known: All the ids that the file may have.
            unit: What an id stands for.
        """
        if self._duplicates:
            raise InputError(
                f"duplicate {unit} ids: {first_few(list(dict.fromkeys(self._duplicates)))}. Keep "
                f"one reply to each. If they are repeats of one model, number them in a column "
                f"`{REPEAT}`"
            )
        self._require_no_failure(splits)
        require_ids(sorted(self.ids), splits, known, unit)
        for repeat, replies in self.repeats.items():
            missing = [name for name in splits if name in self.ids and name not in replies]
            if missing:
                raise InputError(
                    f"{REPEAT} {repeat!r:.40} lacks the {unit}s {first_few(missing)}. Every "
                    "repeat must answer the same"
                )

    def details(self) -> dict[str, int]:
        """Return what a result's details say of the repeats."""
        return {"repeats": len(self.repeats)} if len(self.repeats) > 1 else {}

    def _require_no_failure(self, scored: Collection[str]) -> None:
        failed = [
            (name, trace)
            for repeat, failures in self._failures.items()
            for name, trace in failures.items()
            if name in scored and name not in self.repeats[repeat]
        ]
        if failed:
            names = first_few([name for name, _ in failed])
            raise InputError(
                f"a call that failed cannot be scored, and the file has {len(failed)}: {names}. "
                f"The first left {printable(failed[0][1])}. Ask these again, and add their replies "
                "to the file; for Inspect's log, run `inspect eval-retry`"
            )


def mean_over_repeats(scores: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Average the scores of one pair or question, so that it stays one observation."""
    by_metric = defaultdict(list)
    for repeat in scores:
        for name, score in repeat.items():
            by_metric[name].append(score)
    return {name: math.fsum(values) / len(values) for name, values in by_metric.items()}
