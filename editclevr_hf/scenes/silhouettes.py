"""Which object each pixel centre sees, worked out from geometry alone, before any rendering."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.mesh import Floats, Integers
from editclevr_hf.scenes.scene import Scene, yaw_matrix
from editclevr_hf.scenes.studio import Camera, Point
from editclevr_hf.scenes.world import Body

Window = tuple[slice, slice]


@dataclass(frozen=True)
class PredictedMasks:
    """A label map, and each object's pixels in it: as seen, and if it stood alone."""

    labels: NDArray[np.uint8]
    visible: Integers
    alone: Integers

    @property
    def visibility(self) -> Floats:
        return np.asarray(self.visible / np.maximum(self.alone, 1))


def silhouettes_of(scene: Scene) -> list[tuple[Window, NDArray[np.bool_]]]:
    """Each object's box in the frame, and the pixels there that it would cover alone."""
    camera = scene.studio.camera
    return [_silhouette(one.body, one.position, one.rotation, camera) for one in scene.objects]


def predict_masks(scene: Scene) -> PredictedMasks:
    camera, silhouettes = scene.studio.camera, silhouettes_of(scene)
    # Footprints are disjoint discs, so the length of the camera's tangent to each one orders
    # the objects from back to front along every ray.
    x, y, _ = camera.position
    tangents = [(o.x - x) ** 2 + (o.y - y) ** 2 - o.body.size**2 for o in scene.objects]
    labels = np.zeros(camera.shape, np.uint8)
    for index in np.argsort(tangents)[::-1]:
        window, covered = silhouettes[index]
        labels[window][covered] = index + 1
    visible = [np.count_nonzero(labels[w] == i + 1) for i, (w, _) in enumerate(silhouettes)]
    alone = [np.count_nonzero(covered) for _, covered in silhouettes]
    return PredictedMasks(labels, np.array(visible), np.array(alone))


@lru_cache(maxsize=64)  # the two frames of a pair share all objects but one
def _silhouette(
    body: Body, position: Point, rotation: float, camera: Camera
) -> tuple[Window, NDArray[np.bool_]]:
    """Fill the outline: the directed edges around the triangles that face the camera."""
    mesh, size, turn = body.shape.mesh, body.size, yaw_matrix(rotation)
    normals, offsets = mesh.planes
    edges, across = mesh.edges
    eye = np.subtract(camera.position, position) @ turn / size
    facing = np.append(normals @ eye > offsets, False)
    outline = edges.compress(facing[:-1].repeat(3) > facing.take(across), axis=0)
    points = mesh.vertices[outline.ravel()] @ turn.T * size + position
    return _fill(camera.project(points).reshape(-1, 2, 2), camera.resolution)


def _fill(outline: Floats, resolution: tuple[int, int]) -> tuple[Window, NDArray[np.bool_]]:
    """The pixel centres that edges [n, 2 ends, xy] wind around, within their box."""
    columns, rows = (_first_pixel(outline[..., axis], 0, resolution[axis]) for axis in (0, 1))
    left, right, top, bottom = columns.min(), columns.max(), rows.min(), rows.max()
    start, end = rows.T
    spans = np.abs(end - start)
    edge = np.repeat(np.arange(len(outline)), spans)
    row = np.minimum(start, end)[edge] + np.arange(len(edge)) - (spans.cumsum() - spans)[edge]
    (x0, y0), (x1, y1) = outline[edge].transpose(1, 2, 0)
    crossing = x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0)
    height, width = bottom - top, right - left + 1
    cell = (row - top) * width + _first_pixel(crossing, left, right) - left
    steps = np.bincount(cell, np.sign(end - start)[edge], height * width).astype(np.int8)
    winding = steps.reshape(height, width).cumsum(axis=1, dtype=np.int8)
    return (slice(top, bottom), slice(left, right)), winding[:, :-1] != 0


def _first_pixel(coordinates: Floats, least: int, most: int) -> Integers:
    """The first pixel whose centre lies at or beyond each coordinate."""
    return np.asarray(np.minimum(np.maximum(np.ceil(coordinates - 0.5), least), most), np.int64)
