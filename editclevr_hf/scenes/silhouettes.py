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
    """A label map, and how many pixels each object covers: as seen, and if it stood alone."""

    labels: NDArray[np.uint8]
    visible: Integers
    alone: Integers

    @property
    def visibility(self) -> Floats:
        """Return the share of each object's silhouette that no other object hides."""
        return np.asarray(self.visible / np.maximum(self.alone, 1))


def silhouettes_of(scene: Scene) -> list[tuple[Window, NDArray[np.bool_]]]:
    """Return each object's box in the frame, and the pixels there that it would cover alone."""
    camera = scene.studio.camera
    return [
        silhouette(thing.body, thing.position, thing.rotation, camera) for thing in scene.objects
    ]


def predict_masks(scene: Scene) -> PredictedMasks:
    """Paint the silhouettes into a label map, from back to front."""
    camera = scene.studio.camera
    silhouettes = silhouettes_of(scene)
    squared_tangents = [
        squared_tangent(camera, thing.x, thing.y, thing.body.size) for thing in scene.objects
    ]
    labels = np.zeros(camera.shape, np.uint8)
    for index in reversed(np.argsort(squared_tangents)):
        window, covered = silhouettes[index]
        labels[window][covered] = index + 1
    visible, alone = [], []
    for label, (window, covered) in enumerate(silhouettes, start=1):
        visible.append(np.count_nonzero(labels[window] == label))
        alone.append(np.count_nonzero(covered))
    return PredictedMasks(labels, np.array(visible), np.array(alone))


def squared_tangent(camera: Camera, x: float, y: float, radius: float) -> float:
    """Return the squared length, on the floor, of the camera's tangent to a footprint.

    Footprints are disjoint discs, so it orders the objects from front to back along every ray.
    """
    camera_x, camera_y, _ = camera.position
    return (x - camera_x) ** 2 + (y - camera_y) ** 2 - radius**2


@lru_cache(maxsize=64)  # the two frames of a pair share most of their objects
def silhouette(
    body: Body, position: Point, rotation: float, camera: Camera
) -> tuple[Window, NDArray[np.bool_]]:
    """Fill the outline: the directed edges around the triangles that face the camera."""
    mesh, turn = body.shape.mesh, yaw_matrix(rotation)
    normals, offsets = mesh.planes
    edges, triangle_across = mesh.edges
    eye = np.subtract(camera.position, position) @ turn / body.size  # in the mesh's frame
    faces_camera = normals @ eye > offsets
    owner_faces_camera = faces_camera.repeat(3)
    # An edge with no neighbour has the index -1, which takes the appended False.
    neighbour_faces_camera = np.append(faces_camera, False).take(triangle_across)
    outline = edges.compress(owner_faces_camera & ~neighbour_faces_camera, axis=0)
    points = mesh.vertices[outline.ravel()] @ turn.T * body.size + position
    return _fill(camera.project(points).reshape(-1, 2, 2), camera.resolution)


def _fill(outline: Floats, resolution: tuple[int, int]) -> tuple[Window, NDArray[np.bool_]]:
    """Return the box of the edges [n, 2 ends, xy], and the pixel centres that they wind around.

    This is a scanline fill by the non-zero winding rule, for all rows at once.
    """
    frame_width, frame_height = resolution
    columns = _first_pixel(outline[..., 0], 0, frame_width)
    rows = _first_pixel(outline[..., 1], 0, frame_height)
    left, right, top, bottom = columns.min(), columns.max(), rows.min(), rows.max()

    # List every crossing of an edge with a row of pixel centres: its `edge`, `row` and `x`.
    start_row, end_row = rows.T
    rows_crossed = np.abs(end_row - start_row)
    edge = np.repeat(np.arange(len(outline)), rows_crossed)
    first_crossing = rows_crossed.cumsum() - rows_crossed  # of each edge, in that list
    row = np.minimum(start_row, end_row)[edge] + np.arange(len(edge)) - first_crossing[edge]
    (x0, y0), (x1, y1) = outline[edge].transpose(1, 2, 0)
    x = x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0)

    # Each crossing changes the winding number by 1, from its pixel to the end of the row.
    height = bottom - top
    width = right - left + 1  # a spare column takes the crossings beyond the last pixel
    pixel = (row - top) * width + _first_pixel(x, left, right) - left
    direction = np.sign(end_row - start_row)[edge]
    steps = np.bincount(pixel, weights=direction, minlength=height * width).astype(np.int8)
    winding = steps.reshape(height, width).cumsum(axis=1, dtype=np.int8)
    return (slice(top, bottom), slice(left, right)), winding[:, :-1] != 0


def _first_pixel(coordinates: Floats, least: int, most: int) -> Integers:
    """Return the first pixel whose centre lies at or beyond each coordinate, within limits."""
    return np.asarray(np.minimum(np.maximum(np.ceil(coordinates - 0.5), least), most), np.int64)
