"""The Renderer protocol, and the camera settings that every engine shares."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.edits import Pair
from editclevr_hf.scenes.scene import Scene

FILTER_WIDTH = 1.5
MAX_BOUNCES = 4
# Glossy surfaces seen by diffuse bounces are blurred, and bounced light is capped, as in CLEVR:
# otherwise the reflections of lamps speckle the floor.
GLOSSY_BLUR = 2.0
MAX_INDIRECT = 10.0


@dataclass(frozen=True)
class Frame:
    """`image` is [H, W, 3] sRGB. In `labels` [H, W], 0 is background and object i is i + 1.

    `passes` has those that were asked for: "depth", "normals" or "amodal".
    """

    image: NDArray[np.uint8]
    labels: NDArray[np.uint8]
    passes: Mapping[str, NDArray[Any]] = field(default_factory=dict)


class Renderer(Protocol):
    description: str  # the engine, its version and the device that it runs on

    def render(self, scene: Scene, seed: int, passes: Collection[str] = ()) -> Frame: ...

    def render_pair(self, pair: Pair, passes: Collection[str] = ()) -> tuple[Frame, Frame]:
        """Exactly the frames that `render` gives. An engine may share work between them."""
        before, after = pair.seeds
        return self.render(pair.before, before, passes), self.render(pair.after, after, passes)


_STEPS = 2**16 - 1
_MIDDLE_GRAY, _CONTRAST, _FILM_RANGE = 0.18, 1.2, 16


@cache
def _levels(filmic: bool) -> NDArray[np.uint8]:
    light = np.linspace(0, _FILM_RANGE if filmic else 1, _STEPS + 1)
    if filmic:
        shown = light**_CONTRAST / (light**_CONTRAST + _MIDDLE_GRAY**_CONTRAST)
    else:
        shown = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * shown), np.uint8)


def develop(radiance: NDArray[np.float32], filmic: bool) -> NDArray[np.uint8]:
    """Blender's Standard view transform (clip, then sRGB), or an S-curve like its Filmic."""
    steps = radiance * np.float32(_STEPS / (_FILM_RANGE if filmic else 1)) + np.float32(0.5)
    return _levels(filmic).take(steps.astype(np.intp), mode="clip")
