"""Direct light: every light is sampled at every bounce."""

import math

import numpy as np

from editclevr_hf.render.fast.records import MISS, Record
from editclevr_hf.render.fast.sampling import light_point
from editclevr_hf.render.fast.solids import hit_solids
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.vectors import (
    HALF,
    ONE,
    PI,
    TINY,
    TWO,
    ZERO,
    Real,
    Vector,
    add,
    advance,
    clamp,
    dot,
    f32,
    kernel,
    load,
    multiply,
    positive,
    scale,
    store,
    subtract,
    vector,
)
from editclevr_hf.render.frame import MAX_INDIRECT

_MAX_INDIRECT = f32(MAX_INDIRECT)


@kernel
def choose_light_points(paths: Record, count: int) -> None:
    """Draw where on a light each lane looks, in edge lengths from the light's centre."""
    for lane in range(count):
        u, v = light_point(paths.key[lane], paths.sample[lane])
        paths.light_u[lane], paths.light_v[lane] = u - HALF, v - HALF


@kernel
def gather_light(paths: Record, count: int, stage: Stage, light: Record) -> None:
    """Add one light's contribution to each path that no object shades from it."""
    _aim_at_light(paths, count, light)
    any_hit = np.True_  # for a shadow, it does not matter which object is nearest
    hit_solids(paths, count, stage, any_hit)
    for lane in range(count):
        arriving = load(paths.arriving, lane)
        brightness = (arriving[0] + arriving[1] + arriving[2]) * f32(1 / 3)
        capped = (paths.bounce[lane] > 0) & (brightness > _MAX_INDIRECT)
        kept = _MAX_INDIRECT / brightness if capped else ONE
        kept = kept if paths.hit[lane] == MISS else ZERO
        store(paths.radiance, lane, advance(load(paths.radiance, lane), arriving, kept))


@kernel
def _aim_at_light(paths: Record, count: int, light: Record) -> None:
    """Aim each lane's ray at a point of the light, and note what arrives if nothing blocks it."""
    center, across, down = vector(light.center), vector(light.across), vector(light.down)
    facing, intensity = vector(light.facing), vector(light.intensity)
    for lane in range(count):
        point = advance(advance(center, across, paths.light_u[lane]), down, paths.light_v[lane])
        offset = subtract(point, load(paths.origin, lane))
        squared_distance = dot(offset, offset)
        per_distance = ONE / math.sqrt(squared_distance)
        ray = scale(offset, per_distance)
        irradiance = scale(intensity, positive(-dot(ray, facing)) * per_distance * per_distance)
        reflected = multiply(irradiance, reflectance(paths, lane, ray))
        store(paths.arriving, lane, multiply(reflected, load(paths.throughput, lane)))
        store(paths.ray, lane, ray)
        paths.reach[lane], paths.hit[lane] = squared_distance * per_distance, MISS


@kernel
def reflectance(paths: Record, lane: int, to_light: Vector) -> Vector:
    """Return the material's BRDF times the cosine at the light."""
    normal, direction = load(paths.normal, lane), load(paths.direction, lane)
    cos_light, cos_view = positive(dot(normal, to_light)), positive(-dot(normal, direction))
    halfway = subtract(to_light, direction)
    squared_cos_half = clamp(dot(normal, halfway) ** 2 / (dot(halfway, halfway) + TINY), ZERO, ONE)
    sharp = _ggx(paths.sharp_alpha[lane], squared_cos_half, cos_view, cos_light)
    broad = _ggx(paths.broad_alpha[lane], squared_cos_half, cos_view, cos_light)
    gloss = paths.gloss[lane]
    glossy = gloss * (broad + paths.sharp_share[lane] * (sharp - broad))
    mixed = add(
        scale(load(paths.color, lane), ONE - gloss), scale(load(paths.gloss_color, lane), glossy)
    )
    return scale(mixed, cos_light * (ONE / PI))


@kernel
def _ggx(alpha: Real, squared_cos_half: Real, cos_view: Real, cos_light: Real) -> Real:
    """Return pi times the GGX BRDF, with height-correlated masking."""
    squared = alpha * alpha
    spread = ONE - squared_cos_half + squared * squared_cos_half
    masking = smith(alpha, cos_view) * cos_light + smith(alpha, cos_light) * cos_view
    return squared / (TWO * spread * spread * masking + TINY)


@kernel
def smith(alpha: Real, cos: Real) -> Real:
    """Return cos * (1 + 2 Lambda), for Smith's masking function Lambda."""
    return math.sqrt(alpha * alpha + (ONE - alpha * alpha) * cos * cos)
