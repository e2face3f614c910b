"""A world from outside the package: sweets on a blue table. It has no factor of colour or size."""

from dataclasses import replace

from editclevr_hf.scenes.materials import Material, rubber
from editclevr_hf.scenes.shapes import CUBE, CYLINDER, SPHERE
from editclevr_hf.scenes.studio import CLEVR_STUDIO
from editclevr_hf.scenes.world import Body, World
from editclevr_hf.specs.worlds import register_world

FLAVORS = {"cherry": (0.7, 0.05, 0.1), "lemon": (0.9, 0.8, 0.1), "mint": (0.3, 0.8, 0.5)}
SHAPES = {"toffee": CUBE, "gumball": SPHERE, "marshmallow": CYLINDER}


def make_body(flavor, shape):
    return Body(shape, size=0.6, material=rubber(flavor))


SWEETS = World(
    factors={"flavor": tuple(FLAVORS), "shape": tuple(SHAPES)},
    meanings={"flavor": FLAVORS, "shape": SHAPES},
    make_body=make_body,
    studios={"table": replace(CLEVR_STUDIO, floor=Material((0.4, 0.5, 0.8)))},
)


def register():
    register_world("sweets", SWEETS)
