"""Sort a mesh's triangles into a hierarchy of boxes, laid out for a walk that needs no stack."""

from typing import Any

import numpy as np

from editclevr_hf.render.fast import records
from editclevr_hf.scenes.mesh import Floats, Integers, Mesh

_LEAF_SIZE = 4


def build_hierarchy(mesh: Mesh) -> tuple[Any, Any]:
    """Boxes in depth-first order, and the triangles in the order of the leaves."""
    corners = mesh.vertices[mesh.triangles]
    low, high = corners.min(axis=1), corners.max(axis=1)
    boxes: list[list[Any]] = []
    order: list[int] = []

    def add(members: Integers) -> None:
        leaf = len(members) <= _LEAF_SIZE
        bounds = low[members].min(axis=0) - 1e-5, high[members].max(axis=0) + 1e-5
        box, place = [*bounds, 0, len(order), leaf * len(members)], len(boxes)
        boxes.append(box)
        if leaf:
            order.extend(members)
        for half in () if leaf else _split(members, low, high):
            add(half)
        box[2] = len(boxes) - place

    add(np.flatnonzero(np.linalg.norm(mesh.planes[0], axis=1) > 1e-9))
    return np.array([tuple(box) for box in boxes], records.BOX), _triangles(mesh, np.array(order))


def _split(members: Integers, low: Floats, high: Floats) -> list[Integers]:
    """The cut along an axis with the least surface area times count, summed over both sides."""

    def costs(ordered: Integers) -> Floats:
        size = np.maximum.accumulate(high[ordered]) - np.minimum.accumulate(low[ordered])
        area = (size * np.roll(size, 1, axis=1)).sum(axis=1)
        return np.asarray(area * np.arange(1, len(ordered) + 1))[:-1]

    orders = members[(low + high)[members].argsort(axis=0, kind="stable").T]
    table = np.array([costs(ordered) + costs(ordered[::-1])[::-1] for ordered in orders])
    axis, cut = np.unravel_index(table.argmin(), table.shape)
    return np.split(orders[axis], [cut + 1])


def _triangles(mesh: Mesh, order: Integers) -> Any:
    a, b, c = (mesh.vertices[corner] for corner in mesh.triangles[order].T)
    to_local = np.linalg.inv(np.stack([b - a, c - a, np.cross(b - a, c - a)], axis=-1))
    triangles = np.zeros(len(order), records.TRIANGLE)
    triangles["axes"], triangles["offsets"] = to_local, -(to_local @ a[..., None])[..., 0]
    triangles["normals"] = mesh.normals[mesh.triangles[order]]
    return triangles
