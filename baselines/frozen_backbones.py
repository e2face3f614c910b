"""DINO, DINOv2 and SigLIP 2, pooled under the true masks."""

from functools import partial

from settings import LINEAR, MLP, limits, measure, parse

import editclevr_hf as ec

options = parse(__doc__, ["dino-oracle", "dinov2-oracle", "siglip2-oracle"])
for name in options.models:
    encoder = partial(ec.baseline, name, precision=options.precision)
    measure(name, encoder, options, limits(2000, 300, 200, 100), [LINEAR, MLP])
