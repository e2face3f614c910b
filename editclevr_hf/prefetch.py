"""Read the next batch while a model works on this one."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def prefetched(batches: Iterable[T]) -> Iterator[T]:
    """In a thread, which unlike a spawned process needs nothing to be pickled."""
    rest = iter(batches)
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(list, islice(rest, 1))
        while ready := upcoming.result():
            upcoming = reader.submit(list, islice(rest, 1))
            yield ready[0]
