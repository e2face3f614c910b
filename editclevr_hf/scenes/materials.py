"""Surface materials, as numbers from which every renderer builds the same reflectance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.seeds import stream

Color = tuple[float, float, float]
WHITE: Color = (1.0, 1.0, 1.0)
TEXELS = 256  # along each side of a texture
_MAX_ALBEDO = 0.95

Painting = tuple[Floats, Floats]  # colour [TEXELS, TEXELS, 3], and height in texels
Painter = Callable[[np.random.RandomState], Painting]


@dataclass(frozen=True)
class Texture:
    """A square tile, `span` scene units wide whatever the object's size.

    It is projected along the axis of the object that is nearest to the normal. Columns run along
    x and rows along z, but y takes the place of the axis of projection. The nearest texel is taken.

    The name of the function `paint` seeds its random numbers, so renaming it changes the texture.
    """

    paint: Painter
    span: float

    @cached_property
    def texels(self) -> NDArray[np.float32]:
        """Return [row, column, 5]: red, green, blue, and the slopes along columns and rows."""
        color, height = self.paint(stream("texture", self.paint.__name__))
        slopes = [(np.roll(height, -1, axis) - np.roll(height, 1, axis)) / 2 for axis in (1, 0)]
        return np.dstack([color.clip(0, _MAX_ALBEDO), *slopes]).astype(np.float32)


@dataclass(frozen=True)
class Material:
    """A diffuse base mixed with a gloss of two GGX lobes.

    The gloss's share is `gloss + grazing_gloss * (1 - cos)^5`, by the angle of view. A lobe's
    GGX alpha is its roughness squared.
    """

    color: Color
    gloss: float = 0.0
    grazing_gloss: float = 0.0
    gloss_color: Color = WHITE
    sharp_share: float = 0.0
    sharp_roughness: float = 0.1
    broad_roughness: float = 0.447
    texture: Texture | None = None  # takes the place of `color`, and tilts the normal


def rubber(color: Color) -> Material:
    """Return CLEVR's matt material in this colour."""
    return Material(color, gloss=0.02, grazing_gloss=0.4, broad_roughness=0.6)


def metal(color: Color) -> Material:
    """Return CLEVR's shiny material in this colour."""
    return Material(color, gloss=1.0, gloss_color=color, sharp_share=0.6)
