"""Read the places of a row's objects and camera."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from editclevr_hf.data.inputs import as_array, as_records
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.studio import CLEVR_STUDIO, Camera


@dataclass(frozen=True)
class Layout:
    """Each object's x and y on the floor in both frames, and the camera's axes there."""

    before: Floats
    after: Floats
    axes: Floats


def layout_of(row: Mapping[str, Any]) -> Layout | None:
    """A user's own rows may have no positions."""
    frames = [as_records(row[f"objects_{frame}"]) for frame in FRAMES]
    if any(one.get("position") is None for objects in frames for one in objects):
        return None
    before, after = (np.array([as_array(one["position"])[:2] for one in x], float) for x in frames)
    return Layout(before, after, camera_of(row, "before").ground_axes)


def camera_of(row: Mapping[str, Any], frame: str) -> Camera:
    """The authors' rows have none, and theirs is never far from the studio's."""
    position = as_array(row.get(f"camera_{frame}", ()))
    return Camera(tuple(position.tolist())) if position.size == 3 else CLEVR_STUDIO.camera
