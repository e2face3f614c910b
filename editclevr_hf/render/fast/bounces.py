"""Indirect light: send each path on in a direction drawn from its material."""

import math

from editclevr_hf.render.fast.backdrop import sky_control_variate
from editclevr_hf.render.fast.lighting import reflectance, smith
from editclevr_hf.render.fast.records import FAR, FLOOR, Record
from editclevr_hf.render.fast.sampling import bounce_point, lobe_choice, next_key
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
    """Draw each path's next direction, and scale its throughput by what the surface reflects."""
    for lane in range(count):
        key, sample = paths.key[lane], paths.sample[lane]
        normal, direction = load(paths.normal, lane), load(paths.direction, lane)
        # A faint gloss is not sampled on its own: its rare white paths would show as specks.
        glossy = paths.gloss[lane] >= ONE
        sharp = lobe_choice(key, sample) < paths.sharp_share[lane]
        sharp_alpha, broad_alpha = paths.sharp_alpha[lane], paths.broad_alpha[lane]
        lobe_alpha = sharp_alpha if sharp else broad_alpha
        alpha = lobe_alpha if glossy else ONE

        # Seen head on at alpha 1, facets are cosine-distributed: one draw serves both lobes.
        view = choose(glossy, scale(direction, -ONE), normal)
        u, v = bounce_point(key, sample, paths.stratum[lane])
        facet = _visible_facet(normal, view, alpha, u, v)
        mirrored = advance(direction, facet, -TWO * dot(direction, facet))
        onward = choose(glossy, mirrored, facet)

        cos_in, cos_out = positive(dot(normal, view)), dot(normal, onward)
        masking = smith(alpha, cos_in) * cos_out + smith(alpha, cos_out) * cos_in
        unmasked = (smith(alpha, cos_in) + cos_in) * cos_out / (positive(masking) + TINY)
        glossy_tint = scale(load(paths.gloss_color, lane), positive(unmasked))
        diffuse_tint = scale(reflectance(paths, lane, onward), PI / (positive(cos_out) + TINY))
        tint = choose(glossy, glossy_tint, diffuse_tint)

        throughput = multiply(load(paths.throughput, lane), tint)
        # Most of the floor's noise is whether a bounce finds the lit backdrop or the black sky.
        # Adding the backdrop's typical `glow` times this term cancels that, and adds no bias.
        sky_term = sky_control_variate(load(paths.origin, lane), normal, onward)
        sky_term = sky_term if (paths.surface[lane] == FLOOR) & (not glossy) else ZERO
        radiance = advance(load(paths.radiance, lane), multiply(throughput, glow), sky_term)
        store(paths.radiance, lane, radiance)
        store(paths.throughput, lane, throughput)
        store(paths.direction, lane, onward)
        paths.blur[lane] = paths.blur[lane] if glossy else _BLURRED_ALPHA
        paths.key[lane] = next_key(key, sample)
        paths.bounce[lane] += 1
        # A ray with no reach hits nothing, which ends its path.
        goes_on = (cos_out > ZERO) & (paths.bounce[lane] <= MAX_BOUNCES)
        paths.reach[lane] = FAR if goes_on else ZERO


@kernel
def _visible_facet(normal: Vector, view: Vector, alpha: Real, u: Real, v: Real) -> Vector:
    """Draw a GGX facet normal visible from `view` (spherical caps: Dupuy and Benyoub, 2023)."""
    first, second = tangents(normal)
    eye = normalize((alpha * dot(view, first), alpha * dot(view, second), dot(view, normal)))
    height = (ONE - v) * (ONE + eye[2]) - eye[2]
    radius = math.sqrt(positive(ONE - height * height))
    cos, sin = on_circle(u)
    x, y, z = add(eye, (radius * cos, radius * sin, height))
    return normalize(advance(advance(scale(normal, z), first, alpha * x), second, alpha * y))
