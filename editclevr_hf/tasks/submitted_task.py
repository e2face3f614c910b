"""Tell which task a file is for."""

import itertools
from pathlib import Path
from typing import Any

from editclevr_hf.data.parquet import is_parquet
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.registry import all_tasks, task_named
from editclevr_hf.tasks.replies.columns import is_header
from editclevr_hf.tasks.replies.files import header_of, id_of, read_records
from editclevr_hf.tasks.task import Task

_RECORDS_READ = 100


def task_of_file(path: Path, source: Source, named: str | None) -> Task[Any]:
    """Return the task that the file's header states, or that the user `named`, or that fits."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a submission")
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    name = stated_task(path, named) or named
    with error_context(str(path)):
        return task_named(name) if name else _task_with_its_ids(path, source)


def stated_task(path: Path, named: str | None) -> str | None:
    """Return the task that the file's header states, if any. Refuse another that is `named`."""
    with error_context(str(path)):
        stated = header_of(path).task
        if stated and named and stated != named:
            raise InputError(f"it is a submission to the task {stated}, not {named}")
    return stated


def _task_with_its_ids(path: Path, source: Source) -> Task[Any]:
    """Find the one task whose requests on this dataset have the ids of a user's own file."""
    filled = (record for record in read_records(path) if any(record.values()))
    records = list(itertools.islice(filled, _RECORDS_READ))
    if records and is_parquet(path) and not is_header(records[0]):
        raise InputError(
            "it is not a submission, and lacks a column of ids or of replies. An encoder's "
            "submission is made with write_submission or encode"
        )
    tasks = [task for task in all_tasks() if isinstance(task, ReplyTask)]
    by_column = [task for task in tasks if records and task.id_column in records[0]]
    candidates = by_column or tasks
    possible = [task for task in candidates if source.manifest.scored_with(task.benchmark)]
    if len(possible) <= 1:  # if that task does not fit either, its own error says best why
        return (possible or candidates)[0]
    fitting = []
    for task in possible:
        ids = {id_of(record, task.id_column) or "" for record in records}
        if task.knows_any(ids, source):
            fitting.append(task)
    if not fitting:
        raise InputError(f"it has no id of a pair or question of {source.name}")
    if len(fitting) > 1:
        names = " or ".join(task.name for task in fitting)
        raise InputError(f"it could hold replies to {names}; say which with task= or --task")
    return fitting[0]
