"""The kind of task that asks one or more prompts about each pair, and judges them together."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from editclevr_hf.data.source import Source
from editclevr_hf.data.truth import Truth
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.results.description import Content
from editclevr_hf.results.result import Result
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.stats.summary import require_declared
from editclevr_hf.tasks.asking.reply_task import TRUNCATED, ReplyTask, how_asked, with_truncated
from editclevr_hf.tasks.asking.requests import Reference, Request, Requests
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.pairs.selection import LabeledPair, Selection
from editclevr_hf.tasks.pairs.summary import ScoredPair, one_of_each_cause, pair_result
from editclevr_hf.tasks.pairs.tags import TAGS
from editclevr_hf.tasks.replies.columns import PAIR_ID, REPLY_COLUMNS, reply_in
from editclevr_hf.tasks.replies.files import header_of, id_of, read_records
from editclevr_hf.tasks.replies.rows import ReplyRows, mean_over_repeats
from editclevr_hf.tasks.replies.thinking import is_truncated, text_to_judge

_CHARACTERS_SHOWN = 2000  # of a reply in the gallery
_LABELS = (
    "pair_id",
    "objects_before",
    "objects_after",
    "edited_object",
    "edit_factor",
    "edits",
    "world",
)


@dataclass(frozen=True)
class Prompt:
    """One thing to ask about a pair.

    Args:
        text: What the model reads.
        frames: The frames that it is shown, in order: "before", "after" or both.
        key: Tells the prompts of one pair apart. The request's id is `PAIR_ID/KEY`, or without a
            key the pair's own.
        answer: The right answer, for the judge. The model never sees it.
    """

    text: str
    frames: Sequence[str] = FRAMES
    key: str = ""
    answer: Any = None


@dataclass(frozen=True)
class RepliedPair:
    """What the judge sees of a pair: its labels, and a reply to each of its prompts.

    A reply comes without its thinking. One that was truncated is empty.
    """

    truth: Truth
    vocabulary: Vocabulary
    prompts: Sequence[Prompt]
    replies: Sequence[str]


class PairTask(ReplyTask[RepliedPair]):
    """A task of your own for `ask`, on pairs.

    Set `name`, `metrics`, `ranked_by` and `controls`, and write `prompts` and `judge`. The judge
    gets the pair's `truth`, `vocabulary`, `prompts` and `replies`. It returns the scores by metric,
    and the cause of a failure or None.
    """

    id_column = PAIR_ID
    tags = TAGS

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.causes = {**cls.causes, TRUNCATED.name: "the limit on tokens cut the reply off"}

    @abstractmethod
    def prompts(self, pair: LabeledPair, /) -> Sequence[Prompt]:
        """List what to ask about a pair, always alike. A pair with no prompt is left out."""

    def prompts_of_all(
        self, pairs: Sequence[LabeledPair], source: Source
    ) -> list[Sequence[Prompt]]:
        """List each pair's prompts. Override this if they need more of the dataset's columns."""
        return [self.prompts(pair) for pair in pairs]

    def reply_in(self, record: Mapping[str, Any]) -> str:
        """Return the reply in one row of a file."""
        return reply_in(record)

    def setting(self, result: Content) -> str:
        version = result["details"].get("prompt_version")
        title = f"{self.title}, prompt {version}" if version else self.title
        return ", ".join([title, *how_asked(result)])

    @property
    def title(self) -> str:
        """The task in a few words, for headings."""
        return f"task {self.name}"

    def requests(self, source: Source, limits: Limits | None) -> "PairRequests":
        return PairRequests(self, Selection(source, limits, masks=False))

    def knows_any(self, ids: Collection[str], source: Source) -> bool:
        return not self.requests(source, None).splits.keys().isdisjoint(ids)

    def score_replies(self, path: Path, source: Source, limits: Limits) -> Result:
        self.metrics = with_truncated(self.metrics)  # an instance may have set its own
        with error_context(str(path)):
            header, rows = header_of(path), self._read(path)
        limits = header.limits | limits_by_split(limits, source.manifest, self.benchmark)
        requests = self.requests(source, limits)
        _require_whole_splits(rows, header, requests)
        scored, shown = [], {}
        for pair_id, prompts in sorted(requests.prompts.items()):
            if not rows.ids.isdisjoint(prompts):
                repeats = [[replies[name] for name in prompts] for replies in rows.repeats.values()]
                pair = requests.selection.askable[pair_id]
                outcome, shown[pair_id] = self._over_repeats(pair, list(prompts.values()), repeats)
                scored.append(outcome)
        if not scored:
            raise InputError(f"{path} holds no reply about a test pair")
        header = replace(header, details=header.details | rows.details())
        result = pair_result(self, requests.selection, header, scored)
        if header.prompt:
            result["prompt"] = header.prompt
        failures = one_of_each_cause(scored, list(self.causes), list(result.suites))
        result["gallery"] = [
            {"pair_id": name, "split": row.pair.split, "cause": row.cause, "reply": shown[name]}
            for name, row in failures.items()
        ]
        return result

    def _over_repeats(
        self, pair: LabeledPair, prompts: list[Prompt], repeats: list[list[str]]
    ) -> tuple[ScoredPair, str]:
        """Return a pair's mean scores with its first failure's cause, and that failure's text."""
        outcomes = [self._scored(pair, prompts, replies) for replies in repeats]
        place = next((place for place, outcome in enumerate(outcomes) if outcome.cause), 0)
        scores = mean_over_repeats(outcome.scores for outcome in outcomes)
        shown = "\n".join(text_to_judge(reply) or reply for reply in repeats[place])
        return ScoredPair(pair, scores, outcomes[place].cause), shown[:_CHARACTERS_SHOWN]

    def _scored(self, pair: LabeledPair, prompts: list[Prompt], replies: list[str]) -> ScoredPair:
        texts = [text_to_judge(reply) for reply in replies]
        with error_context(f"pair {pair.pair_id}"):
            scores, cause = self.verdict(RepliedPair(pair.truth, pair.vocabulary, prompts, texts))
            metrics = {metric.name: metric for metric in self.metrics}
            require_declared(scores, metrics)
            scores = {name: metrics[name].checked(score) for name, score in scores.items()}
        scores[TRUNCATED.name] = sum(map(is_truncated, replies)) / len(replies)
        if cause and scores[TRUNCATED.name]:
            cause = TRUNCATED.name
        return ScoredPair(pair, scores, cause)

    def _read(self, path: Path) -> ReplyRows[str]:
        rows = ReplyRows[str]()
        for record in read_records(path):
            name = id_of(record, self.id_column)
            if name is None:
                columns = ", ".join(record)
                raise InputError(f"expected the columns pair_id and reply, not: {columns:.200}")
            if name:
                with error_context(f"pair {name:.80}"):
                    rows.add(name, record, self.reply_in)
            elif any(str(record.get(column) or "").strip() for column in REPLY_COLUMNS):
                raise InputError("a reply has no pair_id")
        return rows


