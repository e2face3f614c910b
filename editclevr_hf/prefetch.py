"""Work ahead in threads, which unlike spawned processes need nothing to be pickled."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import loky
from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")

_MAX_THREADS = 4  # more would only wait for Python's lock


def prefetched(batches: Iterable[T]) -> Iterator[T]:
    """Read the next batch while a model works on this one."""
    rest = iter(batches)
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(list, islice(rest, 1))
        while ready := upcoming.result():
            upcoming = reader.submit(list, islice(rest, 1))
            yield ready[0]


def in_batches(items: Iterable[T], size_of: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """Each batch ends once it is larger than `size`. The last holds the rest, which may be none."""
    batch, total = list[T](), 0
    for item in items:
        batch.append(item)
        if (total := total + size_of(item)) > size:
            yield batch
            batch, total = [], 0
    yield batch


def threaded_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, for work that mostly frees Python's lock. It reads only a few items ahead."""
    threads, pending = min(loky.cpu_count(), _MAX_THREADS), deque[Future[R]]()
    # BLAS's own threads would only compete with these.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
