"""Further ground truth of a frame, stored alike whichever engine measured it."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.silhouettes import silhouettes_of
from editclevr_hf.specs.spec import PASSES

_MILLIMETRES = 1000  # in a scene unit
_MAX_DEPTH = 65.535


def require_known(passes: Collection[str]) -> None:
    if isinstance(passes, str) or not set(passes) <= set(PASSES):
        raise InputError(f"passes are a list of any of {', '.join(PASSES)}, not {passes!r}")


def encode_passes(
    names: Collection[str], scene: Scene, labels: NDArray[np.uint8], depth: Any, normals: Any
) -> dict[str, NDArray[Any]]:
    """`depth` [H, W] is along the camera's axis, and `normals` [H, W, 3] are in world axes."""
    passes = {}
    if "depth" in names:
        passes["depth"] = np.rint(_MILLIMETRES * depth * (depth < _MAX_DEPTH)).astype(np.uint16)
    if "normals" in names:
        passes["normals"] = np.rint(127.5 * (normals.clip(-1, 1) + 1)).astype(np.uint8)
    if "amodal" in names:
        passes["amodal"] = _amodal(scene, labels)
    return passes


def _amodal(scene: Scene, labels: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Bit i is set where object i is seen, or would be if no other object hid it."""
    bits = np.zeros(labels.shape, np.uint16)
    for index, (window, covered) in enumerate(silhouettes_of(scene)):
        whole = labels == index + 1
        whole[window] |= covered & (labels[window] > 0)
        bits[whole] |= np.uint16(1 << index)
    return bits
