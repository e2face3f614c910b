"""Shapes at size 1: centred on the origin, with a footprint of radius at most 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from editclevr_hf.scenes.mesh import Floats, Mesh, stitch

ANY_YAW = (0.0, math.tau)
# A shape's `symmetry` is the least turn about the vertical, in degrees, that leaves it as it was.
ROUND, NO_SYMMETRY = 0, 360


@dataclass(frozen=True)
class RoundedSolid:
    """A cube, cylinder or sphere: all points within `bevel` of an upright core.

    The core is a square prism, widened by a disc of `core_radius`. `yaws` is the range of
    rotations that a layout may give it.
    """

    core_half_width: float
    core_radius: float
    core_half_height: float
    bevel: float
    yaws: tuple[float, float] = ANY_YAW

    @property
    def symmetry(self) -> int:
        """Return the least turn, in degrees, that leaves it as it was."""
        return 90 if self.core_half_width else ROUND

    @property
    def half_height(self) -> float:
        """Return the height of its centre when it rests on the floor."""
        return self.core_half_height + self.bevel

    @cached_property
    def mesh(self) -> Mesh:
        """Return its surface: a sphere whose eight octants are pulled apart by the core."""
        # The segments in a quarter turn. A bevel needs fewer than a whole round side.
        around = 6 if self.core_half_width else 16
        upward = 6 if self.core_half_height else 16
        # Each quarter turn keeps both its ends: the gaps between them are the flat faces.
        longitude = _quarter_turns([0, 1, 2, 3], around)
        latitude = _quarter_turns([-1, 0], upward)
        corner = np.repeat([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]], around + 1, axis=0)
        bottom_or_top = np.repeat([-1, 1], upward + 1)[:, None, None]
        outward = np.stack([np.cos(longitude), np.sin(longitude), np.zeros_like(longitude)], -1)
        up = np.array([0.0, 0.0, 1.0])
        # Points and normals are [latitude, longitude, 3].
        normals = np.cos(latitude)[:, None, None] * outward + np.sin(latitude)[:, None, None] * up
        points = (
            self.core_half_width * corner
            + self.core_radius * outward
            + self.core_half_height * bottom_or_top * up
            + self.bevel * normals
        )
        pole = np.broadcast_to(up, (1, len(longitude), 3))
        return stitch(
            np.concatenate([-self.half_height * pole, points, self.half_height * pole]),
            np.concatenate([-pole, normals, pole]),
            closed=True,
        )


def _quarter_turns(quarters: list[int], segments: int) -> Floats:
    """Return evenly spaced angles through each of these quarters of a circle, with both ends."""
    return np.asarray(
        (np.array(quarters)[:, None] + np.linspace(0, 1, segments + 1)) * np.pi / 2
    ).ravel()


@dataclass(frozen=True)
class MeshShape:
    """A shape whose mesh is made when it is first needed."""

    make: Callable[[], Mesh]
    yaws: tuple[float, float] = ANY_YAW
    symmetry: int = NO_SYMMETRY

    @cached_property
    def mesh(self) -> Mesh:
        """Return its surface."""
        return self.make()

    @cached_property
    def half_height(self) -> float:
        """Return the height of its centre when it rests on the floor."""
        # Rounded, so that the last bits of a sine cannot change a stored position.
        return round(float(self.mesh.vertices[:, 2].max()), 6)


Shape = RoundedSolid | MeshShape

# A cube's corners, not its faces, touch the footprint, so a shape edit never needs more room.
_CUBE_HALF_WIDTH = 1 / math.sqrt(2)
CUBE = RoundedSolid(
    core_half_width=0.82 * _CUBE_HALF_WIDTH,
    core_radius=0.0,
    core_half_height=0.82 * _CUBE_HALF_WIDTH,
    bevel=0.18 * _CUBE_HALF_WIDTH,
)
CYLINDER = RoundedSolid(core_half_width=0.0, core_radius=0.95, core_half_height=0.95, bevel=0.05)
SPHERE = RoundedSolid(core_half_width=0.0, core_radius=0.0, core_half_height=0.0, bevel=1.0)
