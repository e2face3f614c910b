"""Call an image-text model on pairs, and check the scores that it returns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL.Image import Image

from editclevr_hf.data.inputs import as_numbers, require_finite
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.tasks.contrast.metrics import ScoreMatrix
from editclevr_hf.tasks.contrast.minimal_pairs import MinimalPair

ImageTextModel = Callable[[list[Image], list[str]], Any]  # gives scores [images, texts]


def score_matrices(model: ImageTextModel, pairs: Sequence[MinimalPair]) -> list[ScoreMatrix]:
    """Return each pair's scores. A call has one pair's two frames and two captions.

    So a model that reads an image together with a text does no work on other pairs' captions. One
    with the method `batch` is given all the pairs at once.
    """
    images = [pair.images for pair in pairs]
    # In alphabetical order, so that a caption's place does not give its frame away.
    texts = [sorted(pair.captions) for pair in pairs]
    if hasattr(model, "batch"):
        outputs = list(model.batch(images, texts))
    else:
        outputs = list(map(model, images, texts))
    if len(outputs) != len(pairs):
        raise InputError(f"the model gave scores for {len(outputs)} of {len(pairs)} pairs")
    matrices: list[ScoreMatrix] = []
    for pair, given_texts, output in zip(pairs, texts, outputs, strict=True):
        with error_context(f"the model's scores for pair {pair.pair_id}"):
            matrix = checked_matrix(output)
        columns = [given_texts.index(caption) for caption in pair.captions]
        matrices.append([[row[column] for column in columns] for row in matrix])
    return matrices


def checked_matrix(output: Any) -> ScoreMatrix:
    """Read four finite scores from lists, an array, a tensor or a transformers model's output."""
    scores = as_numbers(getattr(output, "logits_per_image", output))
    if scores.shape != (2, 2):
        raise InputError(f"expected the shape [images, texts], here (2, 2), not {scores.shape}")
    require_finite(scores)
    matrix: ScoreMatrix = scores.astype(np.float64).tolist()
    return matrix
