"""The optional passes of a frame (depth, normals, amodal masks), alike from every engine."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.silhouettes import silhouettes_of
from editclevr_hf.specs.spec import PASSES

DEPTH_STEPS_PER_UNIT = 1000  # depth is stored in millimetres
NORMAL_STEPS_PER_UNIT = 127.5  # -1..1 is stored as 0..255
_MAX_DEPTH = 65.535  # what 16 bits of millimetres hold; anything farther is stored as 0


def require_known(passes: Collection[str]) -> None:
    """Raise an InputError unless `passes` is a list of known names."""
    if isinstance(passes, str) or not set(passes) <= set(PASSES):
        raise InputError(f"passes are a list of any of {', '.join(PASSES)}, not {passes!r}")


def encode_passes(
    names: Collection[str], scene: Scene, labels: NDArray[np.uint8], depth: Any, normals: Any
) -> dict[str, NDArray[Any]]:
    """Return the named passes as the integer arrays that are stored.

    `depth` [H, W] is along the camera's axis, and `normals` [H, W, 3] are in world axes.
    """
    passes = {}
    if "depth" in names:
        millimetres = np.where(depth < _MAX_DEPTH, DEPTH_STEPS_PER_UNIT * depth, 0)
        passes["depth"] = np.rint(millimetres).astype(np.uint16)
    if "normals" in names:
        passes["normals"] = np.rint(NORMAL_STEPS_PER_UNIT * (normals.clip(-1, 1) + 1)).astype(
            np.uint8
        )
    if "amodal" in names:
        passes["amodal"] = _amodal(scene, labels)
    return passes


def _amodal(scene: Scene, labels: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Return a map whose bit i is set where object i is seen, or would be if nothing hid it."""
    bits = np.zeros(labels.shape, np.uint16)
    for index, (window, covered) in enumerate(silhouettes_of(scene)):
        whole = labels == index + 1
        whole[window] |= covered & (labels[window] > 0)
        bits[whole] |= np.uint16(1 << index)
    return bits
