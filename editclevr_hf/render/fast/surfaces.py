"""Move paths onto the surfaces that they hit, and look up normal and material there."""

from editclevr_hf.render.fast.backdrop import backdrop_normal
from editclevr_hf.render.fast.records import FLOOR, Record
from editclevr_hf.render.fast.solids import solid_normal
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.vectors import (
    ONE,
    advance,
    clamp,
    dot,
    inline,
    kernel,
    load,
    store,
    vector,
)


@kernel
def land(paths: Record, count: int, stage: Stage) -> None:
    # Most lanes are on the floor: treat all so at once, then correct the others one by one.
    for lane in range(count):
        point = advance(load(paths.origin, lane), load(paths.direction, lane), paths.reach[lane])
        store(paths.origin, lane, point)
        store(paths.normal, lane, backdrop_normal(point))
        paths.surface[lane] = paths.hit[lane]
    floor = _unpack(stage.materials[FLOOR])
    for lane in range(count):
        _coat(paths, lane, floor)
    for lane in range(count):
        label = paths.surface[lane]
        if label != FLOOR:
            normal = solid_normal(stage.solids[label - 1], load(paths.origin, lane))
            store(paths.normal, lane, normal)
            _coat(paths, lane, _unpack(stage.materials[label]))
    for lane in range(count):
        grazing = ONE + dot(load(paths.normal, lane), load(paths.direction, lane))
        paths.gloss[lane] += paths.grazing_gloss[lane] * (grazing * grazing) ** 2 * grazing
        paths.sharp_alpha[lane] = clamp(paths.sharp_alpha[lane], paths.blur[lane], ONE)
        paths.broad_alpha[lane] = clamp(paths.broad_alpha[lane], paths.blur[lane], ONE)


@inline
def _unpack(material: Record) -> Record:
    shares = material.gloss, material.grazing_gloss, material.sharp_share
    alphas = material.sharp_alpha, material.broad_alpha
    return vector(material.color), vector(material.gloss_color), shares, alphas


@inline
def _coat(paths: Record, lane: int, material: Record) -> None:
    color, gloss_color, shares, alphas = material
    store(paths.color, lane, color)
    store(paths.gloss_color, lane, gloss_color)
    paths.gloss[lane], paths.grazing_gloss[lane], paths.sharp_share[lane] = shares
    paths.sharp_alpha[lane], paths.broad_alpha[lane] = alphas
