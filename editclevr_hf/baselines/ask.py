"""`ask`: score a vision-language model. Importing this needs no torch."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL.Image import Image

from editclevr_hf.arguments import whole_number
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath, decode_image, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.language.prompts import CHANGES, VQA
from editclevr_hf.progress import logger
from editclevr_hf.results.outputs import submission_for
from editclevr_hf.results.result import Result, require_replaceable
from editclevr_hf.tasks import headers
from editclevr_hf.tasks.asking.collecting import AnotherModelError, Collector
from editclevr_hf.tasks.asking.fingerprint import fingerprint
from editclevr_hf.tasks.asking.replier import Replier
from editclevr_hf.tasks.asking.reply_cache import (
    claiming,
    keep_finished,
    places_for,
    unfinished_runs,
)
from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.asking.requests import Request
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.objects.encoders import details_of, name_of
from editclevr_hf.tasks.pipeline import score
from editclevr_hf.tasks.registry import all_tasks, reply_task_named


def ask(
    model: Callable[[list[Image], str], Any] | StrPath,
    data: Data,
    task: str | None = None,
    *,
    prompt: Callable[[str], str] | str | None = None,
    limits: Limits | None = None,
    name: str | None = None,
    output: StrPath | None = None,
    submission: StrPath | None = None,
    batch_size: int = 8,
    retries: int = 2,
    same_model: bool = False,
    max_new_tokens: int | None = None,
    device: str | None = None,
    device_map: str | None = None,
    precision: str | None = None,
    revision: str | None = None,
) -> Result:
    """Put a task's prompts to a vision-language model, and score its replies.

    Args:
        model: A function from a list of PIL images and a prompt to a reply; a transformers
            image-text-to-text checkpoint; or one of the task's controls, such as "chance". If a
            function has a method `batch(images, prompts)`, that is called with lists. A reply is
            text, or a client's response or message.
        data: A built folder, a Hub id, or pairs in a `Dataset` or a dict of them by split.
        task: "changes", on pairs; "vqa", on CLEVRTex; or the name of one that you registered.
            The default is "changes", or "vqa" if the data has questions and no pairs.
        prompt: A function from the task's prompt to yours, or a text in which `{prompt}` stands for
            the task's. The result stores it, and is comparable only with others of that prompt.
        limits: The number of pairs or images to take, by split, suite or benchmark.
        name: The model's name in the result.
        output: Where to save the result. An earlier one there is kept under another name.
        submission: Where to keep the raw replies, from which a run also resumes. By default they
            are beside `output`, or without that in the Hugging Face cache.
        batch_size: Prompts in each call of `batch`. For a checkpoint, the images or pairs.
        retries: How often a function's failed call is repeated. If it still fails, nothing is
            scored.
        same_model: Resume without checking that the unfinished replies are this model's.
        max_new_tokens: The longest reply of a checkpoint, with its thinking. By default there is
            room to think, and a reply that loops is stopped.
        device: For a checkpoint, like `precision`; both are as in `baseline`.
        device_map: transformers' `device_map` for a checkpoint, such as "auto".
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The result, with intervals, breakdowns and gaps.
    """
    batch_size = whole_number("batch_size", batch_size, 1)
    retries = whole_number("retries", retries, 0)
    source = open_source(data, revision)
    chosen = reply_task_named(default_task(source) if task is None else task)
    requests, header = chosen.prepare(source, limits, prompt)
    if output:
        require_replaceable(output)
        submission = submission_for(Path(output), submission)
    if submission:
        headers.require_replaceable(Path(submission))
    is_control = not callable(model) and os.fspath(model) in chosen.controls
    if not callable(model) and not is_control:
        model = _load_checkpoint(
            os.fspath(model), chosen, max_new_tokens, precision, device, device_map
        )
        retries = 0  # it would only fail alike
    elif max_new_tokens or device or device_map or precision:
        raise InputError(
            "max_new_tokens, device, device_map and precision apply to a checkpoint only"
        )
    default_name = name_of(model) if callable(model) else os.fspath(model)
    header = replace(header, model=name or default_name, details=details_of(model) | header.details)
    replier = _replier(model, chosen, batch_size, retries, is_local=header.has_weights)
    code = fingerprint(model)

    def collect_and_score(path: Path) -> Result:
        with exclusive(path):
            collector = Collector(replier, code, requests, header, path)
            if not same_model:
                collector.require_same_model()
            collector.ask_the_rest()
            collector.write(chosen.id_column, [Path(output)] if output else [])
            result = score(path, requests.source)
            if output:
                result.save(output)
            collector.remove_journal()  # only here, so that a run resumes if its scoring fails
        return result

    if submission:
        return collect_and_score(Path(submission))
    if is_control:  # its replies cost nothing
        with tempfile.TemporaryDirectory(prefix="editclevr-") as folder:
            return collect_and_score(Path(folder, "replies.submission"))
    if same_model:
        _require_one_unfinished_run(header)
    return _in_cache(collect_and_score, header)


def default_task(source: Source) -> str:
    """Return the task that `ask` puts about this data when none is named."""
    return VQA if source.has_only_questions else CHANGES


def _require_one_unfinished_run(header: headers.Header) -> None:
    """Refuse to guess which of several runs in the cache the user vouches for."""
    paths = unfinished_runs(header)
    if len(paths) > 1:
        raise InputError(
            f"{len(paths)} models called {header.model} have unfinished replies, so it is not "
            f"clear which is the same. Pass its path as submission: {', '.join(map(str, paths))}"
        )


def _in_cache(collect_and_score: Callable[[Path], Result], header: headers.Header) -> Result:
    """Run at the first place in the cache that is not another model's, and keep the replies."""
    places = places_for(header)
    while True:
        path = next(places)
        with claiming(path) as is_free:
            if not is_free:
                continue
            try:
                result = collect_and_score(path)
            except AnotherModelError:
                logger.info(
                    f"{path.parent} is left alone: its unfinished replies seem to be those of "
                    "another model of this name. If they are not, pass same_model=True."
                )
                continue
            logger.info(f"The replies are kept in {keep_finished(path, header)}.")
            return result


