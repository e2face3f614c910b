"""Tell sets of weights apart by their content, wherever they were loaded from."""

from collections.abc import Iterable
from typing import Any

import xxhash

from editclevr_hf.data.inputs import as_array


def hash_weights(tensors: Iterable[Any]) -> str:
    """Hash a state dict's values. Entries that are no tensors count by their text."""
    hasher = xxhash.xxh3_64()
    for tensor in tensors:
        plain = hasattr(tensor, "detach") and not tensor.is_quantized
        hasher.update(as_array(tensor).tobytes() if plain else repr(tensor).encode())
    return hasher.hexdigest()
