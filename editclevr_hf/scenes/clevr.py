"""The CLEVR world of EditCLEVR, and its two CoGenT conditions."""

from editclevr_hf.scenes.materials import metal, rubber
from editclevr_hf.scenes.shapes import CUBE, CYLINDER, SPHERE
from editclevr_hf.scenes.world import Attributes, Body, World

COLORS = {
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
_SHAPES = {"cube": CUBE, "sphere": SPHERE, "cylinder": CYLINDER}


def _body(attributes: Attributes) -> Body:
    red, green, blue = COLORS[attributes["color"]]
    material = _MATERIALS[attributes["material"]]((red / 255, green / 255, blue / 255))
    return Body(_SHAPES[attributes["shape"]], _SIZES[attributes["size"]], material)


CLEVR = World(
    factors={
        "color": tuple(COLORS),
        "material": tuple(_MATERIALS),
        "size": tuple(_SIZES),
        "shape": tuple(_SHAPES),
    },
    body=_body,
    balanced_factor="shape",
)


def _with_palettes(**palettes: tuple[str, ...]) -> World:
    return CLEVR.only(lambda kind: kind["color"] in palettes.get(kind["shape"], COLORS))


_FIRST_PALETTE = ("gray", "blue", "brown", "yellow")
_SECOND_PALETTE = ("red", "green", "purple", "cyan")
CONDITIONS = {
    "A": _with_palettes(cube=_FIRST_PALETTE, cylinder=_SECOND_PALETTE),
    "B": _with_palettes(cube=_SECOND_PALETTE, cylinder=_FIRST_PALETTE),
}


def is_core_edit(factor: str, before: Attributes, after: Attributes) -> bool:
    """Whether an edit meets the CoGenT shift head on. Spheres take any colour, so never do."""
    return factor in ("color", "shape") and "sphere" not in (before["shape"], after["shape"])
