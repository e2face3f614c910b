"""Call a model on requests, in batches, and repeat the calls that fail."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.asking.requests import Request
from editclevr_hf.tasks.replies.failures import FailedCallError
from editclevr_hf.tasks.replies.text import Generated, reply_text

SECONDS_BEFORE_RETRY = 0.5  # doubled each time


@dataclass(frozen=True)
class Replier:
    """A model, and how it is called.

    Attributes:
        model: Gives a reply to each request of a batch.
        batch_size: The most requests in a batch.
        retries: How often a call that fails is repeated.
        shares_images: Whether all the requests about the same pictures count as one, and so stay
            in one batch.
        is_local: Whether the model runs here, so that any text of it is a reply.
    """

    model: Callable[[Sequence[Request]], Iterable[object]]
    batch_size: int
    retries: int
    shares_images: bool = False
    is_local: bool = False

    def replies(self, requests: Iterable[Request]) -> Iterator[tuple[Request, str | Exception]]:
        """Yield each request with its reply, or with the error of its last attempt."""
        for batch in self._batches(requests):
            failed = batch
            if len(batch) > 1:
                failed = []
                for request, reply in zip(batch, self._call(batch), strict=True):
                    if isinstance(reply, str):
                        yield request, reply
                    else:
                        failed.append(request)
            for request in failed:  # alone, so that one bad prompt costs no other
                yield request, self.reply(request)

    def reply(self, request: Request) -> str | Exception:
        """Return the reply to one request, or the error of the last attempt."""
        [reply] = self._call([request])
        for attempt in range(self.retries):
            if isinstance(reply, str):
                break
            time.sleep(SECONDS_BEFORE_RETRY * 2**attempt)
            [reply] = self._call([request])
        return reply

    def _batches(self, requests: Iterable[Request]) -> Iterator[list[Request]]:
        groups: Iterator[list[Request]]
        if self.shares_images:
            by_pictures = itertools.groupby(requests, key=lambda request: request.pictures)
            groups = (list(group) for _, group in by_pictures)
        else:
            groups = ([request] for request in requests)
        while chosen := list(itertools.islice(groups, self.batch_size)):
            yield [request for group in chosen for request in group]

    def _call(self, batch: Sequence[Request]) -> list[str | Exception]:
        try:
            returned = self.model(batch)
            if isinstance(returned, str | dict) or not isinstance(returned, Iterable):
                raise FailedCallError(returned)
            replies = list(returned)
            if len(replies) != len(batch):
                raise InputError(f"the model gave {len(replies)} replies to {len(batch)} prompts")
        except Exception as error:  # the model is the user's, and may raise anything
            return [error] * len(batch)
        if self.is_local:
            replies = [Generated(reply) if type(reply) is str else reply for reply in replies]
        return [_text_or_error(reply) for reply in replies]


def _text_or_error(reply: object) -> str | Exception:
    try:
        return reply_text(reply)
    except Exception as error:  # a client's object may raise as it is read
        return error
