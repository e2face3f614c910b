"""Compare the fast engine with Cycles on the same scenes, and draw them side by side."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import editclevr_hf as ec
from editclevr_hf.data.sheets import contact_sheet
from editclevr_hf.render.frame import Frame
from editclevr_hf.specs.images import plan_image
from editclevr_hf.specs.pairs import plan_pair

SCENES = 20
# Frames with so many samples have almost no noise, and are the reference for the others.
CONVERGED_SAMPLES = 256
CONVERGED_SCENES = 4
PICTURED_SCENES = 3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("benchmark", choices=("editclevr", "clevrtex"))
parser.add_argument("picture", help="the JPEG file to write")
options = parser.parse_args()

spec = ec.Spec.load(options.benchmark)
if options.benchmark == "editclevr":
    scenes = [plan_pair(spec, "test_id", index).before for index in range(SCENES)]
else:
    scenes = [plan_image(spec, "clevrtex_super_easy_test", index).scene for index in range(SCENES)]


def render(engine: str, samples: int, count: int) -> tuple[list[Frame], float]:
    """Render the first `count` scenes on all cores. Return the frames, and the seconds for each."""
    chosen = scenes[:count]
    for scene in chosen:  # compile, and load every mesh and texture
        ec.open_renderer(engine, samples=1).render(scene, seed=0)
    renderer = ec.open_renderer(engine, samples)
    seeds = range(samples, samples + count)  # so that no frame shares its reference's noise
    start = time.perf_counter()
    if engine == "fast":
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            frames = list(pool.map(renderer.render, chosen, seeds))
    else:  # Cycles starts threads of its own
        frames = list(map(renderer.render, chosen, seeds))
    return frames, (time.perf_counter() - start) / count


def rms_error(frames: list[Frame], references: list[Frame], objects_only: bool = False) -> float:
    """Return the root mean square difference of as many frames as there are references."""
    squares = []
    for frame, reference in zip(frames, references, strict=False):
        difference = frame.image - reference.image.astype(float)
        if objects_only:
            difference = difference[reference.labels > 0]
        squares.append(difference.ravel() ** 2)
    return float(np.sqrt(np.concatenate(squares).mean()))


def mask_ious(frames: list[Frame], others: list[Frame]) -> list[float]:
    """Return, for every object, the intersection over union of its masks in the two renders."""
    ious = []
    for frame, other in zip(frames, others, strict=True):
        for label in range(1, frame.labels.max() + 1):
            mask = frame.labels == label
            other_mask = other.labels == label
            ious.append((mask & other_mask).sum() / (mask | other_mask).sum())
    return ious


converged = {}
for engine in ("cycles", "fast"):
    converged[engine], _ = render(engine, CONVERGED_SAMPLES, CONVERGED_SCENES)
for pixels, objects_only in (("all pixels", False), ("object pixels", True)):
    error = rms_error(converged["fast"], converged["cycles"], objects_only)
    print(f"converged PSNR, {pixels}: {20 * np.log10(255 / error):.1f} dB")

noisy = {}
for engine, samples in (("cycles", 8), ("fast", 4), ("fast", 8), ("fast", 12)):
    frames, seconds = render(engine, samples, SCENES)
    noisy[engine, samples] = frames
    error = rms_error(frames, converged[engine])
    print(f"{engine}, {samples} samples: {1000 * seconds:.0f} ms a frame, RMS error {error:.2f}")

ious = mask_ious(noisy["cycles", 8], noisy["fast", 4])
print(f"mask IoU of {len(ious)} objects: mean {np.mean(ious):.4f}, least {min(ious):.4f}")

columns = [noisy["cycles", 8], noisy["fast", 4], converged["cycles"], converged["fast"]]
caption = (
    f"Cycles at 8 samples  |  fast at 4  |  Cycles at {CONVERGED_SAMPLES}  |  fast at the same"
)
strips = []
for index in range(PICTURED_SCENES):
    images = [column[index].image for column in columns]
    strips.append((caption, images))
contact_sheet(strips).save(options.picture, quality=92)
