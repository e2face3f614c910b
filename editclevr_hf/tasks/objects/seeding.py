"""Call an encoder so that its own randomness never counts as a change between two frames."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from editclevr_hf.data.inputs import as_numbers
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.tasks.objects.closeness import clearly_differ
from editclevr_hf.tasks.objects.encoders import Encoder, Oracle, encode_images, encode_vectors
from editclevr_hf.tasks.objects.generators import call_seeded, held_generators
from editclevr_hf.tasks.objects.predictions import Objects
from editclevr_hf.tasks.pairs.selection import LabeledPair

# A GPU may add numbers up in another order each time, which in half precision changes vectors by
# about this much. In masks, it can also hand a few pixels to another object.
_VECTOR_TOLERANCE, _MASK_TOLERANCE = 0.005, 0.05


@dataclass(frozen=True)
class Frame:
    pair: LabeledPair
    name: str  # "before" or "after"
    image: Image

    def true_masks(self) -> NDArray[np.bool_]:
        numbers = np.arange(1, self.pair.count(self.name) + 1, dtype=np.uint8)
        return np.asarray(self.pair.oracle_label_map(self.name) == numbers[:, None, None])


class SeededEncoder:
    """Gives both frames of a pair the same random numbers, from the seed and the pair's id.

    An encoder that draws none gets whole batches. One that draws gets a frame at a time, because
    nothing tells which numbers of a batch's draw go to which frame.
    """

    def __init__(self, encoder: Encoder | Oracle, seed: int) -> None:
        self._encoder, self._seed = encoder, seed
        self._held = held_generators(encoder)
        self._examined = False
        self._is_random = False

    def __call__(self, frames: Sequence[Frame]) -> list[Objects]:
        if not self._examined:
            self._examined = True
            return self._examine(frames)
        if not self._is_random:
            found, self._is_random = self._call(frames, "batch")
            if not self._is_random:
                return found
        return self._one_by_one(frames)

    def _examine(self, frames: Sequence[Frame]) -> list[Objects]:
        """Encode the first batch twice, to find randomness that no watched generator shows.

        The second call has another seed and another order. That exposes an encoder that puts a
        generator back after drawing, or that starts one from a fixed seed in every call.
        """
        # Draws in the very first call prove nothing: it may be the one that builds the model.
        found, _ = self._call(frames, "first batch")
        found = _copies(found, frames)
        self._held = held_generators(self._encoder)
        rotated = [*frames[1:], frames[0]]
        again, drew = self._call(rotated, "batch")
        if not drew and all(map(_agree, [*found[1:], found[0]], _copies(again, rotated))):
            return found

        self._is_random = True
        found = self._one_by_one(frames)
        for frame, first, second in zip(frames, found, self._one_by_one(frames), strict=True):
            if not _agree(first, second):
                raise InputError(
                    f"pair {frame.pair.pair_id}: the encoder gives two different results for one "
                    "image, even with every generator seeded, and that would be scored as a change "
                    "in the scene. Let it draw from the global generators of torch, numpy or "
                    "`random`, or from a generator that it holds. In another framework, take the "
                    "seed or key of each call from `np.random.randint(2**31)`. It must also keep "
                    "no state from one call to the next"
                )
        return found

    def _one_by_one(self, frames: Sequence[Frame]) -> list[Objects]:
        found = []
        for frame in frames:
            objects, _ = self._call([frame], f"pair {frame.pair.pair_id}")
            found += _copies(objects, [frame])
        return found

    def _call(self, frames: Sequence[Frame], key: str) -> tuple[list[Objects], bool]:
        def encode() -> list[Objects]:
            # The encoder may change its images in place, and they may be needed again.
            images = [frame.image.copy() for frame in frames]
            return encode_images(self._encoder, images, lambda: [f.true_masks() for f in frames])

        return call_seeded(encode, f"{self._seed}/{key}", self._held)


def seeded_vectors(encoder: Any, images: list[Image]) -> list[NDArray[Any]]:
    """Return the vectors of images that are not paired. The same batch gets the same draw."""
    key = f"batch {zlib.crc32(images[0].tobytes())}"
    vectors, _ = call_seeded(lambda: encode_vectors(encoder, images), key, held_generators(encoder))
    return vectors


def _copies(found: Sequence[Objects], frames: Sequence[Frame]) -> list[Objects]:
    """Copy results into numpy, since the encoder may write its next ones into the same memory."""
    copies = []
    for objects, frame in zip(found, frames, strict=True):
        arrays = {}
        for field, value in vars(objects).items():
            if value is not None:
                with error_context(f"pair {frame.pair.pair_id}: {field}_{frame.name}"):
                    arrays[field] = as_numbers(value).copy()
        copies.append(Objects(**{"vectors": None, **arrays}))
    return copies


def _agree(first: Objects, second: Objects) -> bool:
    return (
        _outputs_agree(first.vectors, second.vectors, _VECTOR_TOLERANCE)
        and _outputs_agree(first.boxes, second.boxes, _VECTOR_TOLERANCE)
        and _outputs_agree(first.masks, second.masks, _MASK_TOLERANCE)
        and _outputs_agree(first.label_map, second.label_map, _MASK_TOLERANCE)
    )


def _outputs_agree(first: Any, second: Any, tolerance: float) -> bool:
    if first is None or second is None:
        return first is second
    # NaN passes, to be reported by the check that names it.
    return not clearly_differ(first, second, tolerance)
