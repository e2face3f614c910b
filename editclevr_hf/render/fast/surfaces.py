"""Move paths onto the surfaces that they hit, and look up normal and material there."""

import numpy as np

from editclevr_hf.render.fast.backdrop import backdrop_normal
from editclevr_hf.render.fast.meshes import mesh_normal
from editclevr_hf.render.fast.records import FLOOR, NONE, Record
from editclevr_hf.render.fast.solids import solid_normal
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.vectors import (
    ONE,
    ZERO,
    Vector,
    advance,
    clamp,
    dot,
    kernel,
    load,
    normalize,
    store,
    subtract,
    turn,
    vector,
)
from editclevr_hf.scenes.materials import TEXELS


@kernel
def shade_hits(paths: Record, count: int, stage: Stage) -> None:
    """Move each path to the point that it hit, and set its normal and material there."""
    # Most lanes are on the floor: treat all as such at once, then correct the others one by one.
    for lane in range(count):
        point = advance(load(paths.origin, lane), load(paths.direction, lane), paths.reach[lane])
        store(paths.origin, lane, point)
        store(paths.normal, lane, backdrop_normal(point))
        paths.surface[lane] = paths.hit[lane]
    floor = _read_material(stage.materials[FLOOR])
    for lane in range(count):
        _set_material(paths, lane, floor)
    for lane in range(count):
        label = paths.surface[lane]
        if label != FLOOR:
            store(paths.normal, lane, normal_at(paths, lane, stage, load(paths.origin, lane)))
            _set_material(paths, lane, _read_material(stage.materials[label]))
        if stage.materials[label].texture != NONE:
            _apply_texture(paths, lane, stage)
    for lane in range(count):
        # Schlick's approximation: the gloss grows with (1 - cos)^5.
        grazing = ONE + dot(load(paths.normal, lane), load(paths.direction, lane))
        paths.gloss[lane] += paths.grazing_gloss[lane] * (grazing * grazing) ** 2 * grazing
        paths.sharp_alpha[lane] = clamp(paths.sharp_alpha[lane], paths.blur[lane], ONE)
        paths.broad_alpha[lane] = clamp(paths.broad_alpha[lane], paths.blur[lane], ONE)


@kernel
def normal_at(paths: Record, lane: int, stage: Stage, point: Vector) -> Vector:
    """Return the normal of the surface that the lane has hit, without its texture's relief."""
    if paths.hit[lane] == FLOOR:
        return backdrop_normal(point)
    solid = stage.solids[paths.hit[lane] - 1]
    if solid.first_box == NONE:
        return solid_normal(solid, point)
    return mesh_normal(solid, stage.triangles[paths.triangle[lane]], point)


@kernel
def _read_material(material: Record) -> Record:
    """Read a material into plain values, which a loop can keep in registers."""
    shares = material.gloss, material.grazing_gloss, material.sharp_share
    alphas = material.sharp_alpha, material.broad_alpha
    return vector(material.color), vector(material.gloss_color), shares, alphas


@kernel
def _set_material(paths: Record, lane: int, material: Record) -> None:
    color, gloss_color, shares, alphas = material
    store(paths.color, lane, color)
    store(paths.gloss_color, lane, gloss_color)
    paths.gloss[lane], paths.grazing_gloss[lane], paths.sharp_share[lane] = shares
    paths.sharp_alpha[lane], paths.broad_alpha[lane] = alphas


@kernel
def _apply_texture(paths: Record, lane: int, stage: Stage) -> None:
    """Take the colour from the surface's texture, and tilt the normal by its relief."""
    # Move the point and the normal into the object's frame. The floor is not rotated.
    label, point, cos, sin = paths.surface[lane], load(paths.origin, lane), ONE, ZERO
    if label != FLOOR:
        solid = stage.solids[label - 1]
        point, cos, sin = subtract(point, vector(solid.center)), solid.cos, solid.sin
    (x, y, z), (nx, ny, nz) = turn(point, cos, -sin), turn(load(paths.normal, lane), cos, -sin)
    from_above = abs(nz) > max(abs(nx), abs(ny))
    from_side = abs(nx) > max(abs(ny), abs(nz))
    material = stage.materials[label]
    column = np.int32(np.floor((y if from_side else x) * material.texels_per_unit))
    row = np.int32(np.floor((y if from_above else z) * material.texels_per_unit))
    # TEXELS is a power of two, so `&` wraps around the tile.
    texel = stage.textures[material.texture, row & (TEXELS - 1), column & (TEXELS - 1)]
    store(paths.color, lane, vector(texel))
    # Entries 3 and 4 are the relief's slopes along the columns and the rows.
    tilted = (
        nx - (ZERO if from_side else texel[3]),
        ny - (texel[3] if from_side else ZERO) - (texel[4] if from_above else ZERO),
        nz - (ZERO if from_above else texel[4]),
    )
    store(paths.normal, lane, normalize(turn(tilted, cos, sin)))
