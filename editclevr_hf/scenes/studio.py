"""What surrounds the objects: camera, lights, and a floor that curves up into a backdrop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import ClassVar

import numpy as np

from editclevr_hf.scenes.materials import WHITE, Color, Material
from editclevr_hf.scenes.mesh import Floats, Mesh, stitch

Point = tuple[float, float, float]

BACKDROP_DIRECTION = np.array([-0.903, 0.429]) / np.hypot(-0.903, 0.429)
BACKDROP_HALF_WIDTH = 150.0
# Distance along BACKDROP_DIRECTION, and the floor's height there.
BACKDROP_PROFILE = np.array(
    [(-40, 0), (5, 0), (7, 0.1), (11.4, 0.5), (13, 1), (14.5, 2), (15.6, 4), (16.6, 8), (18, 23)]
)


@dataclass(frozen=True)
class Aimed:
    """Something that faces the origin and stands upright."""

    position: Point

    @cached_property
    def axes(self) -> Floats:
        """Return its directions as rows: right, up, and backwards."""
        back = np.array(self.position) / np.linalg.norm(self.position)
        right = np.array([-back[1], back[0], 0.0]) / np.hypot(back[0], back[1])
        return np.stack([right, np.cross(back, right), back])


@dataclass(frozen=True)
class Camera(Aimed):
    """A pinhole camera. At any resolution, its frame shows at least what CLEVR's shows."""

    resolution: tuple[int, int] = (320, 240)  # width, height
    view: ClassVar = resolution  # CLEVR's, at which the zoom is 1
    lens: ClassVar = 35 / 32  # the focal length over the sensor's width

    @property
    def shape(self) -> tuple[int, int]:
        """Return (height, width), the shape of its frames as arrays."""
        width, height = self.resolution
        return height, width

    @cached_property
    def zoom(self) -> float:
        """Return how many times larger things appear than at CLEVR's resolution."""
        width, height = self.resolution
        view_width, view_height = self.view
        return min(width / view_width, height / view_height)

    @property
    def focal_pixels(self) -> float:
        """Return the focal length in pixels."""
        return float(self.zoom * self.view[0] * self.lens)

    def unzoomed(self) -> "Camera":
        """Return the camera with the same aspect ratio and a zoom of 1."""
        if self.zoom == 1:
            return self
        width, height = self.resolution
        return replace(self, resolution=(round(width / self.zoom), round(height / self.zoom)))

    @cached_property
    def ground_axes(self) -> Floats:
        """Return two directions on the floor as rows: right, and front (towards the camera)."""
        x, y, _ = self.axes[0]
        return np.array([[x, y], [y, -x]])

    @property
    def azimuth(self) -> float:
        """Return its angle about the vertical, in degrees counterclockwise from the x axis."""
        return math.degrees(math.atan2(self.position[1], self.position[0]))

    def orbited(self, degrees: float) -> "Camera":
        """Return the camera moved counterclockwise about the vertical through the origin."""
        x, y, z = self.position
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        # Rounded, since the last bit of a cosine differs between machines.
        return replace(self, position=(round(x * cos - y * sin, 6), round(x * sin + y * cos, 6), z))

    def project(self, points: Floats) -> Floats:
        """Return the points' pixel coordinates (x, y). The top left centre is (0.5, 0.5)."""
        seen = (points - self.position) @ self.axes.T
        pixels: Floats = seen[:, :2] / seen[:, 2:] * (-self.focal_pixels, self.focal_pixels)
        return np.asarray(pixels + np.divide(self.resolution, 2))


@dataclass(frozen=True)
class AreaLight(Aimed):
    """A square lamp."""

    side: float
    watts: float
    color: Color = WHITE


@dataclass(frozen=True)
class Sun(Aimed):
    """A distant light, whose disc is `angle` radians wide. Its position gives its direction."""

    strength: float
    angle: float


@dataclass(frozen=True)
class Studio:
    """Everything in a scene but its objects."""

    camera: Camera
    lights: tuple[AreaLight, ...]
    sun: Sun
    floor: Material
    filmic: bool = False  # whether bright light is compressed, as on film, instead of clipped
    # Whether a pixel's noise must follow from the seed and its place alone, whatever else is drawn.
    shared_noise: bool = False

    def moved(self, camera: Point, lights: Sequence[Point] = ()) -> "Studio":
        """Return the studio with its camera, and its lights if given, at these positions."""
        positions = lights or [light.position for light in self.lights]
        moved_lights = tuple(
            replace(light, position=position)
            for light, position in zip(self.lights, positions, strict=True)
        )
        return replace(self, camera=replace(self.camera, position=camera), lights=moved_lights)

    def jittered(self, rng: np.random.RandomState, camera: float, lights: float) -> "Studio":
        """Move the camera and each light at random, by at most these lengths along each axis."""

        def shifted(thing: Aimed, limit: float) -> Point:
            x, y, z = (thing.position + rng.uniform(-limit, limit, 3)).tolist()
            return x, y, z

        camera_position = shifted(self.camera, camera)
        light_positions = [shifted(light, lights) for light in self.lights]
        return self.moved(camera_position, light_positions)


CLEVR_STUDIO = Studio(
    camera=Camera((7.481, -6.508, 5.344)),
    lights=(
        AreaLight((6.447, -2.905, 4.258), side=0.5, watts=78.5, color=(1.0, 0.932, 0.817)),
        AreaLight((-4.671, -4.014, 3.011), side=0.5, watts=23.6, color=(0.762, 0.818, 1.0)),
        AreaLight((-1.169, 2.646, 5.816), side=1.0, watts=39.3),
    ),
    sun=Sun((11.661, -6.628, 25.823), strength=0.45, angle=0.2),
    floor=Material((0.8, 0.8, 0.8)),
)


def backdrop_normals() -> Floats:
    """Return the shading normal (along, up) at each point of the profile."""
    along, height = BACKDROP_PROFILE.T
    slopes = np.arctan2(np.diff(height), np.diff(along))
    # Both ends of the flat floor stay upright. Later points take the mean of their two segments.
    mean_slopes = (slopes[1:-1] + slopes[2:]) / 2
    tilt = np.concatenate([[0.0, 0.0], mean_slopes, [slopes[-1]]])
    return np.stack([-np.sin(tilt), np.cos(tilt)], axis=-1)


@cache
def backdrop_mesh() -> Mesh:
    """Return the floor and the backdrop as one mesh: the profile, extruded sideways."""
    x, y = BACKDROP_DIRECTION
    to_world = np.array([[x, y, 0.0], [0.0, 0.0, 1.0]])
    sides = BACKDROP_HALF_WIDTH * np.array([[-y, x, 0.0], [y, -x, 0.0]])
    points = (BACKDROP_PROFILE @ to_world)[:, None] + sides
    normals = np.broadcast_to((backdrop_normals() @ to_world)[:, None], points.shape)
    return stitch(points, normals, closed=False)
