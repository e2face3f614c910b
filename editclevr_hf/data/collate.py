"""Batch dataset rows for a torch DataLoader."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editclevr_hf.data.inputs import PADDING, as_array, as_records
from editclevr_hf.data.old_rows import are_standard
from editclevr_hf.data.plain import PICTURE_COLUMNS, each_row, plain_picture, plain_value
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.scenes.layout import MAX_OBJECTS, MAX_SPARSE_OBJECTS

_KEPT_AS_LISTS = ("questions", "relationships", "program", "edits")


def collate(rows: Iterable[Any]) -> dict[str, Any]:
    """Stack rows, in any `datasets` format, into a dict of tensors and lists of strings.

    Images are [B, 3, H, W] and masks [B, H, W]: uint8, unless a transform has made them floats,
    which keep their values. Each list of objects becomes a dict of [B, 6, ...] tensors for
    EditCLEVR and CLEVRTex, or [B, 12, ...] for any other spec, padded with -100, which
    `cross_entropy` ignores.

    Args:
        rows: Pairs, images or questions, as a DataLoader passes them, or a slice of a dataset.

    Returns:
        The batch, by column.
    """
    with needs_extra("baselines"):
        import torch

    def tensor(values: Any) -> Any:
        array = np.ascontiguousarray(values)
        return torch.from_numpy(array.astype(np.float32) if array.dtype == np.float64 else array)

    records = list(each_row(rows))
    if not records:
        raise InputError("a batch needs at least one row")
    batch: dict[str, Any] = {}
    for column in records[0]:
        values = [row[column] for row in records]
        if column in PICTURE_COLUMNS and isinstance(values[0], Mapping):  # not yet decoded
            values = [plain_picture(value) for value in values]
        if column.startswith("objects"):
            batch[column] = {name: tensor(array) for name, array in _padded(values).items()}
        elif isinstance(values[0], str) or column in _KEPT_AS_LISTS:
            batch[column] = plain_value(values)
        elif column.startswith(("depth_", "amodal_")):  # torch can do little with uint16
            planes = np.stack([np.squeeze(as_array(value)) for value in values])
            batch[column] = tensor(planes if planes.dtype.kind == "f" else planes.astype(np.int32))
        elif _is_picture(column, values[0]):
            batch[column] = tensor([_channels_first(value) for value in values])
        else:
            batch[column] = tensor([_widened(value) for value in values])
    return batch


def _widened(value: Any) -> NDArray[Any]:
    """Convert a value to an array. pandas gives stored integers in 32 bits, and the rest in 64."""
    array = as_array(value)
    return array.astype(np.int64) if array.dtype == np.int32 else array


def _is_picture(column: str, value: Any) -> bool:
    if not column.startswith(("image", "mask", "normals_")):
        return False
    return isinstance(value, Image.Image) or np.ndim(value) >= 2


def _channels_first(picture: Image.Image | Any) -> NDArray[Any]:
    if isinstance(picture, Image.Image) and picture.mode == "RGB":  # faster than transposing
        planes = b"".join(picture.tobytes("raw", band) for band in "RGB")
        return np.frombuffer(planes, np.uint8).reshape(3, picture.height, picture.width)
    pixels = np.asarray(picture) if isinstance(picture, Image.Image) else as_array(picture)
    if pixels.ndim == 3 and pixels.shape[-1] in (1, 3, 4):
        pixels = pixels.transpose(2, 0, 1)
    if len(pixels) == 1:
        pixels = pixels[0]
    # What a transform has scaled or normalised would not survive as bytes.
    if pixels.dtype == np.uint8 or pixels.dtype.kind == "f":
        return pixels
    fits_bytes = 0 <= pixels.min() <= pixels.max() <= 255
    return pixels.astype(np.uint8) if fits_bytes else pixels


def _padded(scenes: Sequence[Any]) -> dict[str, NDArray[Any]]:
    """Stack each field of the scenes' objects into an array of [scenes, width, ...]."""
    records = [as_records(objects) for objects in scenes]
    first_object = records[0][0]
    # A fixed width lets batches be concatenated and gathered across processes.
    width = MAX_SPARSE_OBJECTS if are_standard(first_object) else MAX_OBJECTS
    width = max(width, *map(len, records))
    # Only some benchmarks' objects have fields such as `hue_offset`, and a batch may mix them.
    shared_fields = [
        name for name in first_object if all(name in objects[0] for objects in records)
    ]
    padded = {}
    for name in shared_fields:
        sample = _widened(first_object[name])
        padded[name] = np.full((len(records), width, *sample.shape), PADDING, sample.dtype)
        for row, objects in enumerate(records):
            padded[name][row, : len(objects)] = as_array([thing[name] for thing in objects])
    return padded
