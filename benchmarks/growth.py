"""How time and memory grow with ten times the rows, and with 16 times the pixels."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import against, command

import editclevr_hf as ec
from editclevr_hf.specs.pairs import plan_pair

EDITCLEVR = ec.Spec.load("editclevr")
PAIRS = sum(split.size for split in EDITCLEVR.splits.values())


def costs(pairs: int, side: int) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        spec, data, stored = (Path(scratch, name) for name in ("spec.toml", "data", "submission"))
        spec.write_text(EDITCLEVR.changed(resolution=[side, side]).to_toml())
        options = "--spec", spec, "--samples", 1, "--scale", pairs / PAIRS
        found = {"build": command("build", data, *options), "validate": command("validate", data)}
        ec.encode(seven_bands, data, stored)
        found["score"] = command("score", stored, "--data", data)
        found["ask"] = command("ask", "chance", "--data", data, "-o", Path(scratch, "asked.json"))
    listed = ", ".join(f"{name} {s:.0f} s in {mb:.0f} MB" for name, (s, mb) in found.items())
    print(f"{pairs:,} pairs at {side} x {side}: {listed}", flush=True)
    return found


def seven_bands(images: list[object]) -> list[ec.Objects]:
    masks = np.eye(7, dtype=np.float32).repeat(4, axis=1)[:, None].repeat(28, axis=1)
    return [ec.Objects(np.random.default_rng(0).random((7, 64)), masks) for _ in images]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--pairs", type=int, default=PAIRS, help="the smaller number of rows")
few = parser.parse_args().pairs
ec.open_renderer("fast").render_pair(plan_pair(EDITCLEVR, "val", 0, noise="shared"))  # compiles
for what, work, small, large in (
    ("rows", 10, (few, 128), (10 * few, 128)),
    ("pixels", 16, (200, 256), (200, 1024)),
):
    before, after = costs(*small), costs(*large)
    for name in before:
        took, peak = np.divide(after[name], before[name])
        against(f"{name}: time for {work} times the {what}", took, most=1.1 * work)
        against(f"{name}: memory for those", peak, most=1.2)
