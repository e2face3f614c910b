"""Indirect light: send each path on in a direction drawn from its material."""

import math

import numpy as np

from editclevr_hf.render.fast.backdrop import sky_surprise
from editclevr_hf.render.fast.lighting import reflectance, smith
from editclevr_hf.render.fast.records import FAR, FLOOR, Record
from editclevr_hf.render.fast.sampling import bounce_point, lobe_choice, mix
from editclevr_hf.render.fast.vectors import (
    ONE,
    PI,
    TINY,
    TWO,
    ZERO,
    Real,
    Vector,
    add,
    advance,
    choose,
    dot,
    f32,
    kernel,
    load,
    multiply,
    normalize,
    on_circle,
    positive,
    scale,
    store,
    tangents,
)
from editclevr_hf.render.frame import GLOSSY_BLUR, MAX_BOUNCES

# The least alpha that Cycles leaves a gloss after a diffuse bounce of typical density, 0.2.
_BLURRED_ALPHA = f32(math.sqrt(1 - 0.2 / GLOSSY_BLUR) / 2)


@kernel
def bounce(paths: Record, count: int, glow: Vector) -> None:
    for lane in range(count):
        key, sample = paths.key[lane], paths.sample[lane]
        normal, direction = load(paths.normal, lane), load(paths.direction, lane)
        # A faint gloss is not sampled on its own: its rare white paths would show as specks.
        glossy = paths.gloss[lane] >= ONE
        sharp = lobe_choice(key, sample) < paths.sharp_share[lane]
        sharp_alpha, broad_alpha = paths.sharp_alpha[lane], paths.broad_alpha[lane]
        alpha = (sharp_alpha if sharp else broad_alpha) if glossy else ONE

        # Seen head on at alpha 1, facets are cosine-distributed: one draw serves both lobes.
        view = choose(glossy, scale(direction, -ONE), normal)
        u, v = bounce_point(key, sample, paths.stratum[lane])
        facet = _visible_facet(normal, view, alpha, u, v)
        onward = choose(glossy, advance(direction, facet, -TWO * dot(direction, facet)), facet)

        cos_in, cos_out = positive(dot(normal, view)), dot(normal, onward)
        masking = smith(alpha, cos_in) * cos_out + smith(alpha, cos_out) * cos_in
        unmasked = (smith(alpha, cos_in) + cos_in) * cos_out / (positive(masking) + TINY)
        tint = scale(load(paths.gloss_color, lane), positive(unmasked))
        matt = scale(reflectance(paths, lane, onward), PI / (positive(cos_out) + TINY))
        tint = choose(glossy, tint, matt)

        throughput = multiply(load(paths.throughput, lane), tint)
        # Most of the floor's noise is whether a bounce finds the lit backdrop or the black sky.
        # Adding the backdrop's typical `glow` times that luck cancels it, and adds no bias.
        luck = sky_surprise(load(paths.origin, lane), normal, onward)
        luck = luck if (paths.surface[lane] == FLOOR) & (not glossy) else ZERO
        radiance = advance(load(paths.radiance, lane), multiply(throughput, glow), luck)
        store(paths.radiance, lane, radiance)
        store(paths.throughput, lane, throughput)
        store(paths.direction, lane, onward)
        paths.blur[lane] = paths.blur[lane] if glossy else _BLURRED_ALPHA
        paths.key[lane] = mix(key, np.int32(sample) + np.int32(5))
        paths.bounce[lane] += 1
        # A path ends by reaching nothing.
        goes_on = (cos_out > ZERO) & (paths.bounce[lane] <= MAX_BOUNCES)
        paths.reach[lane] = FAR if goes_on else ZERO


@kernel
def _visible_facet(normal: Vector, view: Vector, alpha: Real, u: Real, v: Real) -> Vector:
    """A GGX facet normal visible from `view`, by spherical caps (Dupuy and Benyoub, 2023)."""
    first, second = tangents(normal)
    eye = normalize((alpha * dot(view, first), alpha * dot(view, second), dot(view, normal)))
    height = (ONE - v) * (ONE + eye[2]) - eye[2]
    radius = math.sqrt(positive(ONE - height * height))
    cos, sin = on_circle(u)
    x, y, z = add(eye, (radius * cos, radius * sin, height))
    return normalize(advance(advance(scale(normal, z), first, alpha * x), second, alpha * y))
