"""The tasks that are known, by name, and the one that a result is of."""

import copy
import importlib
import importlib.resources
from collections.abc import Iterable
from functools import cache
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.results.description import Content, TaskDescription
from editclevr_hf.stats.metric import Metric

_TASKS_PACKAGE = "editclevr_hf.tasks"


@cache
def built_in_tasks() -> dict[str, TaskDescription]:
    """Find the package's own tasks: the `TASK` in each `tasks/FOLDER/task.py`.

    They are loaded like plugins, since they import this layer, and it must not import them.
    """
    folders = importlib.resources.files(_TASKS_PACKAGE).iterdir()
    names = sorted(folder.name for folder in folders if folder.joinpath("task.py").is_file())
    tasks = [importlib.import_module(f"{_TASKS_PACKAGE}.{name}.task").TASK for name in names]
    return {task.name: task for task in tasks}


@cache
def known_tasks() -> dict[str, TaskDescription]:
    """Return the registry itself, to which `tasks.registry` adds users' tasks and metrics."""
    return dict(built_in_tasks())


def declarations(task: TaskDescription) -> dict[str, Any] | None:
    """Describe what a user added, so that a result can be read where that is not registered."""
    built_in = built_in_tasks().get(task.name)
    added = [metric for metric in task.metrics if not built_in or metric not in built_in.metrics]
    if not added:
        return None
    return {
        "metrics": [metric.to_dict() for metric in added],
        "ranked_by": task.ranked_by,
        "also_shown": list(task.also_shown),
        "row_id": task.row_id,
        "tags": dict(task.tags),
    }


def task_of(result: Content) -> TaskDescription:
    """Return a result's task, completed by the result's own `declarations`."""
    task, declared = known_tasks().get(result["task"]), result.get("declarations")
    if task and not declared:
        return task
    if not declared:
        raise InputError(
            f"the result is of the task {result['task']!r:.60}, which this release does not have; "
            "upgrade editclevr-hf"
        )
    if task:
        task = copy.copy(task)
    else:
        task = TaskDescription()
        task.name, task.metrics = result["task"], ()
        task.ranked_by, task.also_shown = declared["ranked_by"], declared["also_shown"]
        task.row_id, task.tags = declared["row_id"], declared["tags"]
    known = {metric.name for metric in task.metrics}
    stored = [Metric.from_dict(metric) for metric in declared["metrics"]]
    task.metrics = (*task.metrics, *(metric for metric in stored if metric.name not in known))
    return task


def metrics_of(results: Iterable[Content]) -> dict[str, Metric]:
    """Return the metrics of all these results' tasks, by name."""
    metrics: dict[str, Metric] = {}
    for result in results:
        for metric in task_of(result).metrics:
            metrics.setdefault(metric.name, metric)
    return metrics
