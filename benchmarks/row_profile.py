"""Show where a worker's time goes, for an EditCLEVR pair and a CLEVRTex image (fast engine)."""

import cProfile
import pstats
from typing import Any

from measuring import no_arguments

import editclevr_hf as ec
from editclevr_hf.builder.generate.settings import RenderOptions, choose_settings
from editclevr_hf.builder.generate.workers import RenderJob, perform
from editclevr_hf.render.devices import DeviceChoice

ROWS = 100
# The functions whose time counts for each stage, by file and name.
STAGES = {
    "tracing light": {("compiled.py", "set_light"), ("compiled.py", "add_light")},
    "finding objects": {("compiled.py", "find_objects")},
    "grain and tones": {("renderer.py", "frame")},
    "planning": {("pairs.py", "plan_pair"), ("images.py", "plan_image")},
    "questions": {("generation.py", "generate_questions")},
    "PNG": {("columns.py", "encode_row")},
}


def profile(benchmark: str, split: str) -> None:
    """Make a split's first rows, and print each stage's share of the time."""
    spec = ec.Spec.load(benchmark)
    settings = choose_settings(spec, split, RenderOptions(), known={})
    job = RenderJob(spec, split, range(ROWS), settings, DeviceChoice("cpu"))
    perform(job)  # compiles, and makes the textures
    with cProfile.Profile() as profiler:
        perform(job)
    stats: Any = pstats.Stats(profiler).strip_dirs()  # its stubs lack the totals
    print(f"{benchmark}: {1000 * stats.total_tt / ROWS:.0f} ms a row")
    for stage, functions in STAGES.items():
        took = 0.0
        for (file, _line, name), timings in stats.stats.items():
            if (file, name) in functions:
                _, _, _, cumulative_seconds, _ = timings
                took += cumulative_seconds
        print(f"  {stage}: {took / stats.total_tt:.0%}")


no_arguments()
profile("editclevr", "train")
profile("clevrtex", "clevrtex_super_hard_train")
