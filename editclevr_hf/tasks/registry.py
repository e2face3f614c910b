"""The tasks that a submission can be for. It says which by its columns, whatever it is called."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from editclevr_hf.data.parquet import is_parquet, opened
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.progress import logger
from editclevr_hf.results.result import Result
from editclevr_hf.specs.spec import PAIRS, QUESTIONS, built_in
from editclevr_hf.tasks.changes.scores import score_changes
from editclevr_hf.tasks.headers import read_header
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.objects.options import Options
from editclevr_hf.tasks.objects.scorer import Scorer
from editclevr_hf.tasks.reply_columns import ANY_ID, PAIR_ID, QUESTION_ID
from editclevr_hf.tasks.reply_tables import read_records
from editclevr_hf.tasks.vqa.scores import score_answers


@dataclass(frozen=True)
class Task:
    """A model is given each row's pictures, and its output is judged by `score`."""

    score: Callable[[Path, Source, Options, Limits], Result]


def _score_objects(path: Path, source: Source, options: Options, limits: Limits) -> Result:
    header = read_header(path)
    stored, given = (
        limits_by_split(one, source.manifest, PAIRS) for one in (header.limits, limits)
    )
    scorer = Scorer(source, limits=stored | given, **vars(options))
    return noting_empty_splits(scorer.fit(path).score(path))


def noting_empty_splits(result: Result) -> Result:
    for split, size in result["split_sizes"].items():
        if not size and split not in result["limits"]:
            logger.warning(
                f"No pairs of {split} were scored: the submission or the dataset has none."
            )
    return result


def _without_options(score: Callable[[Path, Source, Limits], Result]) -> Task:
    def checked(path: Path, source: Source, options: Options, limits: Limits) -> Result:
        if options != Options():
            raise InputError("protocol, matching and probes do not apply to VQA answers or replies")
        return score(path, source, limits)

    return Task(checked)


TASKS = {
    "objects": Task(_score_objects),
    "answers": _without_options(score_answers),
    "changes": _without_options(score_changes),
}


def task_of(path: Path, source: Source) -> Task:
    if not path.is_file():
        raise InputError(
            f"{path} is a folder, not a submission" if path.is_dir() else f"{path} does not exist"
        )
    if is_parquet(path):  # arrays are stored in nothing else
        with opened(path) as file:
            if "vectors_before" in file.schema_arrow.names:
                return TASKS["objects"]
    with error_context(str(path)):
        first = next((one for one in read_records(path) if any(one.values())), {})
    if PAIR_ID in first and QUESTION_ID not in first:
        return TASKS["changes"]
    if ANY_ID in first and QUESTION_ID not in first and source.manifest.scored_with(PAIRS):
        split = f"{QUESTIONS}_{str(first[ANY_ID]).strip().lower().partition('-')[0]}"
        return TASKS["answers" if split in built_in(QUESTIONS).splits else "changes"]
    return TASKS["answers"]
