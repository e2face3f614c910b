"""DINO, DINOv2 and SigLIP 2, pooled under the true masks."""

from functools import partial

from settings import LINEAR, MLP, limits, measure, parse

import editclevr_hf as ec

REDUCED = {
    "dino-oracle": limits(4000, 500, None, 300),
    "dinov2-oracle": limits(4000, 500, None, 300),
    "siglip2-oracle": limits(2000, 300, 200, 100),
}

options = parse(__doc__, list(REDUCED))
for name in options.models:
    encoder = partial(ec.baseline, name, precision=options.precision)
    measure(name, encoder, options, REDUCED[name], [LINEAR, MLP])
