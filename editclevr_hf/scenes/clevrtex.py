"""The textured world of CLEVRTex."""

from dataclasses import replace

from editclevr_hf.scenes.sculpted import SHAPES
from editclevr_hf.scenes.studio import CLEVR_STUDIO
from editclevr_hf.scenes.textures import FLOORS, MATERIALS
from editclevr_hf.scenes.world import Body, World

_SIZES = {"small": 0.4, "medium": 0.6, "large": 0.9}
_WATTS = (393.0, 157.0, 275.0)  # CLEVR's three lamps, brighter
_STUDIO = replace(
    CLEVR_STUDIO,
    lights=tuple(
        replace(light, watts=watts)
        for light, watts in zip(CLEVR_STUDIO.lights, _WATTS, strict=True)
    ),
    sun=replace(CLEVR_STUDIO.sun, strength=0.85),
    filmic=True,
)

CLEVRTEX = World(
    factors={"material": tuple(MATERIALS), "shape": tuple(SHAPES), "size": tuple(_SIZES)},
    meanings={"material": MATERIALS, "shape": SHAPES, "size": _SIZES},
    make_body=Body,
    studios={name: replace(_STUDIO, floor=floor) for name, floor in FLOORS.items()},
)
