"""Where a worker's time goes, for a `--like-paper` pair and a CLEVRTex image of the fast engine."""

import cProfile
import pstats
from typing import Any

from measuring import no_arguments

import editclevr_hf as ec
from editclevr_hf.builder.generate.workers import RenderJob, perform
from editclevr_hf.data.manifest import Settings
from editclevr_hf.render.devices import DeviceChoice
from editclevr_hf.render.engines import engine_named

ROWS = 100
STAGES = {
    "tracing light": {("compiled.py", "set_light"), ("compiled.py", "add_light")},
    "finding objects": {("compiled.py", "find_objects")},
    "grain and tones": {("renderer.py", "frame")},
    "planning": {("pairs.py", "plan_pair"), ("images.py", "plan_image")},
    "questions": {("generation.py", "ask")},
    "PNG": {("columns.py", "encode_row")},
}


def profile(benchmark: str, split: str, like_paper: bool) -> None:
    spec, samples = ec.Spec.load(benchmark), engine_named("fast").default_samples
    settings = Settings.of_split(spec, split, "fast", 0, samples, noise=None, like_paper=like_paper)
    job = RenderJob(spec, split, range(ROWS), settings, DeviceChoice("cpu"))
    perform(job)  # compiles, and makes the textures
    with cProfile.Profile() as profiler:
        perform(job)
    stats: Any = pstats.Stats(profiler).strip_dirs()  # its stubs lack the totals
    print(f"{benchmark}: {1000 * stats.total_tt / ROWS:.0f} ms a row")
    for stage, functions in STAGES.items():
        took = sum(
            cumulative
            for (file, _, name), (_, _, _, cumulative, _) in stats.stats.items()
            if (file, name) in functions
        )
        print(f"  {stage}: {took / stats.total_tt:.0%}")


no_arguments()
profile("editclevr", "train", like_paper=True)
profile("clevrtex", "clevrtex_super_hard_train", like_paper=False)
