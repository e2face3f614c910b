"""Image-text models with known behaviour, which show what a score is worth."""

from collections.abc import Sequence
from random import Random

import xxhash
from PIL.Image import Image

from editclevr_hf.scenes.seeds import digest_of


def chance(images: Sequence[Image], texts: Sequence[str]) -> list[list[float]]:
    """Give each image and text a random score, which is the same in every run."""
    digests = [xxhash.xxh3_64_hexdigest(image.tobytes()) for image in images]
    return [[_random_score(digest, text) for text in texts] for digest in digests]


def blind(images: Sequence[Image], texts: Sequence[str]) -> list[list[float]]:
    """Score each text alone, whatever the image."""
    return [[_random_score(text) for text in texts] for _ in images]


def _random_score(*names: str) -> float:
    return Random(digest_of("contrast", *names)).random()


CONTROLS = {"chance": chance, "blind": blind}
