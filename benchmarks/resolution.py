"""How the fast engine's time and memory grow with the pixels, with every pass."""

import tracemalloc
from functools import partial

from measuring import against, no_arguments, seconds

import editclevr_hf as ec
from editclevr_hf.specs.pairs import plan_pair
from editclevr_hf.specs.spec import PASSES

no_arguments()
renderer, costs = ec.open_renderer("fast"), []
for side in (256, 1024):
    scene = plan_pair(ec.Spec.load("editclevr").changed(resolution=[side, side]), "val", 0).before
    render = partial(renderer.render, scene, 0, PASSES)
    took = seconds(render, 3)
    tracemalloc.start()
    render()
    costs.append((took, tracemalloc.get_traced_memory()[1]))
    tracemalloc.stop()
    print(f"{side} x {side}: {took:.2f} s, {costs[-1][1] / 1e6:.0f} MB")
for name, small, large in zip(("time", "memory"), *costs, strict=True):
    against(f"{name} for 16 times the pixels", large / small, most=17.6)
