"""Random streams named by what they are for, so that none depends on order or process."""

import hashlib
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def digest_of(*name: object) -> str:
    """Return the SHA-256, in hex, of the parts of a name joined by slashes."""
    return hashlib.sha256("/".join(map(str, name)).encode()).hexdigest()


def stream(*name: object) -> np.random.RandomState:
    """Return a random generator that is seeded by a name, such as ("pair", seed, split, index)."""
    # RandomState, unlike Generator, gives the same numbers in every numpy release.
    return np.random.RandomState(np.frombuffer(bytes.fromhex(digest_of(*name)), "<u4"))


def pick(rng: np.random.RandomState, options: Sequence[T]) -> T:
    """Draw one of the options, each as likely as the others."""
    return options[int(rng.random_sample() * len(options))]
