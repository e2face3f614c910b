"""Hold the fast engine against Cycles on the same scenes, and draw them side by side."""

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

CLEVRTEX = ec.Spec.load("clevrtex")
EDITCLEVR = ec.Spec.load("editclevr")

SCENES, CONVERGED_SCENES, CONVERGED_SAMPLES = 20, 4, 256

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("benchmark", choices=("editclevr", "clevrtex"))
parser.add_argument("picture", help="the JPEG file to write")
benchmark, picture = vars(parser.parse_args()).values()
if benchmark == "editclevr":
    scenes = [plan_pair(EDITCLEVR, "test_id", index).before for index in range(SCENES)]
else:
    scenes = [plan_image(CLEVRTEX, "clevrtex_super_easy_test", i).scene for i in range(SCENES)]


def render(engine: str, samples: int, count: int) -> tuple[list[Frame], float]:
    """Frames, and seconds per frame with all cores. Cycles threads itself; the fast engine not."""
    for scene in scenes[:count]:  # compile, and load every mesh and texture
        ec.open_renderer(engine, 1).render(scene, 0)
    renderer, seeds = ec.open_renderer(engine, samples), range(samples, samples + count)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        start = time.perf_counter()
        frames = list((pool.map if engine == "fast" else map)(renderer.render, scenes, seeds))
    return frames, (time.perf_counter() - start) / count


def error(frames: list[Frame], references: list[Frame], objects_only: bool = False) -> float:
    squares = [
        ((one.image - other.image.astype(float)) ** 2)[other.labels >= objects_only]
        for one, other in zip(frames, references, strict=False)
    ]
    return float(np.sqrt(np.concatenate(squares).mean()))


converged = {e: render(e, CONVERGED_SAMPLES, CONVERGED_SCENES)[0] for e in ("cycles", "fast")}
for part, objects_only in (("all pixels", False), ("object pixels", True)):
    difference = error(converged["fast"], converged["cycles"], objects_only)
    print(f"converged PSNR, {part}: {20 * np.log10(255 / difference):.1f} dB")

drawn = {}
for engine, samples in (("cycles", 8), ("fast", 4), ("fast", 8), ("fast", 12)):
    drawn[engine, samples], seconds = render(engine, samples, SCENES)
    noise = error(drawn[engine, samples], converged[engine])
    print(f"{engine}, {samples} samples: {1000 * seconds:.0f} ms a frame, RMS error {noise:.2f}")

overlaps = [
    ((a.labels == label) & (b.labels == label)).sum()
    / ((a.labels == label) | (b.labels == label)).sum()
    for a, b in zip(drawn["cycles", 8], drawn["fast", 4], strict=True)
    for label in range(1, a.labels.max() + 1)
]
print(
    f"mask IoU of {len(overlaps)} objects: mean {np.mean(overlaps):.4f}, least {min(overlaps):.4f}"
)

columns = drawn["cycles", 8], drawn["fast", 4], converged["cycles"], converged["fast"]
caption = (
    f"Cycles at 8 samples  |  fast at 4  |  Cycles at {CONVERGED_SAMPLES}  |  fast at the same"
)
strips = [(caption, [column[index].image for column in columns]) for index in range(3)]
contact_sheet(strips).save(picture, quality=92)
