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
    """Each object's x and y on the floor in both frames, and the before frame's camera."""

    before: Floats
    after: Floats
    camera: Camera

    @property
    def axes(self) -> Floats:
        """The camera's directions to the right and to the front, on the floor."""
        return self.camera.ground_axes


def layout_of(row: Mapping[str, Any]) -> Layout | None:
    """Return where a pair's objects stand, or None for a user's row without positions."""
    places = []
    for frame in FRAMES:
        objects = as_records(row[f"objects_{frame}"])
        if any(thing.get("position") is None for thing in objects):
            return None
        places.append(np.array([as_array(thing["position"])[:2] for thing in objects], float))
    before, after = places
    return Layout(before, after, camera_of(row, "before"))


def camera_of(row: Mapping[str, Any], frame: str) -> Camera:
    """Return a frame's camera. The authors' rows have none, and theirs is near the studio's."""
    position = as_array(row.get(f"camera_{frame}", ()))
    return Camera(tuple(position.tolist())) if position.size == 3 else CLEVR_STUDIO.camera
