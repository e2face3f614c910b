"""What a model is asked: the same pictures and prompt, whichever way it is run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from PIL.Image import Image

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import decode_image
from editclevr_hf.scenes.world import Factors


@dataclass(frozen=True)
class Request:
    id: str
    split: str
    pictures: tuple[bytes, ...]  # PNG files
    prompt: str
    factors: Factors

    def images(self) -> list[Image]:
        """Decode the pictures."""
        return [decode_image(picture).copy() for picture in self.pictures]


@dataclass(frozen=True)
class Reference:
    """What a harness, which judges one reply at a time, keeps about a request."""

    row: dict[str, Any]  # the labels, as JSON data
    suites: list[str]


class Requests(ABC):
    """All the requests of one task on one dataset.

    Attributes:
        source: The dataset.
        limits: Those that chose its rows, by split.
        splits: The split of every request, by id, in the order in which they are asked.
        rewrite: Turns the task's text into the prompt that is sent.
    """

    source: Source
    limits: dict[str, int | None]
    splits: dict[str, str]
    rewrite: Callable[[str], str] | None = None

    def require_some(self) -> None:
        """Refuse to ask nothing."""
        if not self.splits:
            raise InputError(f"{self.source.name} has no test rows to ask about, within the limits")

    def read(self, ids: Collection[str]) -> Iterator[Request]:
        """Yield these requests in stored order, reading a few rows' pictures at a time."""
        by_split: dict[str, set[str]] = {}
        for name, split in self.splits.items():
            if name in ids:
                by_split.setdefault(split, set()).add(name)
        for split, wanted in by_split.items():
            for request in self._read_split(split, wanted):
                if self.rewrite:
                    yield replace(request, prompt=self.rewrite(request.prompt))
                else:
                    yield request

    @abstractmethod
    def texts(self) -> Iterator[str]:
        """Yield the task's text of each request, without reading any picture."""

    @abstractmethod
    def references(self) -> dict[str, Reference]:
        """Return each request's reference, by id."""

    @abstractmethod
    def _read_split(self, split: str, ids: set[str]) -> Iterator[Request]: ...
