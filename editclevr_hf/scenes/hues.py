"""Hue, as the angle in the Oklab colour space, where equal steps look about equally large."""

import math
from dataclasses import replace

import numpy as np

from editclevr_hf.scenes.materials import Color, Material
from editclevr_hf.scenes.mesh import Floats

# Oklab's two matrices (Ottosson, 2020). A cube root lies between them.
_RGB_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_CONES_TO_LAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_LAB_TO_CONES = np.linalg.inv(_CONES_TO_LAB)
_CONES_TO_RGB = np.linalg.inv(_RGB_TO_CONES)
_LEAST_CHROMA = 0.05  # CLEVR's gray has 0, and its other colours about 0.1 or more


def oklab(color: Color) -> Floats:
    """Convert linear RGB to lightness and two axes, whose angle is the hue."""
    return np.asarray(_CONES_TO_LAB @ np.cbrt(_RGB_TO_CONES @ color))


def has_hue(material: Material) -> bool:
    """Tell whether a material has one plain colour, which is far enough from gray to turn."""
    _, a, b = oklab(material.color)
    return material.texture is None and math.hypot(a, b) >= _LEAST_CHROMA


def with_hue_shifted(material: Material, degrees: float) -> Material:
    """Return the material in another hue. Positive degrees lead from red towards yellow."""
    color = _shifted(material.color, degrees)
    # A metal's gloss has its colour, and rubber's is white.
    gloss_color = color if material.gloss_color == material.color else material.gloss_color
    return replace(material, color=color, gloss_color=gloss_color)


def _shifted(color: Color, degrees: float) -> Color:
    lightness, a, b = oklab(color)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    cones = _LAB_TO_CONES @ (lightness, a * cos - b * sin, a * sin + b * cos)
    rgb = (_CONES_TO_RGB @ cones**3).clip(0)
    # No surface reflects more light than it gets. Dimming keeps the hue, which clipping would not.
    rgb /= max(1.0, rgb.max())
    # Rounded, since the last bit of a cube root differs between machines.
    red, green, blue = rgb.round(6).tolist()
    return red, green, blue
