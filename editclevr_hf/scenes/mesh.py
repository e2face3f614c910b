"""Triangle meshes: the one geometry that the planner measures and the renderers draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Mesh:
    """A mesh with a normal at each vertex. Seen from outside, triangles wind counterclockwise."""

    vertices: Floats
    normals: Floats
    triangles: Integers

    @cached_property
    def radius(self) -> float:
        """Return the distance from the origin to the farthest vertex."""
        return float(np.linalg.norm(self.vertices, axis=1).max())

    @cached_property
    def planes(self) -> tuple[Floats, Floats]:
        """Return each triangle's outward normal n, and the offset n . x of its plane."""
        a, b, c = (self.vertices[corner] for corner in self.triangles.T)
        normals = np.cross(b - a, c - a)
        return normals, (normals * a).sum(axis=1)

    @cached_property
    def edges(self) -> tuple[Integers, Integers]:
        """Return the directed edges, three per triangle, and the triangle across each, or -1."""
        next_corners = np.roll(self.triangles, -1, axis=1)
        edges = np.stack([self.triangles, next_corners], axis=-1).reshape(-1, 2)
        triangle_of = {(start, end): i // 3 for i, (start, end) in enumerate(edges.tolist())}
        # The neighbour has the same edge in the opposite direction.
        across = [triangle_of.get((end, start), -1) for start, end in edges.tolist()]
        return edges, np.array(across)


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
    # The four corners of every cell of the grid, which makes two triangles.
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    has_three_corners = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return Mesh(flat[first], normals.reshape(-1, 3)[first], triangles[has_three_corners])
