"""The three backbones pooled under SAM 2's automatic masks, which are computed once for all."""

from functools import partial

from settings import LINEAR, SAM2_LIMITS, SOFT, measure, parse

import editclevr_hf as ec

options = parse(__doc__, ["sam2-dino", "sam2-dinov2", "sam2-siglip2"])
grid = 8 if options.reduced else 32
for name in options.models:
    encoder = partial(ec.baseline, name, precision=options.precision, points_per_side=grid)
    measure(name, encoder, options, SAM2_LIMITS, [LINEAR, SOFT])
