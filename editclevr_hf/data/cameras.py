"""A row's camera as matrices, which relate its pixels and depth to its objects' positions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from editclevr_hf.arguments import one_of
from editclevr_hf.data.inputs import as_array
from editclevr_hf.data.plain import as_mapping, plain_picture
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.specs.worlds import world_from_json


class CameraMatrices(NamedTuple):
    """A pinhole camera in OpenCV's conventions: x to the right, y down, and z forwards.

    Attributes:
        intrinsics: [3, 3]. The centre of the top left pixel is (0, 0).
        pose: [4, 4], from the camera's coordinates to the world's, in which z is up.
    """

    intrinsics: Floats
    pose: Floats

    @property
    def extrinsics(self) -> Floats:
        """[4, 4], from the world's coordinates to the camera's: the inverse of `pose`."""
        return np.asarray(np.linalg.inv(self.pose), float)


def camera_matrices(row: Any, frame: str | None = None) -> CameraMatrices:
    """Work out the intrinsics and the pose of a row's camera.

    A stored depth, divided by 1,000, is z in the camera's coordinates.

    Args:
        row: A pair or a single image, in any format of `datasets`.
        frame: Of a pair: "before", the default, or "after".

    Returns:
        The `intrinsics` [3, 3] and the camera-to-world `pose` [4, 4], in OpenCV's conventions.
    """
    row = as_mapping(row)
    if "camera" in row and frame is not None:
        raise InputError(f"a single image has no frame {frame!r}")
    suffix = "" if "camera" in row else f"_{one_of('frame', frame or 'before', FRAMES)}"
    if f"camera{suffix}" not in row:
        raise InputError(f"the row lacks the column camera{suffix}, or camera for a single image")
    position = as_array(row[f"camera{suffix}"]).astype(float)
    if position.size == 0:
        raise InputError("the authors' release stores no camera")
    if position.shape != (3,):
        raise InputError(f"expected one row, whose camera is x, y and z, not {position.shape}")
    camera = Camera(tuple(position.tolist()), _resolution(row, suffix))

    focal = camera.focal_pixels
    width, height = camera.resolution
    intrinsics = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    right, up, back = camera.axes
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, -up, -back, position])
    return CameraMatrices(intrinsics, pose)


def _resolution(row: Mapping[str, Any], suffix: str) -> tuple[int, int]:
    """Return the width and height at which a frame was rendered."""
    if row.get("world"):
        return world_from_json(str(row["world"])).resolution
    for column in (f"mask{suffix}", f"image{suffix}"):
        if row.get(column) is not None:
            return plain_picture(row[column]).size
    raise InputError(f"the row needs image{suffix} or mask{suffix}, which tells its resolution")