class PairRequests(Requests):
    """A task's prompts about the chosen test pairs. `prompts` has them by pair and request id."""

    def __init__(self, task: PairTask, selection: Selection) -> None:
        self.task, self.selection = task, selection
        self.source, self.limits = selection.source, selection.limits
        self.prompts = self.prompts_by_id(list(selection.askable.values()))
        self.splits = {
            name: selection.askable[pair_id].split
            for pair_id, prompts in self.prompts.items()
            for name in prompts
        }

    def prompts_by_id(self, pairs: Sequence[LabeledPair]) -> dict[str, dict[str, Prompt]]:
        """Return the prompts of any pairs, by pair and request id."""
        found = {}
        for pair, prompts in zip(pairs, self.task.prompts_of_all(pairs, self.source), strict=True):
            found[pair.pair_id] = {_request_id(pair, prompt): prompt for prompt in prompts}
            if len(found[pair.pair_id]) < len(prompts):
                raise InputError(f"two prompts of {self.task.name} about one pair share a key")
        return found

    def texts(self) -> Iterator[str]:
        for prompts in self.prompts.values():
            for prompt in prompts.values():
                yield prompt.text

    def references(self) -> dict[str, Reference]:
        found = {}
        for split in dict.fromkeys(self.splits.values()):
            for row in self.source.rows(split, _LABELS):
                for name in self.prompts.get(row[PAIR_ID], ()):
                    found[name] = Reference(row, list(self.selection.askable[row[PAIR_ID]].suites))
        return found

    def _read_split(self, split: str, ids: set[str]) -> Iterator[Request]:
        factors = self.source.spec_of(split).factors
        pair_ids = {name for name, prompts in self.prompts.items() if not ids.isdisjoint(prompts)}
        columns = [PAIR_ID, *(f"image_{frame}" for frame in FRAMES)]
        for row in self.source.rows_with_ids(split, pair_ids, columns):
            for name, prompt in self.prompts[row[PAIR_ID]].items():
                if name in ids:
                    pictures = tuple(row[f"image_{frame}"]["bytes"] for frame in prompt.frames)
                    yield Request(name, split, pictures, prompt.text, factors)


def _request_id(pair: LabeledPair, prompt: Prompt) -> str:
    return f"{pair.pair_id}/{prompt.key}" if prompt.key else pair.pair_id


def _require_whole_splits(rows: ReplyRows[str], header: Header, requests: PairRequests) -> None:
    """Refuse ids that are of other data, or that leave out part of a split."""
    ids = rows.ids
    touched = {requests.splits[name] for name in ids if name in requests.splits}
    header.require_same_data(requests.source, requests.task.benchmark, touched)
    # A file may also answer pairs beyond the limits, which are not scored.
    pairs = requests.selection.known
    others = {name for name in ids if name not in requests.splits}
    others |= {name.rpartition("/")[0] for name in others}  # the pairs of requests with a key
    unscored = requests.prompts_by_id([pairs[name] for name in sorted(others) if name in pairs])
    known = set(requests.splits).union(*unscored.values())
    rows.require_whole(requests.splits, known, "pair")
