"""`ask`: score a vision-language model. Importing this needs no torch."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL.Image import Image

from editclevr_hf.arguments import whole_number
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.language.prompts import CHANGES, MAX_NEW_TOKENS
from editclevr_hf.results.outputs import save_result, submission_beside
from editclevr_hf.results.result import Result, require_replaceable
from editclevr_hf.tasks.asking.collecting import Model, collect
from editclevr_hf.tasks.asking.controls import CONTROLS
from editclevr_hf.tasks.asking.requests import Requests
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.objects.encoders import details_of, name_of
from editclevr_hf.tasks.pipeline import score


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
            image-text-to-text checkpoint; or the control "no-change" or "chance". If a function
            has a method `batch(images, prompts)`, that is called with lists.
        data: A built folder, a Hub id, or pairs in a `Dataset` or a dict of them by split.
        task: "changes", on pairs, or "vqa", on CLEVRTex.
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
    batch_size, retries = (
        whole_number("batch_size", batch_size, 1),
        whole_number("retries", retries, 0),
    )
    requests, results = Requests(open_source(data, revision), task, limits), []
    if output:
        require_replaceable(output)
        results, submission = [Path(output)], submission or submission_beside(Path(output))
        if Path(submission).resolve() == results[0].resolve():
            raise InputError(f"{output} cannot hold both the result and the submission")
    if not callable(model) and os.fspath(model) not in CONTROLS:
        with needs_extra("baselines"):
            from editclevr_hf.baselines.vision_language import VisionLanguageModel
        length = whole_number("max_new_tokens", max_new_tokens, 1) or MAX_NEW_TOKENS[task]
        model = VisionLanguageModel(os.fspath(model), length, precision, device)
    elif max_new_tokens or device or precision:
        raise InputError("max_new_tokens, device and precision apply to a checkpoint only")
    header = requests.header(
        name or (name_of(model) if callable(model) else str(model)), details_of(model)
    )
    size = batch_size if hasattr(model, "batch") else 1
    path = Path(submission or Path(tempfile.mkdtemp(prefix="editclevr-"), "replies.submission"))
    with exclusive(path):
        # Replies may have been paid for, so a run that fails leaves even a temporary folder.
        collect(_batched(model), requests, header, path, size, retries, results)
        result = score(path, requests.source)
        if output:
            save_result(result, Path(output))
    if not submission:
        shutil.rmtree(path.parent)
    return result


def _batched(model: Any) -> Model:
    if not callable(model):
        return lambda batch: list(map(CONTROLS[os.fspath(model)], batch))
    if hasattr(model, "batch"):
        return lambda batch: model.batch([x.images() for x in batch], [x.prompt for x in batch])
    return lambda batch: [model(one.images(), one.prompt) for one in batch]
