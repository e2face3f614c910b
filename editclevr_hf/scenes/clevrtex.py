"""The textured world of CLEVRTex, and its studio."""

from dataclasses import replace

from editclevr_hf.scenes.sculpted import CONE, ICOSAHEDRON, MONKEY_HEAD, TEAPOT, TORUS
from editclevr_hf.scenes.shapes import CUBE, CYLINDER, SPHERE, Shape
from editclevr_hf.scenes.studio import CLEVR_STUDIO, Studio
from editclevr_hf.scenes.textures import FLOORS, MATERIALS
from editclevr_hf.scenes.world import Attributes, Body, World

_SHAPES: dict[str, Shape] = {
    "cube": CUBE,
    "cylinder": CYLINDER,
    "monkey head": MONKEY_HEAD,
    "icosahedron": ICOSAHEDRON,
    "teapot": TEAPOT,
    "sphere": SPHERE,
    "cone": CONE,
    "torus": TORUS,
}
_SIZES = {"small": 0.4, "medium": 0.6, "large": 0.9}
_WATTS, _SUN_STRENGTH = (393.0, 157.0, 275.0), 0.85


def _body(attributes: Attributes) -> Body:
    shape, size, material = (attributes[factor] for factor in ("shape", "size", "material"))
    return Body(_SHAPES[shape], _SIZES[size], MATERIALS[material])


CLEVRTEX = World(
    factors={"material": tuple(MATERIALS), "shape": tuple(_SHAPES), "size": tuple(_SIZES)},
    body=_body,
)


def textured_studio(floor: str) -> Studio:
    lights = zip(CLEVR_STUDIO.lights, _WATTS, strict=True)
    return replace(
        CLEVR_STUDIO,
        lights=tuple(replace(light, watts=watts) for light, watts in lights),
        sun=replace(CLEVR_STUDIO.sun, strength=_SUN_STRENGTH),
        floor=FLOORS[floor],
        filmic=True,
    )
