"""Collect a model's replies into a submission. Each is saved as it comes, so a run resumes."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.progress import logger, progress_bar
from editclevr_hf.results.journal import Journal
from editclevr_hf.tasks.asking.replier import Replier
from editclevr_hf.tasks.asking.requests import Requests
from editclevr_hf.tasks.asking.same_model import why_another_model
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.replies.columns import TRUNCATED_COLUMN
from editclevr_hf.tasks.replies.failures import FailedCallError
from editclevr_hf.tasks.replies.files import write_replies
from editclevr_hf.tasks.replies.text import reply_text
from editclevr_hf.tasks.replies.thinking import Truncated

_FAILURES_IN_A_ROW = 3  # after which the model is taken to be down
_FINGERPRINT_FILE = "fingerprint"


class AnotherModelError(InputError):
    """The unfinished replies at a path are not this model's."""


class Collector:
    """Gathers one model's replies to some requests. The caller holds the submission's lock.

    Args:
        replier: The model.
        fingerprint: A digest of its code and settings.
        requests: What it is asked.
        header: Whose the replies are, and to what.
        path: The submission, beside which the unfinished replies are kept.
    """

    def __init__(
        self, replier: Replier, fingerprint: str, requests: Requests, header: Header, path: Path
    ) -> None:
        self.path = path
        self._replier, self._requests, self._header = replier, requests, header
        self._journal = Journal(path, header.origin)
        self._fingerprint = fingerprint
        self._fingerprint_file = self._journal.folder / _FINGERPRINT_FILE
        self._replies: dict[str, str] = {}
        for name, entry in self._journal.entries.items():
            with suppress(FailedCallError):  # an earlier release stored these; they are asked again
                self._replies[name] = reply_text(entry)

    def require_same_model(self) -> None:
        """Refuse to add to another model's replies."""
        if not self._replies or self._journal.has_weights_hash:
            return
        file = self._fingerprint_file
        has_same_code = file.exists() and file.read_text("ascii") == self._fingerprint
        if has_same_code or not self._replies.keys().isdisjoint(self._requests.splits):
            reason = why_another_model(
                self._replier, self._requests, self._replies, has_same_code=has_same_code
            )
        else:
            reason = "its code or settings have changed, and so have the limits"
        if reason:
            raise AnotherModelError(
                f"{self._journal.folder} holds the unfinished work of another model: {reason}. "
                "Finish or delete that, or choose another path. If it is the same model, say so "
                "with same_model=True or --same-model"
            )

    def ask_the_rest(self) -> None:
        """Add the replies that are lacking. Raise if any call fails for good."""
        left = self._requests.splits.keys() - self._replies.keys()
        total = len(self._requests.splits)
        self._journal.announce(total - len(left), total, "replies")
        try:
            failures = self._ask(left, total)
        except KeyboardInterrupt:
            if self._replies:
                logger.info(f"{len(self._replies)} replies are kept in {self._journal.folder}.")
            raise
        if failures:
            name, error = next(iter(failures.items()))
            raise EditCLEVRError(
                f"the model failed {self._replier.retries + 1} times on each of {len(failures)} "
                f"prompts, so nothing is scored. On {name}: {error!r:.300}. Its "
                f"{len(self._replies)} replies are kept in {self._journal.folder}, and asking "
                "again resumes"
            ) from error

    def write(self, id_column: str, results: Sequence[Path] = ()) -> None:
        """Write the submission. One that is at its path is set aside, together with its `results`.

        It also gets the replies beyond the limits, from a run that was begun with wider ones.
        """
        ids = list(dict.fromkeys([*self._requests.splits, *self._replies]))
        replies = [self._replies[name] for name in ids]
        columns: dict[str, Sequence[object]] = {
            id_column: ids,
            "reply": replies,
            TRUNCATED_COLUMN: [isinstance(reply, Truncated) for reply in replies],
        }
        self._journal.publish(lambda draft: write_replies(draft, self._header, columns), results)

    def remove_journal(self) -> None:
        """End the run, so that the next one starts afresh."""
        self._journal.remove()

    def _ask(self, ids: set[str], total: int) -> dict[str, Exception]:
        """Store the replies to these requests. Return the errors of those that failed, by id."""
        failures: dict[str, Exception] = {}
        failures_in_a_row = 0
        is_first = True
        with progress_bar("Asking", total, "replies", total - len(ids)) as bar:
            for request, reply in self._replier.replies(self._requests.read(ids)):
                if isinstance(reply, str):
                    self._store(request.id, reply)
                    if is_first:
                        self._fingerprint_file.write_text(self._fingerprint, "ascii")
                    is_first, failures_in_a_row = False, 0
                else:
                    failures[request.id] = reply
                    failures_in_a_row += 1
                    if failures_in_a_row == _FAILURES_IN_A_ROW:
                        break
                bar.update()
        return failures

    def _store(self, name: str, reply: str) -> None:
        if isinstance(reply, Truncated):
            self._journal.add({name: {"text": reply, "finish_reason": "length"}})
        else:
            self._journal.add({name: reply})
        self._replies[name] = reply
