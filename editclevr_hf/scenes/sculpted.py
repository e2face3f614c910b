"""The shapes that exist only as meshes: cone, torus, icosahedron, teapot and monkey head."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from editclevr_hf.scenes.mesh import Floats, Integers, Mesh, stitch
from editclevr_hf.scenes.monkey import monkey_primitive
from editclevr_hf.scenes.shapes import (
    ANY_YAW,
    CUBE,
    CYLINDER,
    NO_SYMMETRY,
    ROUND,
    SPHERE,
    MeshShape,
    Shape,
)

Part = tuple[Floats, Integers]  # vertices and triangles


def _shape(
    make_parts: Callable[[], Sequence[Part]],
    yaws: tuple[float, float] = ANY_YAW,
    symmetry: int = NO_SYMMETRY,
) -> MeshShape:
    """Return the shape that joins the parts, centred in height and with a footprint of radius 1."""

    def make() -> Mesh:
        vertices = np.zeros((0, 3))
        triangles = np.zeros((0, 3), np.int64)
        for part_vertices, part_triangles in make_parts():
            triangles = np.concatenate([triangles, part_triangles + len(vertices)])
            vertices = np.concatenate([vertices, part_vertices])
        middle_height = (vertices[:, 2].min() + vertices[:, 2].max()) / 2
        vertices -= (0, 0, middle_height)
        vertices /= np.hypot(vertices[:, 0], vertices[:, 1]).max()
        return Mesh(vertices, _smooth_normals(vertices, triangles), triangles)

    return MeshShape(make, yaws, symmetry)


def _smooth_normals(vertices: Floats, triangles: Integers) -> Floats:
    """Return at each vertex the mean normal of its triangles, weighted by their areas."""
    a, b, c = (vertices[corner] for corner in triangles.T)
    sums = np.zeros_like(vertices)
    np.add.at(sums, triangles, np.cross(b - a, c - a)[:, None])
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12))


def _surface(points: Floats) -> Part:
    """Join a stack of rings into triangles."""
    mesh = stitch(points, normals=points, closed=True)  # `_shape` works out the real normals
    return mesh.vertices, mesh.triangles


def _revolve(profile: Sequence[tuple[float, float]], segments: int = 32) -> Part:
    """Turn a list of (radius, height), which runs upwards on the outside, about the vertical."""
    angles = np.linspace(0, math.tau, segments, endpoint=False)
    rings = [
        np.stack([radius * np.cos(angles), radius * np.sin(angles), np.full(segments, height)], -1)
        for radius, height in profile
    ]
    return _surface(np.array(rings))


def _sweep(*controls: tuple[float, float, float], steps: int = 12, segments: int = 10) -> Part:
    """Make a closed tube along a Bézier curve of (x, height, radius), in the plane y = 0."""
    along = np.linspace(0, 1, steps)[:, None]
    order = len(controls) - 1
    weights = [
        math.comb(order, i) * along**i * (1 - along) ** (order - i) for i in range(order + 1)
    ]
    curve = np.hstack(weights) @ np.array(controls)
    x, z, radius = np.hsplit(curve, 3)  # each is [steps, 1]
    heading = np.arctan2(np.gradient(z, axis=0), np.gradient(x, axis=0))
    angles = np.linspace(0, math.tau, segments, endpoint=False)
    across, side = radius * np.cos(angles), radius * np.sin(angles)
    rings = np.stack([x + across * np.sin(heading), side, z - across * np.cos(heading)], axis=-1)
    # A ring shrunk to its centre closes each end.
    centres = np.broadcast_to(rings.mean(axis=1, keepdims=True), rings.shape)
    return _surface(np.concatenate([centres[:1], rings, centres[-1:]]))


def _pitch(vertices: Floats, angle: float) -> Floats:
    """Rotate about the x axis."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(vertices @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]))


def _cone() -> list[Part]:
    flank = [(0.99 - 0.95 * part, 0.05 + 1.85 * part) for part in (0, 0.05, 0.35, 0.7, 1)]
    return [_revolve([(0, 0), (0.97, 0), (1, 0.02), *flank, (0, 1.93)])]


def _torus() -> list[Part]:
    ring_radius, tube_radius = 0.72, 0.28
    profile = [
        (ring_radius + tube_radius * math.cos(angle), tube_radius * math.sin(angle))
        for angle in np.linspace(-math.pi, math.pi, 15)
    ]
    return [_revolve(profile)]


def _icosahedron() -> list[Part]:
    golden = (1 + 5**0.5) / 2
    longest_edge = 2.1  # edges have length 2, and all other corners are farther apart
    corners = [
        np.roll([0, short, long * golden], shift)
        for short, long, shift in itertools.product((-1, 1), (-1, 1), range(3))
    ]
    # This turn lays a face on the floor.
    corners_at_rest = _pitch(np.array(corners), math.atan(golden**-2) + math.pi / 2)
    # Each face is a part of its own, so that its normals are not blended with its neighbours'.
    parts = []
    for triple in itertools.combinations(corners_at_rest, 3):
        if all(math.dist(a, b) < longest_edge for a, b in itertools.combinations(triple, 2)):
            face = np.array(triple)
            faces_outwards = np.linalg.det(face) > 0
            parts.append((face if faces_outwards else face[::-1], np.array([[0, 1, 2]])))
    return parts


def _teapot() -> list[Part]:
    body = [(0, 0), (0.42, 0), (0.55, 0.08), (0.66, 0.24), (0.7, 0.42), (0.67, 0.62), (0.58, 0.8)]
    rim = [(0.47, 0.92), (0.46, 0.97), (0.41, 0.97)]
    lid = [(0.3, 1.04), (0.08, 1.09), (0.06, 1.15), (0.13, 1.21), (0.11, 1.29), (0, 1.32)]
    spout = _sweep((0.5, 0.33, 0.2), (1.05, 0.35, 0.16), (0.75, 0.9, 0.08), (1.1, 1, 0.07))
    handle = _sweep((-0.55, 0.25, 0.07), (-1.2, 0.4, 0.07), (-1.25, 1.1, 0.07), (-0.45, 0.8, 0.07))
    return [_revolve([*body, *rim, *lid]), spout, handle]


def _monkey_head() -> list[Part]:
    vertices, triangles = monkey_primitive()
    tilted = _pitch(vertices, math.radians(22))  # it looks up at the camera
    centre = (tilted.min(axis=0) + tilted.max(axis=0)) / 2
    return [(tilted - centre, triangles)]


# A small teapot seen end on, or a head from behind, is a nameless lump. So these two stay
# near the rotation that shows the camera their best side.
_BEST_YAW, _YAW_SPREAD = 49, 35  # degrees
_TO_CAMERA = math.radians(_BEST_YAW - _YAW_SPREAD), math.radians(_BEST_YAW + _YAW_SPREAD)

SHAPES: dict[str, Shape] = {
    "cube": CUBE,
    "cylinder": CYLINDER,
    "monkey head": _shape(_monkey_head, _TO_CAMERA),
    "icosahedron": _shape(_icosahedron, symmetry=120),
    "teapot": _shape(_teapot, _TO_CAMERA),
    "sphere": SPHERE,
    "cone": _shape(_cone, symmetry=ROUND),
    "torus": _shape(_torus, symmetry=ROUND),
}
