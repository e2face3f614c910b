"""The tasks that a submission can be for. It says which by its columns, whatever it is called."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from editclevr_hf.data.parquet import is_parquet, opened
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger
from editclevr_hf.scoring.answers.answer_tables import column_name
from editclevr_hf.scoring.answers.scores import score_answers
from editclevr_hf.scoring.headers import read_header
from editclevr_hf.scoring.limits import Limits, limits_by_split
from editclevr_hf.scoring.objects.scorer import Options, Scorer
from editclevr_hf.scoring.results import Result
from editclevr_hf.specs.spec import PAIRS


@dataclass(frozen=True)
class Task:
    """A model is given each row's pictures, and its output is stored by the row's `id_column`."""

    id_column: str
    score: Callable[[Path, Source, Options, Limits], Result]


def _score_objects(path: Path, source: Source, options: Options, limits: Limits) -> Result:
    header = read_header(path)
    stored, given = (
        limits_by_split(one, source.manifest, PAIRS) for one in (header.limits, limits)
    )
    scorer = Scorer(source, limits=stored | given, **vars(options))
    result = scorer.fit(path).score(path)
    if not header.digests:
        logger.warning("The submission names no dataset, so only its pair ids tie it to this one.")
    for split, size in result["split_sizes"].items():
        if not size and split not in result["limits"]:
            logger.warning(
                f"No pairs of {split} were scored: the submission or the dataset has none."
            )
    return result


def _score_answers(path: Path, source: Source, options: Options, limits: Limits) -> Result:
    if options != Options():
        raise InputError("protocol, matching and probes do not apply to VQA answers")
    return score_answers(path, source, limits)


TASKS = {"answers": Task("question_id", _score_answers), "objects": Task("pair_id", _score_objects)}


def task_of(path: Path) -> Task:
    if not path.is_file():
        raise InputError(
            f"{path} is a folder, not a submission" if path.is_dir() else f"{path} does not exist"
        )
    if not is_parquet(path):  # arrays are stored in nothing else
        return TASKS["answers"]
    with opened(path) as file:
        columns = set(map(column_name, file.schema_arrow.names))
    for task in TASKS.values():
        if task.id_column in columns:
            return task
    names = " or ".join(task.id_column for task in TASKS.values())
    raise InputError(f"{path} is not a submission: it has no column {names}")
