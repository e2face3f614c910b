"""Mirror a Scene in Blender, keeping meshes, materials and objects alive between frames."""

from collections.abc import Callable
from functools import cache
from typing import Any

import bpy
import numpy as np

from editclevr_hf.render.cycles.shaders import build_material
from editclevr_hf.scenes.materials import Material
from editclevr_hf.scenes.mesh import Floats, Mesh
from editclevr_hf.scenes.scene import Scene, yaw_matrix
from editclevr_hf.scenes.studio import Aimed, Camera, Point, Studio, backdrop_mesh

_SENSOR_MM = 32
_MAX_MATERIALS = 200  # that are kept; where hues are graded, every object has a new one


class Stage:
    """Blender's scene, which is rearranged for each frame."""

    def __init__(self) -> None:
        self._mesh = cache(_build_mesh)
        self._materials: dict[Material, Any] = {}

    def show(self, scene: Scene) -> None:
        """Set up `scene`, and hide whatever earlier frames left behind."""
        for blender_object in bpy.data.objects:
            blender_object.hide_render = True
        if len(self._materials) > _MAX_MATERIALS:
            self._forget_plain_materials()
        _set_camera(scene.studio.camera)
        _set_lights(scene.studio)
        self._solid("floor", backdrop_mesh(), scene.studio.floor)
        for label, thing in enumerate(scene.objects, start=1):
            solid = self._solid(f"object {label}", thing.body.shape.mesh, thing.body.material)
            solid.pass_index = label
            _place(solid, yaw_matrix(thing.rotation) * thing.body.size, thing.position)

    def override_materials(self, material: Material | None) -> None:
        """Draw every surface in one material. None gives each its own again."""
        override = None if material is None else self._material(material)
        bpy.context.view_layer.material_override = override

    def _material(self, material: Material) -> Any:
        if material not in self._materials:
            self._materials[material] = build_material(material)
        return self._materials[material]

    def _forget_plain_materials(self) -> None:
        for material in list(self._materials):
            if material.texture is None:
                bpy.data.materials.remove(self._materials.pop(material))

    def _solid(self, name: str, mesh: Mesh, material: Material) -> Any:
        solid = _visible_object(name, lambda: self._mesh(mesh))
        solid.data = self._mesh(mesh)
        slot = solid.material_slots[0]
        slot.link = "OBJECT"  # objects share meshes, but not materials
        slot.material = self._material(material)
        return solid


def _set_camera(camera: Camera) -> None:
    blender_camera = _visible_object("camera", lambda: bpy.data.cameras.new("camera"))
    _aim(blender_camera, camera)
    width, height = camera.resolution
    blender_camera.data.sensor_fit = "HORIZONTAL"
    blender_camera.data.sensor_width = _SENSOR_MM
    blender_camera.data.lens = _SENSOR_MM * camera.focal_pixels / width
    bpy.context.scene.render.resolution_x = width
    bpy.context.scene.render.resolution_y = height
    bpy.context.scene.camera = blender_camera


def _set_lights(studio: Studio) -> None:
    sun = _visible_object("sun", lambda: bpy.data.lights.new("sun", "SUN"))
    _aim(sun, studio.sun)
    sun.data.energy = studio.sun.strength
    sun.data.angle = studio.sun.angle
    for index, light in enumerate(studio.lights):
        lamp = _visible_object(f"lamp {index}", lambda: bpy.data.lights.new("lamp", "AREA"))
        _aim(lamp, light)
        lamp.data.size = light.side
        lamp.data.energy = light.watts
        lamp.data.color = light.color


def _visible_object(name: str, make_data: Callable[[], Any]) -> Any:
    """Return the Blender object of this name, unhidden. A missing one is created."""
    if name not in bpy.data.objects:
        bpy.context.scene.collection.objects.link(bpy.data.objects.new(name, make_data()))
    blender_object = bpy.data.objects[name]
    blender_object.hide_render = False
    return blender_object


def _aim(blender_object: Any, aimed: Aimed) -> None:
    _place(blender_object, aimed.axes.T, aimed.position)


def _place(blender_object: Any, basis: Floats, position: Point) -> None:
    matrix = np.eye(4)
    matrix[:3, :3] = basis
    matrix[:3, 3] = position
    blender_object.matrix_basis = matrix.T.tolist()  # bpy reads nested lists column by column


def _build_mesh(mesh: Mesh) -> Any:
    blender_mesh = bpy.data.meshes.new("mesh")
    blender_mesh.from_pydata(mesh.vertices.tolist(), [], mesh.triangles.tolist(), shade_flat=False)
    blender_mesh.normals_split_custom_set_from_vertices(mesh.normals.tolist())
    blender_mesh.materials.append(None)  # an empty slot, for each object to fill
    return blender_mesh
