"""The shapes that exist only as meshes: cone, torus, icosahedron, teapot and monkey head."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from editclevr_hf.scenes.mesh import Floats, Integers, Mesh, stitch
from editclevr_hf.scenes.monkey import monkey_primitive
from editclevr_hf.scenes.shapes import ANY_YAW, CUBE, CYLINDER, SPHERE, MeshShape, Shape

Part = tuple[Floats, Integers]  # vertices and triangles


def _shape(
    make_parts: Callable[[], Sequence[Part]], yaws: tuple[float, float] = ANY_YAW
) -> MeshShape:
    def make() -> Mesh:
        parts = make_parts()
        starts = np.cumsum([0, *(len(vertices) for vertices, _ in parts)])
        vertices = np.concatenate([vertices for vertices, _ in parts])
        triangles = np.concatenate([part[1] + starts[i] for i, part in enumerate(parts)])
        vertices -= (0, 0, (vertices[:, 2].min() + vertices[:, 2].max()) / 2)
        vertices /= np.hypot(vertices[:, 0], vertices[:, 1]).max()
        return Mesh(vertices, _smooth_normals(vertices, triangles), triangles)

    return MeshShape(make, yaws)


def _smooth_normals(vertices: Floats, triangles: Integers) -> Floats:
    a, b, c = (vertices[corner] for corner in triangles.T)
    sums = np.zeros_like(vertices)
    np.add.at(sums, triangles, np.cross(b - a, c - a)[:, None])
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12))


def _surface(points: Floats) -> Part:
    mesh = stitch(points, points, closed=True)
    return mesh.vertices, mesh.triangles


def _revolve(profile: Sequence[tuple[float, float]], segments: int = 32) -> Part:
    """Turn a list of (radius, height), which runs upwards on the outside, about the vertical."""
    turns = np.linspace(0, math.tau, segments, endpoint=False)
    rings = [
        np.stack([r * np.cos(turns), r * np.sin(turns), z + 0 * turns], -1) for r, z in profile
    ]
    return _surface(np.array(rings))


def _sweep(*controls: tuple[float, float, float]) -> Part:
    """A closed tube along a Bézier curve of (x, height, radius), in the plane y = 0."""
    along, order = np.linspace(0, 1, 12)[:, None], len(controls) - 1
    weights = [
        math.comb(order, i) * along**i * (1 - along) ** (order - i) for i in range(order + 1)
    ]
    x, z, radius = (np.hstack(weights) @ np.array(controls)).T[:, :, None]
    heading = np.arctan2(np.gradient(z, axis=0), np.gradient(x, axis=0))
    turns = np.linspace(0, math.tau, 10, endpoint=False)
    across, side = radius * np.cos(turns), radius * np.sin(turns)
    rings = np.stack([x + across * np.sin(heading), side, z - across * np.cos(heading)], axis=-1)
    caps = np.broadcast_to(rings.mean(axis=1, keepdims=True), rings.shape)
    return _surface(np.concatenate([caps[:1], rings, caps[-1:]]))


def _pitch(vertices: Floats, angle: float) -> Floats:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(vertices @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]))


def _cone() -> list[Part]:
    flank = [(0.99 - 0.95 * part, 0.05 + 1.85 * part) for part in (0, 0.05, 0.35, 0.7, 1)]
    return [_revolve([(0, 0), (0.97, 0), (1, 0.02), *flank, (0, 1.93)])]


def _torus() -> list[Part]:
    turns = np.linspace(-math.pi, math.pi, 15)
    return [_revolve([(0.72 + 0.28 * math.cos(t), 0.28 * math.sin(t)) for t in turns])]


def _icosahedron() -> list[Part]:
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b * golden], i) for a in (-1, 1) for b in (-1, 1) for i in range(3)]
    # This turn lays a face on the floor.
    corners_at_rest = _pitch(np.array(corners), math.atan(golden**-2) + math.pi / 2)
    faces = [
        np.array(face)
        for face in itertools.combinations(corners_at_rest, 3)
        if all(math.dist(a, b) < 2.1 for a, b in itertools.combinations(face, 2))
    ]
    # Each face is a part of its own, so that its normals are not blended with its neighbours'.
    return [(f if np.linalg.det(f) > 0 else f[::-1], np.array([[0, 1, 2]])) for f in faces]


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
    return [(tilted - (tilted.min(axis=0) + tilted.max(axis=0)) / 2, triangles)]


# A small teapot seen end on, or a head from behind, is a nameless lump. So these two stay
# within 35 degrees of showing the camera their best side.
_TO_CAMERA = math.radians(49 - 35), math.radians(49 + 35)

SHAPES: dict[str, Shape] = {
    "cube": CUBE,
    "cylinder": CYLINDER,
    "monkey head": _shape(_monkey_head, _TO_CAMERA),
    "icosahedron": _shape(_icosahedron),
    "teapot": _shape(_teapot, _TO_CAMERA),
    "sphere": SPHERE,
    "cone": _shape(_cone),
    "torus": _shape(_torus),
}
