"""The kind of task in which a model is shown pictures and a prompt, and replies with text."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.results.result import Result
from editclevr_hf.stats.metric import Metric
from editclevr_hf.tasks.asking.requests import Request, Requests
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.task import Evidence, Task

UNPARSED = Metric(
    "unparsed",
    "unparsed",
    "The reply cannot be read, or hedges. It counts as wrong. A fixed reply scores 0.",
    better=None,
)


class ReplyTask(Task[Evidence]):
    """A task that `ask` can put. Its submission has the id of each request, and the `reply`.

    Attributes:
        controls: Functions from a request to a reply, which look at no picture.
        id_column: The column of a file of replies that holds the requests' ids.
        prompt_version: Raise it when the prompts' words change.
        max_new_tokens: The longest reply of a checkpoint, by default.
    """

    controls: Mapping[str, Callable[[Request], str]] = {}
    id_column: str
    prompt_version: int = 1
    max_new_tokens: int = 256

    @abstractmethod
    def requests(self, source: Source, limits: Limits | None) -> Requests:
        """List what is asked about a dataset's test rows."""

    @abstractmethod
    def knows_any(self, ids: Collection[str], source: Source) -> bool:
        """Say whether any of these is the id of one of the task's requests on the dataset."""

    @abstractmethod
    def score_replies(self, path: Path, source: Source, limits: Limits) -> Result:
        """Score each split that a file touches. It must answer that split, or its limit, whole."""

    def score(
        self, path: Path, source: Source, limits: Limits, options: Mapping[str, Any]
    ) -> Result:
        if options:
            raise InputError("protocol, matching and probes do not apply to VQA answers or replies")
        return self.score_replies(path, source, limits)

    def judge_alone(self, reply: str, row: Mapping[str, Any]) -> dict[str, float]:
        """Score one reply against a dataset's row, as a harness does."""
        raise InputError(f"the task {self.name} cannot run in a harness")

    def right_reply(self, row: Mapping[str, Any]) -> str:
        """Return a reply that is right for a dataset's row, which a harness shows as the target."""
        raise InputError(f"the task {self.name} cannot run in a harness")

    def header(self, requests: Requests, model: str, details: Mapping[str, Any]) -> Header:
        """Make the header of a model's replies to `requests`."""
        return Header(
            model,
            requests.source.manifest.digests(self.benchmark),
            requests.limits,
            {**details, "task": self.name, "prompt_version": self.prompt_version},
            task=self.name,
        )
