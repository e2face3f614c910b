"""Time a CLEVRTex build with the fast engine."""

import tempfile

from measuring import command, no_arguments

import editclevr_hf as ec

SPLIT = "clevrtex_super_hard_train"
IMAGES = 800
WARM_UP_IMAGES = 4


def seconds_to_build(images: int) -> float:
    """Build this many images of the split in a temporary folder, and return the time taken."""
    scale = images / ec.Spec.load("clevrtex").splits[SPLIT].size
    options = ["--benchmark", "clevrtex", "--engine", "fast", "--split", SPLIT, "--scale", scale]
    with tempfile.TemporaryDirectory() as folder:
        return command("build", folder, *options).seconds


no_arguments()
seconds_to_build(WARM_UP_IMAGES)  # compiles the engine
print(f"images a second, with their questions: {IMAGES / seconds_to_build(IMAGES):.1f}")
