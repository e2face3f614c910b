"""Collect a model's replies into a submission. Each is saved as it comes, so a run resumes."""

import itertools
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.files import exclusive
from editclevr_hf.progress import progress_bar
from editclevr_hf.results.journal import Journal
from editclevr_hf.tasks.asking.requests import Request, Requests
from editclevr_hf.tasks.headers import Header, require_replaceable
from editclevr_hf.tasks.reply_tables import write_replies
from editclevr_hf.tasks.reply_text import reply_text

SECONDS_BEFORE_RETRY = 0.5  # doubled each time
_FAILURES_IN_A_ROW = 3  # after which the model is taken to be down
_REPLIES_CHECKED = 2  # to know a model again


@dataclass(frozen=True)
class Replier:
    """Calls a model, and repeats the calls that fail."""

    model: Callable[[Sequence[Request]], Sequence[object]]  # gives a reply to each of a batch
    batch_size: int
    retries: int

    def replies(self, batch: Sequence[Request]) -> Iterator[tuple[Request, str | Exception]]:
        """Yield each request with its reply, or with the error of its last attempt."""
        if len(batch) > 1:
            try:
                texts = self._call(batch)
            except Exception:  # the model is the user's, and may raise anything
                pass  # each is asked alone below, so that one bad prompt costs no other
            else:
                yield from zip(batch, texts, strict=True)
                return
        for request in batch:
            yield request, self.reply(request)

    def reply(self, request: Request) -> str | Exception:
        """Return the reply to one request, or the error of the last attempt."""
        attempt = 0
        while True:
            try:
                return self._call([request])[0]
            except Exception as error:
                if attempt == self.retries:
                    return error
            time.sleep(SECONDS_BEFORE_RETRY * 2**attempt)
            attempt += 1

    def _call(self, batch: Sequence[Request]) -> list[str]:
        texts = [reply_text(reply) for reply in self.model(batch)]
        if len(texts) != len(batch):
            raise InputError(f"the model gave {len(texts)} replies to {len(batch)} prompts")
        return texts


def collect(
    replier: Replier,
    requests: Requests,
    header: Header,
    id_column: str,
    path: Path,
    results: Sequence[Path] = (),
) -> None:
    """Write a submission. One that is at `path` is set aside, together with its `results`."""
    require_replaceable(path)
    with exclusive(path):
        journal = Journal(path, header.origin)
        if not journal.has_weights_hash:
            _require_same_replies(replier, requests, journal)
        failures = _ask_the_rest(replier, requests, journal)
        if failures:
            name, error = next(iter(failures.items()))
            raise EditCLEVRError(
                f"the model failed {replier.retries + 1} times on each of {len(failures)} prompts, "
                f"so nothing is scored. On {name}: {error!r:.300}. Its {len(journal.entries)} "
                f"replies are kept, and asking again with the submission {path} resumes"
            ) from error
        ids = list(requests.splits)
        columns = {id_column: ids, "reply": [journal.entries[name] for name in ids]}
        journal.finish(lambda draft: write_replies(draft, header, columns), results)


def _ask_the_rest(replier: Replier, requests: Requests, journal: Journal) -> dict[str, Exception]:
    """Add the replies that the journal lacks. Return the errors of those that failed, by id."""
    left = requests.splits.keys() - journal.entries.keys()
    total = len(requests.splits)
    journal.announce(total - len(left), total, "replies")
    waiting = requests.read(left)
    failures: dict[str, Exception] = {}
    failures_in_a_row = 0
    with progress_bar("Asking", total, "replies", total - len(left)) as bar:
        while failures_in_a_row < _FAILURES_IN_A_ROW:
            batch = list(itertools.islice(waiting, replier.batch_size))
            if not batch:
                break
            for request, reply in replier.replies(batch):
                if isinstance(reply, str):
                    journal.add({request.id: reply})
                    failures_in_a_row = 0
                else:
                    failures[request.id] = reply
                    failures_in_a_row += 1
                bar.update()
    return failures


def _require_same_replies(replier: Replier, requests: Requests, journal: Journal) -> None:
    # Replies that differ from each other, since two models may well share a common one.
    id_by_reply = {
        reply: name for name, reply in journal.entries.items() if name in requests.splits
    }
    checked = {
        name: journal.entries[name] for name in list(id_by_reply.values())[:_REPLIES_CHECKED]
    }

    def ask_twice(name: str) -> Iterator[str]:
        [request] = requests.read({name})
        for _ in range(2):
            reply = replier.reply(request)
            if not isinstance(reply, str):
                return
            yield reply

    journal.require_same_model(
        checked, ask_twice, operator.eq, difference="another reply", may_be_random=True
    )
