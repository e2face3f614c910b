"""Run any task, built-in or toy, in the way that it is run."""

import pytest
from toys import toy_metric, toy_task

import editclevr_hf as ec
from editclevr_hf.results.registry import built_in_tasks
from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.registry import register_metric, register_task

# Questions are about textured images, which only Blender renders.
TASK_NAMES = [
    pytest.param(name, marks=[pytest.mark.slow] if task.benchmark == "clevrtex" else [])
    for name, task in (built_in_tasks() | {toy_task.TASK.name: toy_task.TASK}).items()
]
# These controls look at the labels or the pictures, so they may win.
SIGHTED_CONTROLS = ("ground-truth", "pixels")


def register_toys():
    register_task(toy_task.TASK)
    register_metric("objects", toy_metric.METRIC)


def data_for(task, request):
    return request.getfixturevalue("textured" if task.benchmark == "clevrtex" else "tiny_original")


def run_control(task, control, data, submission):
    if isinstance(task, ReplyTask):
        return ec.ask(control, data, task.name, submission=submission)
    if task.name == "contrast":
        return ec.contrast(control, data, submission=submission)
    return ec.run(task.controls[control], data, submission=submission)
