"""Batch dataset rows for a torch DataLoader."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editclevr_hf.data.inputs import PADDING, as_array, as_records
from editclevr_hf.errors import needs_extra
from editclevr_hf.scenes.layout import MAX_OBJECTS, USUAL_OBJECTS


def collate(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Stack rows, in any `datasets` format, into a dict of tensors and lists of strings.

    Images are [B, 3, H, W] and masks [B, H, W]: uint8, unless a transform has made them floats,
    which keep their values. Each list of objects becomes a dict of [B, 6, ...] tensors, or
    [B, 12, ...] for a user's spec, padded with -100, which `cross_entropy` ignores.

    Args:
        rows: Pairs, images or questions, as a DataLoader passes them.

    Returns:
        The batch, by column.
    """
    with needs_extra("baselines"):
        import torch

    def tensor(values: Any) -> Any:
        array = np.ascontiguousarray(values)
        return torch.from_numpy(array.astype(np.float32) if array.dtype == np.float64 else array)

    batch: dict[str, Any] = {}
    for column in rows[0]:
        values = [row[column] for row in rows]
        if column.startswith("objects"):
            batch[column] = {name: tensor(array) for name, array in _pad(values).items()}
        elif isinstance(values[0], str) or column in (
            "questions",
            "relationships",
            "program",
            "edits",
        ):
            batch[column] = values
        elif column.startswith(("depth_", "amodal_")):  # torch can do little with uint16
            planes = np.stack([np.squeeze(as_array(value)) for value in values])
            batch[column] = tensor(planes if planes.dtype.kind == "f" else planes.astype(np.int32))
        elif column.startswith(("image", "mask", "normals_")) and (
            isinstance(values[0], Image.Image) or np.ndim(values[0]) >= 2
        ):
            batch[column] = tensor([_channels_first(value) for value in values])
        else:
            batch[column] = tensor([as_array(value) for value in values])
    return batch


def _channels_first(picture: Image.Image | Any) -> NDArray[Any]:
    if isinstance(picture, Image.Image) and picture.mode == "RGB":  # faster than transposing
        planes = b"".join(picture.tobytes("raw", band) for band in "RGB")
        return np.frombuffer(planes, np.uint8).reshape(3, picture.height, picture.width)
    pixels = np.asarray(picture) if isinstance(picture, Image.Image) else as_array(picture)
    if pixels.ndim == 3 and pixels.shape[-1] in (1, 3, 4):
        pixels = pixels.transpose(2, 0, 1)
    pixels = pixels[0] if len(pixels) == 1 else pixels
    # What a transform has scaled or normalised would not survive as bytes.
    fits = pixels.dtype == np.uint8 or (
        pixels.dtype.kind != "f" and 0 <= pixels.min() <= pixels.max() <= 255
    )
    return pixels.astype(np.uint8, copy=False) if fits else pixels


def _pad(scenes: Sequence[Any]) -> dict[str, NDArray[Any]]:
    records = [as_records(objects) for objects in scenes]
    # A fixed width lets batches be concatenated and gathered across processes.
    width = max(MAX_OBJECTS if "id" in records[0][0] else USUAL_OBJECTS, *map(len, records))
    padded = {}
    for name, first in records[0][0].items():
        sample = as_array(first)
        padded[name] = np.full((len(records), width, *sample.shape), PADDING, sample.dtype)
        for row, objects in enumerate(records):
            padded[name][row, : len(objects)] = as_array([thing[name] for thing in objects])
    return padded
