"""Mirror a Scene in Blender, keeping meshes, materials and objects alive between frames."""

from functools import cache
from typing import Any

import bpy
import numpy as np

from editclevr_hf.render.cycles.shaders import build_material
from editclevr_hf.scenes.materials import Material
from editclevr_hf.scenes.mesh import Floats, Mesh
from editclevr_hf.scenes.scene import Scene, yaw_matrix
from editclevr_hf.scenes.studio import Aimed, Point, Studio, backdrop_mesh

_SENSOR_MM = 32


class Stage:
    def __init__(self) -> None:
        self._mesh = cache(_build_mesh)
        self._material = cache(build_material)

    def show(self, scene: Scene) -> None:
        for thing in bpy.data.objects:
            thing.hide_render = True
        self._light(scene.studio)
        self._solid("floor", backdrop_mesh(), scene.studio.floor)
        for label, thing in enumerate(scene.objects, start=1):
            solid = self._solid(f"object {label}", thing.body.shape.mesh, thing.body.material)
            solid.pass_index = label
            _place(solid, yaw_matrix(thing.rotation) * thing.body.size, thing.position)

    def paint_all(self, material: Material | None) -> None:
        bpy.context.view_layer.material_override = material and self._material(material)

    def _solid(self, name: str, mesh: Mesh, material: Material) -> Any:
        solid = _shown(name, lambda: self._mesh(mesh))
        solid.data = self._mesh(mesh)
        slot = solid.material_slots[0]
        slot.link = "OBJECT"
        slot.material = self._material(material)
        return solid

    def _light(self, studio: Studio) -> None:
        camera = _aim(_shown("camera", lambda: bpy.data.cameras.new("camera")), studio.camera)
        camera.data.sensor_fit, camera.data.sensor_width = "HORIZONTAL", _SENSOR_MM
        camera.data.lens = _SENSOR_MM * studio.camera.focal_pixels / studio.camera.resolution[0]
        render = bpy.context.scene.render
        render.resolution_x, render.resolution_y = studio.camera.resolution
        bpy.context.scene.camera = camera
        sun = _aim(_shown("sun", lambda: bpy.data.lights.new("sun", "SUN")), studio.sun).data
        sun.energy, sun.angle = studio.sun.strength, studio.sun.angle
        for index, light in enumerate(studio.lights):
            lamp = _aim(_shown(f"lamp {index}", lambda: bpy.data.lights.new("lamp", "AREA")), light)
            lamp.data.size, lamp.data.energy, lamp.data.color = light.side, light.watts, light.color


def _shown(name: str, make_data: Any) -> Any:
    if name not in bpy.data.objects:
        bpy.context.scene.collection.objects.link(bpy.data.objects.new(name, make_data()))
    thing = bpy.data.objects[name]
    thing.hide_render = False
    return thing


def _aim(thing: Any, aimed: Aimed) -> Any:
    _place(thing, aimed.axes.T, aimed.position)
    return thing


def _place(thing: Any, basis: Floats, position: Point) -> None:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = basis, position
    thing.matrix_basis = matrix.T.tolist()  # bpy reads nested lists column by column


def _build_mesh(mesh: Mesh) -> Any:
    made = bpy.data.meshes.new("mesh")
    made.from_pydata(mesh.vertices.tolist(), [], mesh.triangles.tolist(), shade_flat=False)
    made.normals_split_custom_set_from_vertices(mesh.normals.tolist())
    made.materials.append(None)
    return made
