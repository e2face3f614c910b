"""The Renderer protocol, and the camera settings that every engine shares."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.edits import Pair
from editclevr_hf.scenes.scene import Scene

FILTER_WIDTH = 1.5  # of the pixel filter, in pixels
MAX_BOUNCES = 4
# Glossy surfaces seen by diffuse bounces are blurred, and bounced light is capped, as in CLEVR:
# otherwise the reflections of lamps speckle the floor.
GLOSSY_BLUR = 2.0
MAX_INDIRECT = 10.0


@dataclass(frozen=True)
class Frame:
    """A rendered image with its ground truth.

    `image` is [H, W, 3] sRGB. In `labels` [H, W], 0 is background and object i is i + 1.
    `passes` has those that were asked for: "depth", "normals" or "amodal".
    """

    image: NDArray[np.uint8]
    labels: NDArray[np.uint8]
    passes: Mapping[str, NDArray[Any]] = field(default_factory=dict)


class Renderer(Protocol):
    """What every engine offers."""

    description: str  # the engine, its version and the device that it runs on

    def render(self, scene: Scene, seed: int, passes: Collection[str] = ()) -> Frame:
        """Render one frame. The seed decides its noise, and nothing else."""
        ...

    def render_pair(self, pair: Pair, passes: Collection[str] = ()) -> tuple[Frame, Frame]:
        """Render both frames exactly as `render` would. An engine may share work between them."""
        seed_before, seed_after = pair.seeds
        before = self.render(pair.before, seed_before, passes)
        after = self.render(pair.after, seed_after, passes)
        return before, after


_STEPS = 2**16 - 1  # of the lookup table from radiance to pixel values
# The filmic curve, and the radiance at which it is cut off.
_MIDDLE_GRAY = 0.18
_CONTRAST = 1.2
_FILM_RANGE = 16


@cache
def _lookup_table(filmic: bool) -> NDArray[np.uint8]:
    light = np.linspace(0, _FILM_RANGE if filmic else 1, _STEPS + 1)
    if filmic:
        shown = light**_CONTRAST / (light**_CONTRAST + _MIDDLE_GRAY**_CONTRAST)
    else:  # the sRGB standard's curve
        shown = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * shown), np.uint8)


def develop(radiance: NDArray[np.float32], filmic: bool) -> NDArray[np.uint8]:
    """Turn linear radiance into 8-bit pixel values.

    It is Blender's Standard view transform (clip, then sRGB), or an S-curve like its Filmic.
    """
    brightest = _FILM_RANGE if filmic else 1
    steps = radiance * np.float32(_STEPS / brightest) + np.float32(0.5)
    return _lookup_table(filmic).take(steps.astype(np.intp), mode="clip")
