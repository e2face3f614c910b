"""The kind of task in which a model is shown pictures and a prompt, and replies with text."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.results.description import Content
from editclevr_hf.results.result import Result
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.stats.metric import Metric
from editclevr_hf.tasks.asking.own_prompt import Rewrite, record_of, rewriter
from editclevr_hf.tasks.asking.requests import Request, Requests
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.replies.thinking import is_truncated, text_to_judge
from editclevr_hf.tasks.task import Evidence, Task

UNPARSED = Metric(
    "unparsed",
    "unparsed",
    "The reply cannot be read, or hedges. It counts as wrong. A fixed reply scores 0.",
    better=None,
)
# It gets no column in a printed result, but a warning wherever it is above 0.
TRUNCATED = Metric(
    "truncated",
    "truncated",
    "The limit on tokens cut the reply off before its answer was whole. It counts as wrong.",
    better=None,
    headline=False,
    group=None,
)


class ReplyTask(Task[Evidence]):
    """A task that `ask` can put. Its submission has the id of each request, and the `reply`.

    Every such task has the metric `truncated`, which it need neither list nor score.

    Attributes:
        controls: Functions from a request to a reply, which look at no picture.
        id_column: The column of a file of replies that holds the requests' ids.
        prompt_version: Raise it when the prompts' words change.
        max_new_tokens: The longest reply of a checkpoint by default, not counting its thinking.
    """

    controls: Mapping[str, Callable[[Request], str]] = {}
    id_column: str
    prompt_version: int = 1
    max_new_tokens: int = 1024  # a model may also reason without tags

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "metrics"):
            cls.metrics = with_truncated(cls.metrics)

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
        """Score the text of one reply, without its thinking, against a dataset's row."""
        raise InputError(f"the task {self.name} cannot run in a harness")

    def score_alone(self, reply: str, row: Mapping[str, Any]) -> dict[str, float]:
        """Score one whole reply against a dataset's row, as a harness does."""
        scores = self.judge_alone(text_to_judge(reply), row)
        return scores | {TRUNCATED.name: float(is_truncated(reply))}

    def right_reply(self, row: Mapping[str, Any]) -> str:
        """Return a reply that is right for a dataset's row, which a harness shows as the target."""
        raise InputError(f"the task {self.name} cannot run in a harness")

    def prepare(
        self, source: Source, limits: Limits | None, prompt: Rewrite | str | None
    ) -> tuple[Requests, Header]:
        """Return the requests in the words of a user's `prompt`, and a header without its model."""
        rewrite = rewriter(prompt)
        requests = self.requests(source, limits)
        requests.require_some()
        own_prompt = None
        if prompt is not None:
            requests.rewrite = rewrite
            own_prompt = record_of(
                rewrite, requests.texts(), lambda: self.requests(source, None).texts()
            )
        header = Header(
            "",
            source.manifest.digests(self.benchmark),
            requests.limits,
            {"task": self.name, "prompt_version": self.prompt_version},
            task=self.name,
            prompt=own_prompt,
        )
        return requests, header

    def warnings(self, result: Content) -> list[str]:
        shares = [
            f"{figures[TRUNCATED.name]['mean']:.1%} on {suite}"
            for suite, figures in result["suites"].items()
            if TRUNCATED.name in figures and figures[TRUNCATED.name]["mean"]
        ]
        if not shares:
            return []
        return [
            f"the limit on tokens cut off replies of {result['model']} before their answer: "
            f"{', '.join(shares)}. They count as wrong, so the figures may measure the limit and "
            "not the model. Raise it, as with --max-new-tokens, unless the model only rambles."
        ]

    def departures(self, suite: ScoredSuite) -> list[str]:
        return ["own_prompt"] if suite.result.get("prompt") else []


def with_truncated(metrics: Sequence[Metric]) -> Sequence[Metric]:
    """Add the metric `truncated` to those of a task, unless it is among them."""
    if any(metric.name == TRUNCATED.name for metric in metrics):
        return metrics
    return (*metrics, TRUNCATED)


def how_asked(result: Content) -> list[str]:
    """Name, for a heading, a user's own prompt and any repeats."""
    words = []
    if result.get("prompt"):
        words.append(f"own prompt {result['prompt']['digest']}")
    if "repeats" in result["details"]:
        words.append(f"mean of {result['details']['repeats']} repeats")
    return words
