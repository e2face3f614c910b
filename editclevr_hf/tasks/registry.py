"""Look up tasks, and add your own tasks and metrics."""

import copy
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.results.registry import built_in_tasks, known_tasks
from editclevr_hf.stats.metric import Metric
from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.task import Task

_NAME = re.compile(r"[a-z][a-z0-9_]*")
# A result stores a column for each metric beside these.
_OTHER_COLUMNS = ("suite", "suites", "cause", "right", "questions")


def all_tasks() -> list[Task[Any]]:
    """List the built-in tasks, and then those that were registered."""
    return [task for task in known_tasks().values() if isinstance(task, Task)]


def task_named(name: str) -> Task[Any]:
    """Return the task of this name, with the metrics that were added to it."""
    task = known_tasks().get(name)
    if isinstance(task, Task):
        return task
    raise InputError(
        f"unknown task {name!r:.60}; choose from {', '.join(known_tasks())}, or add yours with "
        "register_task"
    )


def reply_task_named(name: str) -> ReplyTask[Any]:
    """Return a task that is put as prompts."""
    task = task_named(name)
    if not isinstance(task, ReplyTask):
        raise InputError(f"the task {name} has no prompts to ask; use `run` for an encoder")
    return task


def register_task(task: Task[Any]) -> None:
    """Make a task of yours known to `ask`, `score`, `compare`, `table` and `report`.

    Args:
        task: An instance of your `PairTask`. It replaces an earlier one of yours of its name.
    """
    if not isinstance(task, Task):
        raise InputError(f"expected an instance of a task, not {task!r:.60}")
    _require_sound(task)
    if task.name in built_in_tasks():
        raise InputError(f"{task.name} is a built-in task; give yours another name")
    known_tasks()[task.name] = task


def register_metric(task: str, metric: Metric) -> None:
    """Add a metric to a task, so that the task's results have it from here on.

    Args:
        task: The task's name.
        metric: Its `score` is given what the task's judge sees of each row. It replaces an earlier
            one of yours of its name.
    """
    if metric.score is None:
        raise InputError(f"the metric {metric.name} needs a function `score`")
    extended = copy.copy(task_named(task))
    # Only an added metric has a `score`. A built-in one of this name stays, and so is refused.
    kept = [old for old in extended.metrics if old.name != metric.name or old.score is None]
    extended.metrics = (*kept, metric)
    _require_sound(extended)
    known_tasks()[task] = extended


@contextmanager
def temporary_registry() -> Iterator[None]:
    """Forget, on leaving, the tasks and metrics that were registered inside."""
    earlier = dict(known_tasks())
    try:
        yield
    finally:
        known_tasks().clear()
        known_tasks().update(earlier)


def _require_sound(task: Task[Any]) -> None:
    """Refuse a task whose results could not be stored or ranked."""
    for attribute in ("name", "metrics", "ranked_by"):
        if not hasattr(task, attribute):
            raise InputError(f"the task {type(task).__name__} lacks `{attribute}`")
    names = [metric.name for metric in task.metrics]
    for name in (task.name, *names):
        if not _NAME.fullmatch(name):
            raise InputError(f"{name!r:.60} is not a name of small letters, digits and underscores")
    for name, times in Counter([*names, *task.tags, task.row_id, *_OTHER_COLUMNS]).items():
        if times > 1:
            raise InputError(f"results of {task.name} already have a {name}; choose another name")
    for name in task.main_metrics:
        if name not in names:
            raise InputError(f"{name!r:.60} is none of the metrics of {task.name}")
    ranking = task.metric(task.ranked_by)
    if ranking.better is None or not ranking.headline:
        raise InputError(f"to rank by {ranking.name}, it needs `better` and `headline`")
