"""Score answers: accuracy in distribution and out of it, with intervals resampled by image."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.language.programs import answers_of
from editclevr_hf.language.templates import FAMILIES
from editclevr_hf.results.result import Result
from editclevr_hf.specs.spec import Spec
from editclevr_hf.stats.metric import Metric
from editclevr_hf.stats.summary import ScoredRow, Summary, summarize
from editclevr_hf.tasks.asking.reply_task import TRUNCATED
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.pairs.summary import engines_of
from editclevr_hf.tasks.replies.columns import QUESTION_ID
from editclevr_hf.tasks.replies.rows import mean_over_repeats
from editclevr_hf.tasks.replies.thinking import is_truncated, text_to_judge
from editclevr_hf.tasks.task import Task
from editclevr_hf.tasks.vqa.answer_files import AnswerFile
from editclevr_hf.tasks.vqa.questions import COOD_SUITE, Questions, splits_with_any

_INVALID_SHOWN = 10
_CHARACTERS_SHOWN = 40


@dataclass(slots=True)
class AnsweredQuestion:
    """What the judge sees of a question."""

    reply: str  # without its thinking, and empty if it was truncated
    answer: int  # the true one, as an index into `choices`
    choices: tuple[str, ...]


def score_answers(
    task: Task[AnsweredQuestion], path: Path, source: Source, limits: Limits
) -> Result:
    """Score each split that the file touches. It must answer that split, or its limit, whole."""
    file = AnswerFile.read(path)
    header = file.header
    limits = header.limits | limits_by_split(limits, source.manifest, task.benchmark)
    asked = _asked_questions(file, source, task.benchmark, limits)
    truth: dict[str, int] = {}
    for questions in asked.values():
        truth.update(zip(questions.column(QUESTION_ID), questions.column("answer"), strict=True))
    spec = source.manifest.spec(task.benchmark)
    choices = answers_of(spec)
    repeats = file.predictions(truth, choices)

    rows: list[ScoredRow] = []
    unread: list[tuple[str, str]] = []  # each such reply, after its suite
    for split, questions in asked.items():
        suite = spec.suite_of(split) if spec.role_of(split) == "test" else split
        rows += _scored_rows(task, suite, questions, choices, repeats, unread)
    summary = _summarize(rows, task, spec)
    # A classifier always gives one of the answers, so there these figures would say nothing.
    if not (unread or "prompt_version" in header.details or "reply" in file.columns):
        for figures in summary["suites"].values():
            del figures["unparsed"], figures[TRUNCATED.name]
    unread_by_suite = Counter(suite for suite, _ in unread)
    unread_texts = Counter(reply[:_CHARACTERS_SHOWN] for _, reply in unread)
    result = Result.create(
        task,
        source,
        model=header.model,
        details=header.details | file.rows.details(),
        engine=engines_of([source.manifest.splits[split].settings for split in asked]),
        tied_by="digest" if header.digests else "question ids",
        limits=limits,
        split_sizes={split: len(questions.image_ids) for split, questions in asked.items()},
        invalid={
            "n": len(unread),
            "by_suite": {suite: unread_by_suite[suite] for suite in summary["suites"]},
            "commonest": dict(unread_texts.most_common(_INVALID_SHOWN)),
        },
        **summary,
        columns=_columns(rows, task.metrics),
    )
    if header.prompt:
        result["prompt"] = header.prompt
    return result


def _asked_questions(
    file: AnswerFile, source: Source, benchmark: str, limits: Limits
) -> dict[str, Questions]:
    """Return the questions that a file must answer, by split, and refuse it if it does not."""
    if not file.rows.ids:
        raise InputError(f"{file.path} holds no answers")
    known = splits_with_any(file.rows.ids, source)
    file.header.require_same_data(source, benchmark, known)
    asked = {split: Questions.read(source, split, limits.get(split)) for split in known}
    needed = {
        name: split for split, questions in asked.items() for name in questions.column(QUESTION_ID)
    }
    file.rows.require_whole(needed, set[str]().union(*known.values()), "question")
    if not needed:
        raise InputError("the limits leave no question to score")
    return asked


def _scored_rows(
    task: Task[AnsweredQuestion],
    suite: str,
    questions: Questions,
    choices: tuple[str, ...],
    repeats: Sequence[Mapping[str, str]],
    unread: list[tuple[str, str]],
) -> list[ScoredRow]:
    """Score each question by the mean of its repeats. Add the unparsed replies to `unread`."""
    # A split has many questions, so their rows share these.
    suites = (suite,)
    tags = {family: {"family": family} for family in FAMILIES}
    fields = [questions.column(name) for name in (QUESTION_ID, "answer", "family")]
    rows = []
    for name, answer, family, image in zip(*fields, questions.image.tolist(), strict=True):
        by_repeat = []
        for replies in repeats:
            reply = replies[name]
            scores, _ = task.verdict(AnsweredQuestion(text_to_judge(reply), answer, choices))
            by_repeat.append(scores | {TRUNCATED.name: float(is_truncated(reply))})
            if scores["unparsed"]:
                unread.append((suite, reply))
        scores = mean_over_repeats(by_repeat) if len(repeats) > 1 else by_repeat[0]
        rows.append(ScoredRow(suites, scores, tags[family], questions.image_ids[image]))
    return rows


def _summarize(rows: Sequence[ScoredRow], task: Task[AnsweredQuestion], spec: Spec) -> Summary:
    first_image: dict[str, str] = {}
    for row in rows:
        first_image.setdefault(row.suites[0], str(row.cluster))

    def seed_of(suite: str, metric: Metric) -> int:
        # The two ends of a gap are independent samples, so each has a seed of its own.
        return int(first_image[suite].rpartition("-")[2], 16) if metric.headline else 0

    if COOD_SUITE in spec.suites:  # each variant has a training split of its own
        gaps = [(suite, COOD_SUITE) for suite in first_image if suite != COOD_SUITE]
    else:
        gaps = spec.gaps
    summary = summarize(rows, task.metrics, gaps=gaps, tags=task.tags, seed_of=seed_of)
    for by_tag in summary["breakdowns"].values():
        found = by_tag["family"]
        by_tag["family"] = {family: found[family] for family in FAMILIES if family in found}
    return summary


def _number_right(rows: Sequence[ScoredRow]) -> float:
    """Count the right answers. Only repeats give a fraction."""
    total = sum(row.scores["accuracy"] for row in rows)
    return int(total) if total == int(total) else total


def _columns(rows: Sequence[ScoredRow], metrics: Sequence[Metric]) -> dict[str, list[Any]]:
    """Store each image's totals. A metric that was added has its sum, and its count as `n_NAME`."""
    by_image: dict[str | None, list[ScoredRow]] = defaultdict(list)
    for row in rows:
        by_image[row.cluster].append(row)
    images = by_image.values()
    columns: dict[str, list[Any]] = {
        "image_id": list(by_image),
        "suite": [questions[0].suites[0] for questions in images],
        "right": [_number_right(questions) for questions in images],
        "questions": [len(questions) for questions in images],
    }
    for name in (metric.name for metric in metrics if metric.score):
        scores = [
            [row.scores[name] for row in questions if name in row.scores] for questions in images
        ]
        columns[name] = [sum(found) if found else None for found in scores]
        columns[f"n_{name}"] = [len(found) for found in scores]
    return columns
