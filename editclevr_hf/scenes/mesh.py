"""Triangle meshes: the one geometry that the planner measures and the renderers draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles wind counter-clockwise seen from outside; normals are per vertex."""

    vertices: Floats
    normals: Floats
    triangles: Integers

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.vertices, axis=1).max())

    @cached_property
    def planes(self) -> tuple[Floats, Floats]:
        """Each triangle's outward normal n and the offset n . x of its plane."""
        a, b, c = (self.vertices[corner] for corner in self.triangles.T)
        normals = np.cross(b - a, c - a)
        return normals, (normals * a).sum(axis=1)

    @cached_property
    def edges(self) -> tuple[Integers, Integers]:
        """Directed edges, three per triangle, and the triangle across each (-1 at a border)."""
        edges = np.stack([self.triangles, np.roll(self.triangles, -1, axis=1)], -1).reshape(-1, 2)
        owner = {(start, end): index // 3 for index, (start, end) in enumerate(edges.tolist())}
        return edges, np.array([owner.get((end, start), -1) for start, end in edges.tolist()])


def stitch(points: Floats, normals: Floats, *, closed: bool) -> Mesh:
    """Join a [rows, columns, 3] grid into triangles; `closed` joins the last column to the first.

    The surface faces the side from which columns run to the right and rows upwards. Coincident
    points are welded, so poles and seams leave no empty triangles.
    """
    flat = points.reshape(-1, 3)
    _, first, welded = np.unique(flat.round(9), axis=0, return_index=True, return_inverse=True)
    index = welded.reshape(points.shape[:2])
    if closed:
        index = np.hstack([index, index[:, :1]])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    proper = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return Mesh(flat[first], normals.reshape(-1, 3)[first], triangles[proper])
