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
_BOUND_MARGIN = 1.01  # a rounded solid bulges a little beyond its mesh
_GLOW_POINT = np.append(15 * BACKDROP_DIRECTION, 3)  # a typical point of the backdrop
_GLOW_COSINE = 0.8  # a guess at how squarely the lights face it
_TEXEL_STRIDE = 16  # enough to estimate a texture's mean colour
_PLAIN_GLOW = np.float32(0.3)  # a plain floor keeps about as much noise as Cycles gives it

_MESHES = ArrayPool(build_hierarchy, np.zeros(0, records.BOX), np.zeros(0, records.TRIANGLE))
_TEXTURES = ArrayPool(
    lambda texture: [texture.texels[None]], np.zeros((0, TEXELS, TEXELS, 5), "f4")
)


class Stage(NamedTuple):
    """A scene as arrays of records. The last three hold all meshes and textures seen so far."""

    camera: Any
    lights: Any
    solids: Any
    materials: Any  # the floor's, then each object's
    glow: Any  # a guess at the backdrop's radiance; only the noise depends on it
    boxes: Any
    triangles: Any
    textures: Any


def pack(scene: Scene) -> Stage:
    """Convert a scene into the tracer's records."""
    if len(scene.objects) > records.MAX_OBJECTS:
        raise InputError(f"the fast engine draws at most {records.MAX_OBJECTS} objects")
    studio = scene.studio
    lights = [*studio.lights, _as_area_light(studio.sun)]
    materials = [studio.floor, *(thing.body.material for thing in scene.objects)]
    # These two add any new mesh or texture to its pool, so they come before the pools are read.
    solid_records = np.array([_solid(thing) for thing in scene.objects], records.SOLID)
    material_records = np.array([_material(material) for material in materials], records.MATERIAL)
    boxes, triangles = _MESHES.arrays
    [textures] = _TEXTURES.arrays
    return Stage(
        camera=np.array([_camera(studio.camera)], records.CAMERA),
        lights=np.array([_light(light) for light in lights], records.LIGHT),
        solids=solid_records,
        materials=material_records,
        glow=_glow(lights, studio.floor),
        boxes=boxes,
        triangles=triangles,
        textures=textures,
    )


def _camera(camera: Camera) -> tuple[Any, ...]:
    right, up, back = camera.axes
    width, height = camera.resolution
    corner = -camera.focal_pixels * back - width / 2 * right + height / 2 * up
    return camera.position, corner, right, -up, -back, width


def _as_area_light(sun: Sun) -> AreaLight:
    """Return a distant square light with the sun's solid angle and irradiance."""
    x, y, z = sun.axes[2] * _SUN_DISTANCE
    side = math.sqrt(math.pi) * sun.angle / 2 * _SUN_DISTANCE
    return AreaLight((x, y, z), side, watts=sun.strength * math.pi * _SUN_DISTANCE**2)


def _light(light: AreaLight) -> tuple[Any, ...]:
    right, up, back = light.axes
    intensity = np.multiply(light.color, light.watts / math.pi)
    return light.position, right * light.side, up * light.side, -back, intensity


def _glow(lights: list[AreaLight], floor: Material) -> Any:
    """Estimate the backdrop's radiance, which `bounce` uses to cancel noise on the floor."""
    lighting = np.zeros(3)
    for light in lights:
        squared_distance = ((light.position - _GLOW_POINT) ** 2).sum()
        lighting += np.multiply(light.color, light.watts) / squared_distance
    if floor.texture:
        color = floor.texture.texels[::_TEXEL_STRIDE, ::_TEXEL_STRIDE, :3].mean(axis=(0, 1))
    else:
        color = np.array(floor.color)
    glow = (_GLOW_COSINE * lighting * color / math.pi**2).astype(np.float32)
    return glow if floor.texture else glow * _PLAIN_GLOW


def _solid(thing: SceneObject) -> tuple[Any, ...]:
    shape, size = thing.body.shape, thing.body.size
    if isinstance(shape, RoundedSolid):
        lengths = [shape.core_half_width, shape.core_radius, shape.core_half_height, shape.bevel]
        first_box = first_triangle = records.NONE
    else:
        lengths = [0.0, 0.0, 0.0, 0.0]
        first_box, first_triangle = _MESHES.starts_of(shape.mesh)
    return (
        thing.position,
        shape.mesh.radius * size * _BOUND_MARGIN,
        math.cos(thing.rotation),
        math.sin(thing.rotation),
        *(size * length for length in lengths),
        size,
        first_box,
        first_triangle,
    )


def _material(material: Material) -> tuple[Any, ...]:
    if material.texture:
        [texture_index] = _TEXTURES.starts_of(material.texture)
        texels_per_unit = TEXELS / material.texture.span
    else:
        texture_index, texels_per_unit = records.NONE, 0
    return (
        material.color,
        material.gloss_color,
        material.gloss,
        material.grazing_gloss,
        material.sharp_share,
        material.sharp_roughness**2,
        material.broad_roughness**2,
        texture_index,
        texels_per_unit,
    )
