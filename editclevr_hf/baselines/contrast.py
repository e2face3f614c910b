"""`contrast`: score an image-text model. Importing this needs no torch."""

import os
from pathlib import Path
from typing import cast

from editclevr_hf.arguments import whole_number
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.results.outputs import submission_for
from editclevr_hf.results.result import Result, require_replaceable
from editclevr_hf.tasks.contrast.calling import ImageTextModel
from editclevr_hf.tasks.contrast.controls import CONTROLS
from editclevr_hf.tasks.contrast.metrics import ScoreMatrix
from editclevr_hf.tasks.contrast.minimal_pairs import MinimalPairs
from editclevr_hf.tasks.contrast.submissions import read_scores, scored_batches, write_scores
from editclevr_hf.tasks.contrast.task import CONTRAST, Contrast
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.objects.encoders import details_of, name_of
from editclevr_hf.tasks.registry import task_named


def contrast(
    model: ImageTextModel | StrPath,
    data: Data,
    *,
    limits: Limits | None = None,
    name: str | None = None,
    output: StrPath | None = None,
    submission: StrPath | None = None,
    batch_size: int = 8,
    device: str | None = None,
    precision: str | None = None,
    revision: str | None = None,
) -> Result:
    """Have an image-text model match each frame of a pair with its caption, as in Winoground.

    Args:
        model: A function from a pair's two PIL images and two texts to scores [images, texts]; a
            transformers checkpoint with a text tower, such as CLIP's or SigLIP's; or one of the
            controls "chance" and "blind". If a function has a method `batch(images, texts)`, that
            is called with a list of each for every pair, and returns a list of scores.
        data: A built folder, a Hub id, or pairs in a `Dataset` or a dict of them by split.
        limits: The number of pairs to take, by split, suite or benchmark.
        name: The model's name in the result.
        output: Where to save the result. An earlier one there is kept under another name.
        submission: Where to keep the raw scores, which also allows resuming. By default they are
            beside `output`, if that is given.
        batch_size: Pairs in each call of `batch`.
        device: For a checkpoint; by default the GPU, if there is one.
        precision: For a checkpoint. The default is "float32" on any device, since a pair's four
            scores are so close that half precision reorders some.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The result, with `text_score`, `image_score` and `group_score`, and their `chance` levels.
    """
    batch_size = whole_number("batch_size", batch_size, 1)
    task = cast(Contrast, task_named(CONTRAST))
    pairs = MinimalPairs(open_source(data, revision), limits)
    if output:
        require_replaceable(output)
        submission = submission_for(Path(output), submission)
    function = _as_function(model, device, precision)
    header = task.header(pairs, name or name_of(function), details_of(function))
    if not submission:
        matrices: dict[str, ScoreMatrix] = {}
        for batch in scored_batches(function, pairs, batch_size):
            matrices.update(batch)
        return task.result(pairs, header, matrices)
    path = Path(submission)
    with exclusive(path):
        write_scores(function, pairs, header, path, batch_size, [Path(output)] if output else [])
        result = task.result(pairs, header, read_scores(path))
        if output:
            result.save(output)
    return result


def _as_function(
    model: ImageTextModel | StrPath, device: str | None, precision: str | None
) -> ImageTextModel:
    if hasattr(model, "get_text_features") and hasattr(model, "save_pretrained"):
        raise InputError("give a transformers model by its id or folder, which has its processor")
    if not callable(model) and not isinstance(model, str | os.PathLike):
        raise InputError(
            f"model is a function of images and texts, or a checkpoint's name, not {model!r:.60}"
        )
    if callable(model) or os.fspath(model) in CONTROLS:
        if device or precision:
            raise InputError("device and precision apply to a checkpoint only")
        return model if callable(model) else CONTROLS[os.fspath(model)]
    with needs_extra("baselines"):
        from editclevr_hf.baselines.dual_encoder import DualEncoder
    return DualEncoder(os.fspath(model), precision or "float32", device)
