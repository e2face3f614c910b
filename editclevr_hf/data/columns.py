"""The columns that both benchmarks share: pictures, objects, the studio, and a row's checksum."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xxhash
from datasets import ClassLabel, List, Value
from numpy.typing import NDArray

from editclevr_hf.files import decode_image, encode_png
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.scenes.studio import Studio
from editclevr_hf.scenes.world import Attributes, World

Row = dict[str, Any]

POINT = List(Value("float64"))


def objects_feature(world: World) -> List:
    labels = {factor: ClassLabel(names=list(values)) for factor, values in world.factors.items()}
    geometry = {
        "position": POINT,
        "rotation": Value("float64"),
        "bbox": List(Value("int32")),
        "visibility": Value("float64"),
    }
    return List(labels | geometry)


def class_ids(world: World, attributes: Attributes) -> Row:
    return {factor: values.index(attributes[factor]) for factor, values in world.factors.items()}


def attributes_of(world: World, stored: Mapping[str, Any]) -> Attributes:
    return {factor: values[int(stored[factor])] for factor, values in world.factors.items()}


def bounding_box(mask: NDArray[np.bool_]) -> list[int]:
    """Left, top, right, bottom; the last two lie just outside. All zero for an empty mask."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return [0, 0, 0, 0]
    return [int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1]


def describe_objects(scene: Scene, labels: NDArray[np.uint8]) -> list[Row]:
    visibility = predict_masks(scene).visibility
    return [
        class_ids(thing.world, thing.attributes)
        | {
            "position": list(thing.position),
            "rotation": thing.rotation,
            "bbox": bounding_box(labels == index + 1),
            "visibility": round(float(visibility[index]), 4),
        }
        for index, thing in enumerate(scene.objects)
    ]


def restore_objects(world: World, objects: Sequence[Row]) -> tuple[SceneObject, ...]:
    def restore(stored: Row) -> SceneObject:
        x, y, _ = stored["position"]
        return SceneObject(world, attributes_of(world, stored), x, y, stored["rotation"])

    return tuple(map(restore, objects))


def describe_studio(studio: Studio) -> tuple[list[float], list[list[float]]]:
    return list(studio.camera.position), [list(light.position) for light in studio.lights]


def checksum(row: Row) -> str:
    """A hash of a row's pixels and labels, taken while its pictures are arrays."""
    hasher = xxhash.xxh3_64()
    for name, value in sorted(row.items()):
        if isinstance(value, np.ndarray):
            hasher.update(np.ascontiguousarray(value).data)
        elif name != "checksum":
            hasher.update(json.dumps(value, sort_keys=True).encode())
    return hasher.hexdigest()


def encode_row(row: Row) -> Row:
    """The row as it is stored: with its checksum, and its arrays as PNG files."""
    return {
        name: {"bytes": encode_png(value), "path": None} if isinstance(value, np.ndarray) else value
        for name, value in row.items()
    } | {"checksum": checksum(row)}


def decode_row(row: Row) -> Row:
    """A stored row with its pictures as arrays."""
    return {
        name: np.asarray(decode_image(value["bytes"]))
        if isinstance(value, dict) and "bytes" in value
        else value
        for name, value in row.items()
    }
