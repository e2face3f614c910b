"""Render with Cycles. The label map is a pass of the same render, read at pixel centres."""

import tempfile
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import OpenEXR

from editclevr_hf.render.cycles.stage import Stage
from editclevr_hf.render.devices import DeviceChoice
from editclevr_hf.render.frame import (
    FILTER_WIDTH,
    GLOSSY_BLUR,
    MAX_BOUNCES,
    MAX_INDIRECT,
    Frame,
    Renderer,
    develop,
)
from editclevr_hf.render.passes import encode_passes, require_known
from editclevr_hf.scenes.materials import WHITE, Material
from editclevr_hf.scenes.scene import Scene

_GPU_BACKENDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")


class CyclesRenderer(Renderer):
    """Takes over the process's one Blender scene; instances share it."""

    def __init__(self, samples: int, choice: DeviceChoice) -> None:
        self._samples, self._stage = samples, _start_blender()
        self._backend, gpus = ("NONE", []) if choice.kind == "cpu" else _find_gpus()
        self._gpu = None if (index := choice.among(len(gpus))) is None else gpus[index]
        device = f"{self._gpu[1]} ({self._backend})" if self._gpu else "the CPU"
        self.description = f"Cycles {bpy.app.version_string} on {device}"

    def render(self, scene: Scene, seed: int, passes: Collection[str] = ()) -> Frame:
        require_known(passes)
        self._stage.show(scene)
        cycles = bpy.context.scene.cycles
        cycles.device, cycles.seed = "GPU" if self._gpu else "CPU", seed
        if self._gpu:
            _preferences().compute_device_type = self._backend
            for device in _preferences().devices:
                device.use = device.id == self._gpu[0]
        channels = self._channels(self._samples, FILTER_WIDTH, None)
        radiance = np.stack([channels[f"Combined.{name}"] for name in "RGB"], axis=-1)
        labels, depth, normals = channels["Object Index.X"].astype(np.uint8), None, None
        if {"depth", "normals"} & set(passes):
            # Cycles blends normals across edges and tilts them by relief, unless it has neither.
            channels = self._channels(1, 0.01, Material(WHITE))
            depth = channels["Depth.Z"]
            normals = np.stack([channels[f"Normal.{name}"] for name in "XYZ"], axis=-1)
        found = encode_passes(passes, scene, labels, depth, normals)
        return Frame(develop(radiance, scene.studio.filmic), labels, found)

    def _channels(self, samples: int, width: float, plain: Material | None) -> dict[str, Any]:
        cycles, layer = bpy.context.scene.cycles, bpy.context.view_layer
        cycles.samples, cycles.filter_width = samples, width
        layer.use_pass_z = layer.use_pass_normal = plain is not None
        self._stage.paint_all(plain)
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "frame.exr"))
            bpy.ops.render.render()
            bpy.data.images["Render Result"].save_render(path, quality=0)
            with OpenEXR.File(path, separate_channels=True) as file:
                return {
                    name.removeprefix("ViewLayer."): channel.pixels
                    for part in file.parts
                    for name, channel in part.channels.items()
                }


@cache
def _start_blender() -> Stage:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.resolution_percentage = 100
    render.image_settings.media_type = "MULTI_LAYER_IMAGE"
    render.image_settings.color_depth, render.image_settings.exr_codec = "32", "NONE"
    scene.view_layers[0].use_pass_object_index = True
    # The light tree is newer than the benchmark, and would give shadows a different grain.
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False
    cycles.max_bounces = MAX_BOUNCES
    cycles.blur_glossy, cycles.sample_clamp_indirect = GLOSSY_BLUR, MAX_INDIRECT
    return Stage()


def _preferences() -> Any:
    return bpy.context.preferences.addons["cycles"].preferences


def _find_gpus() -> tuple[str, list[tuple[str, str]]]:
    """The best backend that has any, and their ids and names."""
    compiled = {kind for kind, *_ in _preferences().get_device_types(bpy.context)}
    for backend in (backend for backend in _GPU_BACKENDS if backend in compiled):
        devices = _preferences().get_devices_for_type(backend)
        if gpus := [(device.id, device.name) for device in devices if device.type == backend]:
            return backend, gpus
    return "NONE", []
