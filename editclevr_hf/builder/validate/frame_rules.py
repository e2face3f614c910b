"""The rules that one stored frame must obey, in either benchmark. Each yields what is broken."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from editclevr_hf.data.columns import bounding_box
from editclevr_hf.data.schema import Row
from editclevr_hf.scenes.layout import EXTENT, VisibilityRule, crowded_pairs
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.spec import Spec

Violations = Iterator[tuple[str, str]]  # the rule's name, and what was found


def check_pictures(spec: Spec, split: str, image: Any, mask: Any, objects: list[Row]) -> Violations:
    width, height = spec.resolution
    if len(objects) not in spec.counts_of(split):
        yield "object count", f"{len(objects)} objects"
    if image.shape != (height, width, 3) or image.dtype != np.uint8:
        yield "image format", f"the image is {image.shape}, not {width} x {height} RGB"
    elif np.ptp(image[::4, ::4], axis=(0, 1)).max() < 8:
        yield "blank image", "the image is one flat colour"
    if mask.shape != (height, width) or mask.dtype != np.uint8:
        yield "mask format", f"the mask is {mask.shape} {mask.dtype}, not a uint8 label map"
    elif mask.max() > len(objects):
        yield "mask labels", f"the mask has label {mask.max()} for {len(objects)} objects"


def check_boxes(mask: Any, objects: list[Row]) -> Violations:
    for index, thing in enumerate(objects):
        if (box := bounding_box(mask == index + 1)) != thing["bbox"]:
            yield "bounding box", f"object {index} has bbox {thing['bbox']}, its mask {box}"


def check_layout(
    spec: Spec, scene: Scene, mask: Any, objects: list[Row], count: int = 0
) -> Violations:
    """Rules that need the camera, which only generated rows have."""
    for first, second in crowded_pairs(scene, count):
        yield "spacing", f"objects {first} and {second} are too close"
    predicted = predict_masks(scene)
    needed = VisibilityRule(spec.min_pixels).needed(predicted.alone, scene.studio.camera)
    for index, (thing, stored) in enumerate(zip(scene.objects, objects, strict=True)):
        drawn = mask == index + 1
        pixels, alone = np.count_nonzero(drawn), predicted.alone[index]
        if max(abs(thing.x), abs(thing.y)) > EXTENT or list(thing.position) != stored["position"]:
            yield "position", f"object {index} is at {stored['position']}"
        if pixels < needed[index]:
            yield "visibility", f"object {index} shows {pixels} of its {alone} pixels"
        if abs(stored["visibility"] - predicted.visibility[index]) > 0.01:
            yield "visibility", f"object {index} is not {stored['visibility']:.0%} visible"
        if (stray := np.count_nonzero(drawn != (predicted.labels == index + 1))) > 8 + 0.03 * alone:
            yield "mask geometry", f"{stray} pixels of object {index}'s mask are not on the object"


def check_passes(scene: Scene, mask: Any, passes: Mapping[str, Any]) -> Violations:
    formats = {"depth": (np.uint16, ()), "normals": (np.uint8, (3,)), "amodal": (np.uint16, ())}
    for name, values in passes.items():
        if (values.dtype, values.shape) != (formats[name][0], (*mask.shape, *formats[name][1])):
            yield name, f"it is {values.shape} {values.dtype}"
            continue
        for index, thing in enumerate(scene.objects):
            if not len(seen := values[mask == index + 1]):
                continue
            camera = scene.studio.camera
            towards = np.subtract(camera.position, thing.position)
            if name == "depth":
                sound = (
                    abs(np.median(seen) / 1000 - towards @ camera.axes[2]) < 1.5 * thing.body.size
                )
            elif name == "normals":
                sound = np.median((seen / 127.5 - 1) @ towards) > 0
            else:
                sound = (seen >> index & 1).all()
            if not sound:
                yield name, f"it does not fit object {index}"
