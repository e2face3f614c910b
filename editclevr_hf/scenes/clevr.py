"""The CLEVR world: plain colours in rubber or metal, on a gray floor."""

from collections.abc import Callable

from editclevr_hf.scenes.materials import Color, Material, metal, rubber
from editclevr_hf.scenes.sculpted import SHAPES
from editclevr_hf.scenes.shapes import Shape
from editclevr_hf.scenes.studio import CLEVR_STUDIO
from editclevr_hf.scenes.world import Body, World

_COLORS = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
_MATERIALS = {"rubber": rubber, "metal": metal}
_SIZES = {"small": 0.35, "large": 0.7}


def _body(color: Color, material: Callable[[Color], Material], size: float, shape: Shape) -> Body:
    red, green, blue = color
    return Body(shape, size, material((red / 255, green / 255, blue / 255)))


CLEVR = World(
    factors={
        "color": tuple(_COLORS),
        "material": tuple(_MATERIALS),
        "size": tuple(_SIZES),
        "shape": ("cube", "sphere", "cylinder"),
    },
    meanings={"color": _COLORS, "material": _MATERIALS, "size": _SIZES, "shape": SHAPES},
    make_body=_body,
    studios={"plain": CLEVR_STUDIO},
    balanced_factor="shape",
)
