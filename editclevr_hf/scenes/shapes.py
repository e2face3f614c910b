"""Shapes at size 1: centred on the origin, with a footprint of radius at most 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from editclevr_hf.scenes.mesh import Mesh, stitch

ANY_YAW = (0.0, math.tau)


@dataclass(frozen=True)
class RoundedSolid:
    """All points within `bevel` of an upright core: a square prism widened by a disc."""

    core_half_width: float
    core_radius: float
    core_half_height: float
    bevel: float
    yaws: tuple[float, float] = ANY_YAW

    @property
    def half_height(self) -> float:
        return self.core_half_height + self.bevel

    @cached_property
    def mesh(self) -> Mesh:
        around = 6 if self.core_half_width else 16
        upward = 6 if self.core_half_height else 16
        # Each quarter turn keeps both its ends: the gaps between them are the flat faces.
        quarters = np.arange(4)[:, None]
        longitude = ((quarters + np.linspace(0, 1, around + 1)) * np.pi / 2).ravel()
        latitude = ((quarters[:2] - 1 + np.linspace(0, 1, upward + 1)) * np.pi / 2).ravel()
        corner = np.repeat([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]], around + 1, axis=0)
        outward = np.stack([np.cos(longitude), np.sin(longitude), 0 * longitude], axis=-1)
        up = np.array([0.0, 0.0, 1.0])
        normals = np.cos(latitude)[:, None, None] * outward + np.sin(latitude)[:, None, None] * up
        points = (
            self.core_half_width * corner
            + self.core_radius * outward
            + self.core_half_height * np.repeat([-1, 1], upward + 1)[:, None, None] * up
            + self.bevel * normals
        )
        pole = np.broadcast_to(up, normals[:1].shape)
        return stitch(
            np.concatenate([-self.half_height * pole, points, self.half_height * pole]),
            np.concatenate([-pole, normals, pole]),
            closed=True,
        )


@dataclass(frozen=True)
class MeshShape:
    """A shape whose mesh is made when it is first needed."""

    make: Callable[[], Mesh]
    yaws: tuple[float, float] = ANY_YAW

    @cached_property
    def mesh(self) -> Mesh:
        return self.make()

    @cached_property
    def half_height(self) -> float:
        # Rounded, so that the last bits of a sine cannot change a stored position.
        return round(float(self.mesh.vertices[:, 2].max()), 6)


Shape = RoundedSolid | MeshShape

# A cube's corners, not its faces, touch the footprint, so a shape edit never needs more room.
_CUBE_HALF_WIDTH = 1 / math.sqrt(2)
CUBE = RoundedSolid(0.82 * _CUBE_HALF_WIDTH, 0.0, 0.82 * _CUBE_HALF_WIDTH, 0.18 * _CUBE_HALF_WIDTH)
CYLINDER = RoundedSolid(0.0, 0.95, 0.95, 0.05)
SPHERE = RoundedSolid(0.0, 0.0, 0.0, 1.0)
