"""Work ahead in threads, which unlike spawned processes need nothing to be pickled."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import loky
from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")

_MAX_THREADS = 4  # more would only wait for Python's lock
_ITEMS_AHEAD_PER_THREAD = 2


def prefetched(batches: Iterable[T]) -> Iterator[T]:
    """Yield the batches, reading the next in a thread while the caller works on this one."""
    remaining = iter(batches)
    end: Any = object()
    with ThreadPoolExecutor(1) as reader:

        def read_next() -> T:
            return next(remaining, end)

        upcoming = reader.submit(read_next)
        while True:
            batch = upcoming.result()
            if batch is end:
                return
            upcoming = reader.submit(read_next)
            yield batch


def in_batches(items: Iterable[T], size_of: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """Group items into batches, each of which ends once its total is larger than `size`.

    The last batch holds the rest, and may be empty.
    """
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if total > size:
            yield batch
            batch, total = [], 0
    yield batch


def threaded_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Apply a function in threads, and yield the results in order.

    It helps with work that mostly frees Python's lock, and reads only a few items ahead.
    """
    threads = min(loky.cpu_count(), _MAX_THREADS)
    pending: deque[Future[R]] = deque()
    # BLAS's own threads would only compete with these.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > _ITEMS_AHEAD_PER_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