def _load_checkpoint(
    name: str,
    task: ReplyTask[Any],
    max_new_tokens: int | None,
    precision: str | None,
    device: str | None,
    device_map: str | None,
) -> Any:
    if any(name in other.controls for other in all_tasks()) and not Path(name).is_dir():
        controls = ", ".join(task.controls) or "none"
        raise InputError(f"{name} is a control of another task; {task.name} has: {controls}")
    with needs_extra("baselines"):
        from editclevr_hf.baselines.vision_language import VisionLanguageModel
    length = whole_number("max_new_tokens", max_new_tokens, 1)
    return VisionLanguageModel(
        name, length, precision, device, answer_tokens=task.max_new_tokens, device_map=device_map
    )


def _replier(
    model: Any, task: ReplyTask[Any], batch_size: int, retries: int, *, is_local: bool
) -> Replier:
    """Call a control, a function or a model with `batch`, each in its own way."""
    takes_batches = hasattr(model, "batch")
    shares_images = takes_batches and getattr(model, "shares_images", False)

    def reply_to(batch: Sequence[Request]) -> Any:
        if not callable(model):
            return [task.controls[os.fspath(model)](request) for request in batch]
        if not takes_batches:
            return [model(request.images(), request.prompt) for request in batch]
        images = _shared_images(batch) if shares_images else [request.images() for request in batch]
        return model.batch(images, [request.prompt for request in batch])

    return Replier(reply_to, batch_size if takes_batches else 1, retries, shares_images, is_local)


def _shared_images(batch: Sequence[Request]) -> list[list[Image]]:
    """Decode each picture once, so that a model can tell by identity which requests share it."""
    pictures = dict.fromkeys(picture for request in batch for picture in request.pictures)
    decoded = {picture: decode_image(picture).copy() for picture in pictures}
    return [[decoded[picture] for picture in request.pictures] for request in batch]
