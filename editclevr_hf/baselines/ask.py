"""`ask`: score a vision-language model. Importing this needs no torch."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PIL.Image import Image

from editclevr_hf.arguments import whole_number
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.language.prompts import CHANGES
from editclevr_hf.results.outputs import submission_for
from editclevr_hf.results.result import Result, require_replaceable
from editclevr_hf.tasks.asking.collecting import Replier, collect
from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.asking.requests import Request
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.objects.encoders import details_of, name_of
from editclevr_hf.tasks.pipeline import score
from editclevr_hf.tasks.registry import all_tasks, reply_task_named


def ask(
    model: Callable[[list[Image], str], str] | StrPath,
    data: Data,
    task: str = CHANGES,
    *,
    limits: Limits | None = None,
    name: str | None = None,
    output: StrPath | None = None,
    submission: StrPath | None = None,
    batch_size: int = 8,
    retries: int = 2,
    max_new_tokens: int | None = None,
    device: str | None = None,
    precision: str | None = None,
    revision: str | None = None,
) -> Result:
    """Put a task's prompts to a vision-language model, and score its replies.

    Args:
        model: A function from a list of PIL images and a prompt to a reply; a transformers
            image-text-to-text checkpoint; or one of the task's controls, such as "chance". If a
            function has a method `batch(images, prompts)`, that is called with lists.
        data: A built folder, a Hub id, or pairs in a `Dataset` or a dict of them by split.
        task: "changes", on pairs; "vqa", on CLEVRTex; or the name of one that you registered.
        limits: The number of pairs or images to take, by split, suite or benchmark.
        name: The model's name in the result.
        output: Where to save the result. An earlier one there is kept under another name.
        submission: Where to keep the raw replies, which also allows resuming. By default they
            are beside `output`, if that is given.
        batch_size: Prompts in each call of `batch`.
        retries: How often a call that raises is repeated. If it still fails, nothing is scored.
        max_new_tokens: For a checkpoint, like `device` and `precision`, which are `baseline`'s.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The result, with intervals, breakdowns and gaps.
    """
    batch_size = whole_number("batch_size", batch_size, 1)
    retries = whole_number("retries", retries, 0)
    chosen = reply_task_named(task)
    requests = chosen.requests(open_source(data, revision), limits)
    requests.require_some()
    results = []
    if output:
        require_replaceable(output)
        results.append(Path(output))
        submission = submission_for(Path(output), submission)
    if not callable(model) and os.fspath(model) not in chosen.controls:
        model = _load_checkpoint(os.fspath(model), chosen, max_new_tokens, precision, device)
    elif max_new_tokens or device or precision:
        raise InputError("max_new_tokens, device and precision apply to a checkpoint only")
    default_name = name_of(model) if callable(model) else os.fspath(model)
    header = chosen.header(requests, name or default_name, details_of(model))
    replier = _replier(model, chosen, batch_size, retries)
    # Replies may have been paid for, so a run that fails leaves even a temporary folder.
    path = Path(submission or Path(tempfile.mkdtemp(prefix="editclevr-"), "replies.submission"))
    with exclusive(path):
        collect(replier, requests, header, chosen.id_column, path, results)
        result = score(path, requests.source)
        if output:
            result.save(output)
    if not submission:
        shutil.rmtree(path.parent)
    return result


def _load_checkpoint(
    name: str,
    task: ReplyTask[Any],
    max_new_tokens: int | None,
    precision: str | None,
    device: str | None,
) -> Any:
    if any(name in other.controls for other in all_tasks()) and not Path(name).is_dir():
        controls = ", ".join(task.controls) or "none"
        raise InputError(f"{name} is a control of another task; {task.name} has: {controls}")
    with needs_extra("baselines"):
        from editclevr_hf.baselines.vision_language import VisionLanguageModel
    length = whole_number("max_new_tokens", max_new_tokens, 1) or task.max_new_tokens
    return VisionLanguageModel(name, length, precision, device)


def _replier(model: Any, task: ReplyTask[Any], batch_size: int, retries: int) -> Replier:
    """Call a control, a function or a model with `batch`, each in its own way."""
    takes_batches = hasattr(model, "batch")

    def reply_to(batch: Sequence[Request]) -> Any:
        if not callable(model):
            return [task.controls[os.fspath(model)](request) for request in batch]
        if takes_batches:
            images = [request.images() for request in batch]
            return model.batch(images, [request.prompt for request in batch])
        return [model(request.images(), request.prompt) for request in batch]

    return Replier(reply_to, batch_size if takes_batches else 1, retries)
