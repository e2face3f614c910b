"""Measure how time and memory grow with ten times the rows, and with 16 times the pixels."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import Cost, against, command, compile_fast_engine

import editclevr_hf as ec

EDITCLEVR = ec.Spec.load("editclevr")
ALL_PAIRS = sum(split.size for split in EDITCLEVR.splits.values())
BANDS = 7
MASK_SIDE = 28
VECTOR_WIDTH = 64


def seven_bands(images: list[object]) -> list[ec.Objects]:
    """Encode every image as the same seven vertical bands, with random vectors."""
    band_width = MASK_SIDE // BANDS
    masks = np.zeros((BANDS, MASK_SIDE, MASK_SIDE), dtype=np.float32)
    for band in range(BANDS):
        masks[band, :, band * band_width : (band + 1) * band_width] = 1
    vectors = np.random.default_rng(0).random((BANDS, VECTOR_WIDTH))
    return [ec.Objects(vectors, masks) for _ in images]


def measure_commands(pairs: int, side: int) -> dict[str, Cost]:
    """Build, validate, score and ask about square frames. Print and return each command's cost."""
    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        spec = Path(scratch, "spec.toml")
        data = Path(scratch, "data")
        submission = Path(scratch, "submission")
        spec.write_text(EDITCLEVR.changed(resolution=[side, side]).to_toml())
        scale = pairs / ALL_PAIRS
        costs["build"] = command("build", data, "--spec", spec, "--samples", 1, "--scale", scale)
        costs["validate"] = command("validate", data)
        ec.encode(seven_bands, data, submission)
        costs["score"] = command("score", submission, "--data", data, "--matching", "strict")
        costs["ask"] = command("ask", "chance", "--data", data, "-o", Path(scratch, "asked.json"))
    listed = ", ".join(
        f"{name} {cost.seconds:.0f} s in {cost.megabytes:.0f} MB" for name, cost in costs.items()
    )
    print(f"{pairs:,} pairs at {side} x {side}: {listed}", flush=True)
    return costs


def print_growth(small: dict[str, Cost], large: dict[str, Cost], factor: int, unit: str) -> None:
    """Compare each command's costs at two sizes, the larger with `factor` times the `unit`."""
    for name in small:
        time_ratio = large[name].seconds / small[name].seconds
        memory_ratio = large[name].megabytes / small[name].megabytes
        against(f"{name}: time for {factor} times the {unit}", time_ratio, most=1.1 * factor)
        against(f"{name}: memory for those", memory_ratio, most=1.2)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--pairs", type=int, default=ALL_PAIRS, help="the smaller number of rows")
options = parser.parse_args()
compile_fast_engine()

few_rows = measure_commands(pairs=options.pairs, side=128)
many_rows = measure_commands(pairs=10 * options.pairs, side=128)
print_growth(few_rows, many_rows, factor=10, unit="rows")

few_pixels = measure_commands(pairs=200, side=256)
many_pixels = measure_commands(pairs=200, side=1024)
print_growth(few_pixels, many_pixels, factor=16, unit="pixels")
