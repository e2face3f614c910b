"""Render with Cycles. The label map is a pass of the same render, read at pixel centres."""

import tempfile
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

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

_GPU_BACKENDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")  # the best first
_POINT_FILTER_WIDTH = 0.01  # the narrowest that Cycles allows: a pixel sees its centre alone


class _Gpu(NamedTuple):
    id: str
    name: str


class CyclesRenderer(Renderer):
    """Renders with Blender. A process has one Blender scene, which all instances share."""

    def __init__(self, samples: int, choice: DeviceChoice) -> None:
        self._samples = samples
        self._stage = _start_blender()
        self._backend, gpus = ("NONE", []) if choice.kind == "cpu" else _find_gpus()
        index = choice.gpu_index(len(gpus))
        self._gpu = None if index is None else gpus[index]
        device = f"{self._gpu.name} ({self._backend})" if self._gpu else "the CPU"
        self.description = f"Cycles {bpy.app.version_string} on {device}"

    def render(self, scene: Scene, seed: int, passes: Collection[str] = ()) -> Frame:
        """Render one frame."""
        require_known(passes)
        self._stage.show(scene)
        self._select_device()
        bpy.context.scene.cycles.seed = seed
        channels = self._render_channels(self._samples, FILTER_WIDTH, override=None)
        radiance = np.stack([channels[f"Combined.{name}"] for name in "RGB"], axis=-1)
        labels = channels["Object Index.X"].astype(np.uint8)
        depth = normals = None
        if "depth" in passes or "normals" in passes:
            # Cycles blends normals across edges and tilts them by relief. So they come from a
            # second render, with one sample at each pixel's centre and a plain material.
            channels = self._render_channels(1, _POINT_FILTER_WIDTH, override=Material(WHITE))
            depth = channels["Depth.Z"]
            normals = np.stack([channels[f"Normal.{name}"] for name in "XYZ"], axis=-1)
        image = develop(radiance, scene.studio.filmic)
        return Frame(image, labels, encode_passes(passes, scene, labels, depth, normals))

    def _select_device(self) -> None:
        bpy.context.scene.cycles.device = "GPU" if self._gpu else "CPU"
        if self._gpu:
            _preferences().compute_device_type = self._backend
            for device in _preferences().devices:
                device.use = device.id == self._gpu.id

    def _render_channels(
        self, samples: int, filter_width: float, override: Material | None
    ) -> dict[str, Any]:
        """Render, and return each channel by name. An `override` adds depth and normals."""
        cycles, layer = bpy.context.scene.cycles, bpy.context.view_layer
        cycles.samples = samples
        cycles.filter_width = filter_width
        layer.use_pass_z = layer.use_pass_normal = override is not None
        self._stage.override_materials(override)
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
    render.image_settings.color_depth = "32"
    render.image_settings.exr_codec = "NONE"
    scene.view_layers[0].use_pass_object_index = True
    cycles.use_denoising = False
    cycles.use_adaptive_sampling = False
    # The light tree is newer than the benchmark, and would give shadows a different grain.
    cycles.use_light_tree = False
    cycles.max_bounces = MAX_BOUNCES
    cycles.blur_glossy = GLOSSY_BLUR
    cycles.sample_clamp_indirect = MAX_INDIRECT
    return Stage()


def _preferences() -> Any:
    return bpy.context.preferences.addons["cycles"].preferences


def _find_gpus() -> tuple[str, list[_Gpu]]:
    """Return the best backend that has any GPUs, and those GPUs."""
    supported = {backend for backend, *_ in _preferences().get_device_types(bpy.context)}
    for backend in _GPU_BACKENDS:
        if backend not in supported:
            continue
        devices = _preferences().get_devices_for_type(backend)
        gpus = [_Gpu(device.id, device.name) for device in devices if device.type == backend]
        if gpus:
            return backend, gpus
    return "NONE", []
