"""CLEVRTex's eight object materials and four floors, painted procedurally.

A painter returns linear colour and relief, in texels. On an object a pixel covers about two
texels, and a small one is 50 texels across: every feature is sized to show there. A painter's
name seeds its random numbers, so it must not be renamed.
"""

import numpy as np
from numpy.random import RandomState

from editclevr_hf.scenes.materials import TEXELS, WHITE, Material, Painter, Painting, Texture
from editclevr_hf.scenes.patterns import (
    COLUMN,
    ROW,
    blend,
    cells,
    from_line,
    grid,
    noise,
    per_cell,
    wave,
)

# The width of one tile, in scene units.
_OBJECT_SPAN = 4.0
_FLOOR_SPAN = 10.0


def _tiles(rng: RandomState) -> Painting:
    tile, edge = grid(16, 16)
    glaze = blend((0.012, 0.13, 0.06), (0.03, 0.24, 0.12), per_cell(rng, tile, 0, 1))
    return blend((0.6, 0.62, 0.55), glaze, edge - 0.9), edge.clip(0, 2.5) * 0.4


def _denim(rng: RandomState) -> Painting:
    twill = wave(ROW + COLUMN, 8)
    fading = 0.4 + 0.26 * twill + 0.12 * noise(rng, (8, 1.5)) + 0.1 * noise(rng, 30)
    cloth = blend((0.012, 0.035, 0.14), (0.13, 0.24, 0.46), fading)
    on_seam = from_line(ROW + 8, 64) < 1
    stitches = np.where(on_seam & (wave(COLUMN, 8) > -0.4), 1.0, 0.0)
    return blend(cloth, (0.6, 0.33, 0.06), stitches), 0.25 * twill


def _fabric(rng: RandomState) -> Painting:
    period = TEXELS / 22  # a whole number of threads, so that the tile repeats
    weave = wave(ROW, period) * wave(COLUMN, period)
    shade = 0.5 + 0.7 * weave + 0.08 * noise(rng, 2)
    return blend((0.26, 0.008, 0.015), (0.75, 0.13, 0.13), shade), 0.6 * weave


def _forest(rng: RandomState) -> Painting:
    crown, edge = cells(rng, 8)
    leaves = blend((0.025, 0.08, 0.008), (0.17, 0.3, 0.025), per_cell(rng, crown, -0.1, 1))
    clearings = blend(leaves, (0.07, 0.045, 0.015), 2 * noise(rng, 14) - 2.2)
    rustle = noise(rng, 3)
    return clearings * np.exp(0.3 * rustle)[..., None], 0.6 * edge + 0.3 * rustle


def _leather(rng: RandomState) -> Painting:
    _, edge = cells(rng, 8)
    grain = edge.clip(0, 1.2)
    hide = blend((0.14, 0.008, 0.009), (0.27, 0.017, 0.016), 0.5 + 0.2 * noise(rng, 30))
    return hide * (0.7 + 0.25 * grain)[..., None], 0.2 * grain + 0.4 * noise(rng, 16)


def _gravel(rng: RandomState) -> Painting:
    stone, edge = cells(rng, 11)
    tint = blend((0.95, 1.0, 1.05), (1.15, 0.95, 0.72), per_cell(rng, stone, -0.6, 1))
    stones = tint * np.exp(per_cell(rng, stone, -2.3, -0.7))[..., None]
    return blend((0.015, 0.013, 0.01), stones, edge * 0.8), 1.6 * np.sqrt(edge)


def _rust(rng: RandomState) -> Painting:
    pitting = noise(rng, 3)
    rusted = (2.5 * (noise(rng, 14) + 0.3 * pitting) + 1.4).clip(0, 1)
    rust = blend((0.13, 0.035, 0.01), (0.48, 0.16, 0.025), 0.5 + 0.3 * noise(rng, 6))
    return blend((0.17, 0.2, 0.23), rust, rusted), rusted * (0.4 + 0.2 * pitting)


def _sandstone(rng: RandomState) -> Painting:
    strata, sand = noise(rng, (4, 70)), noise(rng, 2)
    stone = blend((0.72, 0.69, 0.62), (0.36, 0.3, 0.22), 0.25 + 0.25 * strata + 0.1 * sand)
    return stone, 0.35 * strata + 0.08 * sand


def _concrete(rng: RandomState) -> Painting:
    slab, edge = grid(64, 64)
    shade = per_cell(rng, slab, 0.3, 0.7) + 0.1 * noise(rng, 12) + 0.06 * noise(rng, 2)
    slabs = blend((0.19, 0.19, 0.195), (0.28, 0.28, 0.285), shade)
    return blend((0.12, 0.12, 0.12), slabs, edge * 0.8), 0.1 * edge.clip(0, 2)


def _planks(rng: RandomState) -> Painting:
    plank, edge = grid(16, TEXELS)
    shade = per_cell(rng, plank, 0.2, 0.8) + 0.18 * noise(rng, (2, 40))
    wood = blend((0.22, 0.16, 0.1), (0.33, 0.26, 0.18), shade)
    return blend((0.15, 0.11, 0.07), wood, edge * 0.8), 0.1 * edge.clip(0, 2)


def _carpet(rng: RandomState) -> Painting:
    pile = noise(rng, 3)
    shade = 0.5 + 0.15 * pile + 0.1 * noise(rng, 25)
    return blend((0.13, 0.1, 0.16), (0.22, 0.18, 0.26), shade), 0.05 * pile


def _slate(rng: RandomState) -> Painting:
    flagstone, edge = cells(rng, 43)
    shade = per_cell(rng, flagstone, 0.2, 0.8) + 0.12 * noise(rng, (6, 20))
    flagstones = blend((0.075, 0.125, 0.14), (0.115, 0.175, 0.195), shade)
    return blend((0.06, 0.09, 0.1), flagstones, edge), 0.1 * edge.clip(0, 2)


def _material(paint: Painter, gloss: float = 0.0, roughness: float = 0.5) -> Material:
    texture = Texture(paint, _OBJECT_SPAN)
    return Material(WHITE, gloss=gloss, broad_roughness=roughness, texture=texture)


def _floor(paint: Painter) -> Material:
    return Material(WHITE, texture=Texture(paint, _FLOOR_SPAN))


MATERIALS = {
    "green tiled": _material(_tiles, gloss=0.03, roughness=0.35),
    "blue denim": _material(_denim),
    "red fabric": _material(_fabric),
    "green forest": _material(_forest),
    "red leather": _material(_leather, gloss=0.06, roughness=0.42),
    "rocky gravel": _material(_gravel),
    "rusty metal": _material(_rust, gloss=0.08, roughness=0.45),
    "white sandstone": _material(_sandstone),
}
FLOORS = {
    "concrete": _floor(_concrete),
    "planks": _floor(_planks),
    "carpet": _floor(_carpet),
    "slate": _floor(_slate),
}
