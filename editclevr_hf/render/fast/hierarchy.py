"""Sort a mesh's triangles into a hierarchy of boxes, laid out for a walk that needs no stack."""

from typing import Any

import numpy as np

from editclevr_hf.render.fast import records
from editclevr_hf.scenes.mesh import Floats, Integers, Mesh

_LEAF_SIZE = 4  # the most triangles in a box that is not split
_BOX_MARGIN = 1e-5  # covers rounding to float32
_MIN_DOUBLE_AREA = 1e-9  # smaller triangles are degenerate, and left out


def build_hierarchy(mesh: Mesh) -> tuple[Any, Any]:
    """Return the boxes in depth-first order, and the triangles in the order of the leaves."""
    corners = mesh.vertices[mesh.triangles]
    low, high = corners.min(axis=1), corners.max(axis=1)
    order: list[int] = []

    def boxes_around(members: Integers) -> list[tuple[Any, ...]]:
        """Return the box of these triangles, followed by all the boxes within it."""
        first = len(order)
        inner_boxes = []
        if len(members) <= _LEAF_SIZE:
            order.extend(members)
            count = len(members)
        else:
            count = 0
            for half in _split(members, low, high):
                inner_boxes += boxes_around(half)
        box_low = low[members].min(axis=0) - _BOX_MARGIN
        box_high = high[members].max(axis=0) + _BOX_MARGIN
        span = 1 + len(inner_boxes)
        return [(box_low, box_high, span, first, count), *inner_boxes]

    normals, _ = mesh.planes
    boxes = boxes_around(np.flatnonzero(np.linalg.norm(normals, axis=1) > _MIN_DOUBLE_AREA))
    return np.array(boxes, records.BOX), _triangle_records(mesh, np.array(order))


def _split(members: Integers, low: Floats, high: Floats) -> list[Integers]:
    """Split triangles in two by the surface area heuristic.

    Of all cuts along the three axes, it takes the one with the least box area times triangle
    count, summed over both sides.
    """

    def prefix_costs(ordered: Integers) -> Floats:
        """Return the cost of the first 1, 2, ... n - 1 triangles."""
        size = np.maximum.accumulate(high[ordered]) - np.minimum.accumulate(low[ordered])
        area = (size * np.roll(size, 1, axis=1)).sum(axis=1)
        return np.asarray(area * np.arange(1, len(ordered) + 1))[:-1]

    def cut_costs(ordered: Integers) -> Floats:
        suffix_costs = np.flip(prefix_costs(np.flip(ordered)))
        return np.asarray(prefix_costs(ordered) + suffix_costs)

    doubled_centres = (low + high)[members]
    order_by_axis = members[doubled_centres.argsort(axis=0, kind="stable").T]
    costs = np.array([cut_costs(ordered) for ordered in order_by_axis])
    axis, cut = np.unravel_index(costs.argmin(), costs.shape)
    return np.split(order_by_axis[axis], [cut + 1])


def _triangle_records(mesh: Mesh, order: Integers) -> Any:
    a, b, c = (mesh.vertices[corner] for corner in mesh.triangles[order].T)
    to_local = np.linalg.inv(np.stack([b - a, c - a, np.cross(b - a, c - a)], axis=-1))
    triangles = np.zeros(len(order), records.TRIANGLE)
    triangles["axes"] = to_local
    triangles["offsets"] = -(to_local @ a[..., None])[..., 0]
    triangles["normals"] = mesh.normals[mesh.triangles[order]]
    return triangles
