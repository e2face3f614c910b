"""The columns that all rows share: pictures, objects, the studio, and a checksum."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from editclevr_hf.data.schema import ObjectRecord, Row
from editclevr_hf.files import decode_image, encode_png
from editclevr_hf.render.frame import Frame
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.spec import Spec
from editclevr_hf.specs.worlds import WorldSpec


def bounding_box(mask: NDArray[np.bool_]) -> list[int]:
    """Left, top, right, bottom; the last two lie just outside. All zero for an empty mask."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return [0, 0, 0, 0]
    return [int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1]


def describe_frame(spec: Spec, scene: Scene, seed: int, frame: Frame) -> Row:
    objects, visibility = [], predict_masks(scene).visibility
    for index, thing in enumerate(scene.objects):
        record = ObjectRecord(
            position=list(thing.position),
            rotation=thing.rotation,
            bbox=bounding_box(frame.labels == index + 1),
            visibility=round(float(visibility[index]), 4),
        )
        if not spec.first_release_columns:
            record["id"] = thing.id
        objects.append({**spec.vocabulary.class_ids(thing.attributes), **record})
    return {
        "image": frame.image,
        "mask": frame.labels,
        **frame.passes,
        "objects": objects,
        "camera": list(scene.studio.camera.position),
        "lights": [list(light.position) for light in scene.studio.lights],
        "seed": seed,
    }


def restore_scene(spec: WorldSpec, row: Mapping[str, Any], suffix: str = "") -> Scene:
    def restore(index: int, stored: Row) -> SceneObject:
        (x, y, _), kind = stored["position"], spec.vocabulary.attributes_of(stored)
        return SceneObject(spec.full_world, kind, x, y, stored["rotation"], stored.get("id", index))

    studios, lights = spec.full_world.studios, [tuple(one) for one in row[f"lights{suffix}"]]
    studio = studios[row.get("floor", next(iter(studios)))].moved(
        tuple(row[f"camera{suffix}"]), lights
    )
    return Scene(tuple(restore(*entry) for entry in enumerate(row[f"objects{suffix}"])), studio)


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
