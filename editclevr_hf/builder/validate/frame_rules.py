"""The rules that one stored frame must obey, in either benchmark. Each yields what is broken."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from editclevr_hf.data.columns import bounding_box
from editclevr_hf.data.schema import Row
from editclevr_hf.render.passes import DEPTH_STEPS_PER_UNIT, NORMAL_STEPS_PER_UNIT
from editclevr_hf.scenes.layout import EXTENT, VisibilityRule, crowded_pairs
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.specs.spec import Spec

Violations = Iterator[tuple[str, str]]  # the rule's name, and what was found

_BLANK_CHECK_STRIDE = 4  # only every fourth row and column is looked at, for speed
_MIN_COLOR_RANGE = 8  # an image in which no channel varies by this much, of 255, is blank
_VISIBILITY_TOLERANCE = 0.01
# A mask may differ from the predicted one by this many pixels, plus this share of the object's.
_STRAY_PIXELS = 8
_STRAY_SHARE = 0.03

# Each render pass's type, and the axes that it has after height and width.
_PASS_FORMATS = {"depth": (np.uint16, ()), "normals": (np.uint8, (3,)), "amodal": (np.uint16, ())}
_DEPTH_TOLERANCE = 1.5  # between an object's surface and its centre, as a multiple of its size


def check_pictures(spec: Spec, split: str, image: Any, mask: Any, objects: list[Row]) -> Violations:
    """Check the number of objects, and the formats of the image and the mask."""
    width, height = spec.resolution
    if len(objects) not in spec.counts_of(split):
        yield "object count", f"{len(objects)} objects"
    if image.shape != (height, width, 3) or image.dtype != np.uint8:
        yield "image format", f"the image is {image.shape}, not {width} x {height} RGB"
    elif _is_blank(image):
        yield "blank image", "the image is one flat colour"
    if mask.shape != (height, width) or mask.dtype != np.uint8:
        yield "mask format", f"the mask is {mask.shape} {mask.dtype}, not a uint8 label map"
    elif mask.max() > len(objects):
        yield "mask labels", f"the mask has label {mask.max()} for {len(objects)} objects"


def _is_blank(image: Any) -> bool:
    sample = image[::_BLANK_CHECK_STRIDE, ::_BLANK_CHECK_STRIDE]
    range_per_channel = np.ptp(sample, axis=(0, 1))
    return bool(range_per_channel.max() < _MIN_COLOR_RANGE)


def check_boxes(mask: Any, objects: list[Row]) -> Violations:
    """Check that each object's stored bounding box is that of its mask."""
    for index, stored in enumerate(objects):
        box = bounding_box(mask == index + 1)
        if box != stored["bbox"]:
            yield "bounding box", f"object {index} has bbox {stored['bbox']}, its mask {box}"


def check_layout(
    spec: Spec,
    scene: Scene,
    mask: Any,
    objects: list[Row],
    *,
    gap_only: bool = False,
    rule: VisibilityRule | None = None,
) -> Violations:
    """Check the objects' spacing, positions, visibility and masks against the scene's geometry.

    This needs the camera, which only generated rows have. `gap_only` is as for `crowded_pairs`,
    and `rule` takes the place of the spec's.
    """
    for first, second in crowded_pairs(scene, gap_only=gap_only):
        yield "spacing", f"objects {first} and {second} are too close"
    predicted = predict_masks(scene)
    rule = rule or VisibilityRule(spec.min_pixels)
    needed_pixels = rule.needed(predicted.alone, scene.studio.camera)
    for index, (thing, stored) in enumerate(zip(scene.objects, objects, strict=True)):
        out_of_bounds = max(abs(thing.x), abs(thing.y)) > EXTENT
        if out_of_bounds or list(thing.position) != stored["position"]:
            yield "position", f"object {index} is at {stored['position']}"

        stored_mask = mask == index + 1
        pixels = np.count_nonzero(stored_mask)
        unoccluded_pixels = predicted.alone[index]
        if pixels < needed_pixels[index]:
            yield "visibility", f"object {index} shows {pixels} of its {unoccluded_pixels} pixels"
        if abs(stored["visibility"] - predicted.visibility[index]) > _VISIBILITY_TOLERANCE:
            yield "visibility", f"object {index} is not {stored['visibility']:.0%} visible"

        predicted_mask = predicted.labels == index + 1
        stray = np.count_nonzero(stored_mask != predicted_mask)
        if stray > _STRAY_PIXELS + _STRAY_SHARE * unoccluded_pixels:
            yield "mask geometry", f"{stray} pixels of object {index}'s mask are not on the object"


def check_passes(scene: Scene, mask: Any, passes: Mapping[str, Any]) -> Violations:
    """Check the format of each render pass, and that it agrees with every visible object."""
    for name, values in passes.items():
        dtype, channels = _PASS_FORMATS[name]
        if values.dtype != dtype or values.shape != (*mask.shape, *channels):
            yield name, f"it is {values.shape} {values.dtype}"
            continue
        for index, thing in enumerate(scene.objects):
            on_object = values[mask == index + 1]
            if len(on_object) == 0:
                continue
            if name == "depth":
                fits = _depth_fits(on_object, thing, scene.studio.camera)
            elif name == "normals":
                fits = _normals_face_camera(on_object, thing, scene.studio.camera)
            else:
                fits = _amodal_covers(on_object, index)
            if not fits:
                yield name, f"it does not fit object {index}"


def _depth_fits(depths: Any, thing: SceneObject, camera: Camera) -> bool:
    """Tell whether the depths on an object are close to the depth of its centre."""
    to_camera = np.subtract(camera.position, thing.position)
    centre_depth = to_camera @ camera.axes[2]
    surface_depth = np.median(depths) / DEPTH_STEPS_PER_UNIT
    return bool(abs(surface_depth - centre_depth) < _DEPTH_TOLERANCE * thing.body.size)


def _normals_face_camera(stored_normals: Any, thing: SceneObject, camera: Camera) -> bool:
    to_camera = np.subtract(camera.position, thing.position)
    normals = stored_normals / NORMAL_STEPS_PER_UNIT - 1
    return bool(np.median(normals @ to_camera) > 0)


def _amodal_covers(bit_fields: Any, index: int) -> bool:
    """Tell whether an object's amodal mask, which is bit `index`, has all its visible pixels."""
    in_amodal_mask = (bit_fields >> index) & 1
    return bool(in_amodal_mask.all())
