"""Pack a Scene into the records that the tracer reads."""

import math
from typing import Any, NamedTuple

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.render.fast import records
from editclevr_hf.render.fast.array_pool import ArrayPool
from editclevr_hf.render.fast.hierarchy import build_hierarchy
from editclevr_hf.scenes.materials import TEXELS, Material
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.shapes import RoundedSolid
from editclevr_hf.scenes.studio import BACKDROP_DIRECTION, AreaLight, Camera, Sun

_SUN_DISTANCE = 1000.0
_PLAIN_GLOW = np.float32(0.3)  # a plain floor keeps about as much noise as Cycles gives it

_MESHES = ArrayPool(build_hierarchy, np.zeros(0, records.BOX), np.zeros(0, records.TRIANGLE))
_TEXTURES = ArrayPool(
    lambda texture: [texture.texels[None]], np.zeros((0, TEXELS, TEXELS, 5), "f4")
)


class Stage(NamedTuple):
    camera: Any
    lights: Any
    solids: Any
    materials: Any  # the floor's, then each object's
    glow: Any  # a guess at the backdrop's radiance; only the noise depends on it
    boxes: Any
    triangles: Any
    textures: Any


def pack(scene: Scene) -> Stage:
    if len(scene.objects) > records.MAX_OBJECTS:
        raise InputError(f"the fast engine draws at most {records.MAX_OBJECTS} objects")
    studio = scene.studio
    lights = [*studio.lights, _as_area_light(studio.sun)]
    materials = [studio.floor, *(thing.body.material for thing in scene.objects)]
    return Stage(
        np.array([_camera(studio.camera)], records.CAMERA),
        np.array([_light(light) for light in lights], records.LIGHT),
        np.array([_solid(thing) for thing in scene.objects], records.SOLID),
        np.array([_material(material) for material in materials], records.MATERIAL),
        _glow(lights, studio.floor) * (1 if studio.floor.texture else _PLAIN_GLOW),
        *_MESHES.arrays,
        *_TEXTURES.arrays,
    )


def _camera(camera: Camera) -> tuple[Any, ...]:
    (right, up, back), (width, height) = camera.axes, camera.resolution
    corner = -camera.focal_pixels * back - width / 2 * right + height / 2 * up
    return camera.position, corner, right, -up, -back, width


def _as_area_light(sun: Sun) -> AreaLight:
    """A distant square with the sun's solid angle and irradiance."""
    x, y, z = sun.axes[2] * _SUN_DISTANCE
    side = math.sqrt(math.pi) * sun.angle / 2 * _SUN_DISTANCE
    return AreaLight((x, y, z), side, watts=sun.strength * math.pi * _SUN_DISTANCE**2)


def _light(light: AreaLight) -> tuple[Any, ...]:
    right, up, back = light.axes
    intensity = np.multiply(light.color, light.watts / math.pi)
    return light.position, right * light.side, up * light.side, -back, intensity


def _glow(lights: list[AreaLight], floor: Material) -> Any:
    spot = np.append(15 * BACKDROP_DIRECTION, 3)
    lit = sum(np.multiply(a.color, a.watts) / ((a.position - spot) ** 2).sum() for a in lights)
    color = floor.texture.texels[::16, ::16, :3].mean(axis=(0, 1)) if floor.texture else floor.color
    return (0.8 * lit * np.array(color) / math.pi**2).astype(np.float32)


def _solid(thing: SceneObject) -> tuple[Any, ...]:
    shape, size = thing.body.shape, thing.body.size
    core, mesh = [0.0] * 4, [records.NONE] * 2
    if isinstance(shape, RoundedSolid):
        core = [shape.core_half_width, shape.core_radius, shape.core_half_height, shape.bevel]
    else:
        mesh = _MESHES.starts_of(shape.mesh)
    return (
        thing.position,
        shape.mesh.radius * size * 1.01,
        math.cos(thing.rotation),
        math.sin(thing.rotation),
        *(size * length for length in core),
        size,
        *mesh,
    )


def _material(material: Material) -> tuple[Any, ...]:
    texture = material.texture
    return (
        material.color,
        material.gloss_color,
        material.gloss,
        material.grazing_gloss,
        material.sharp_share,
        material.sharp_roughness**2,
        material.broad_roughness**2,
        *((*_TEXTURES.starts_of(texture), TEXELS / texture.span) if texture else (records.NONE, 0)),
    )
