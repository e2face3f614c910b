"""The columns that all rows share: pictures, objects and the studio."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.checksums import checksum
from editclevr_hf.data.label_colors import encode_mask
from editclevr_hf.data.schema import ObjectRecord, Row
from editclevr_hf.files import decode_image, encode_png
from editclevr_hf.render.frame import Frame
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.worlds import WorldSpec


def bounding_box(mask: NDArray[np.bool_]) -> list[int]:
    """Return left, top, right, bottom; the last two lie just outside. An empty mask has zeros."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return [0, 0, 0, 0]
    return [int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1]


def describe_frame(spec: WorldSpec, scene: Scene, seed: int, frame: Frame) -> Row:
    """Return the columns of one rendered frame, with its pictures as arrays."""
    objects, visibility = [], predict_masks(scene).visibility
    for index, thing in enumerate(scene.objects):
        geometry = ObjectRecord(
            position=list(thing.position),
            rotation=thing.rotation,
            bbox=bounding_box(frame.labels == index + 1),
            visibility=round(float(visibility[index]), 4),
        )
        objects.append({**spec.vocabulary.class_ids(thing.attributes), **geometry})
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
    """Make the scene of a frame from its columns, whose names end in `suffix`."""
    objects = []
    for index, stored in enumerate(row[f"objects{suffix}"]):
        x, y, _ = stored["position"]
        attributes = spec.vocabulary.attributes_of(stored)
        id = stored.get("id", index)  # the objects of a single image have none
        objects.append(SceneObject(spec.full_world, attributes, x, y, stored["rotation"], id))
    studio = spec.full_world.studios[row["floor"]]
    camera = tuple(row[f"camera{suffix}"])
    if camera:  # the authors' release stores none
        studio = studio.moved(camera, [tuple(light) for light in row[f"lights{suffix}"]])
    return Scene(tuple(objects), studio)


def encode_row(row: Row) -> Row:
    """Return the row as it is stored: with its checksum, and its arrays as PNG files."""
    stored = row | {"checksum": checksum(row)}
    for name, value in row.items():
        if isinstance(value, np.ndarray):
            encode = encode_mask if name.startswith("mask") else encode_png
            stored[name] = {"bytes": encode(value), "path": None}
    return stored


def decode_row(stored: Row) -> Row:
    """Return a stored row with its pictures as arrays."""
    row = dict(stored)
    for name, value in stored.items():
        if isinstance(value, dict) and "bytes" in value:
            row[name] = np.asarray(decode_image(value["bytes"]))
    return row
