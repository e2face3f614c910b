"""Time whole builds with both engines, and Cycles' build against its bare render calls.

python benchmarks/engines.py NEW_DIR    # leaves NEW_DIR/fast and NEW_DIR/cycles
"""

from measuring import against, command, compile_fast_engine, megabytes, new_folder, seconds

import editclevr_hf as ec
from editclevr_hf.specs.pairs import plan_pair

FAST_SCALE = 0.2
FAST_PAIRS = 4000  # of all splits, at that scale
CYCLES_OPTIONS = ["--scale", 0.02, "--split", "test_id", "--split", "test_noop"]
CYCLES_PAIRS = 100  # with those options
BARE_FRAMES = 16


def bare_cycles_seconds_per_pair() -> float:
    """Time Cycles' render calls alone, without the planning and the writing of a build."""
    spec = ec.Spec.load("editclevr")
    renderer = ec.open_renderer("cycles")
    scenes = [plan_pair(spec, "test_id", index).before for index in range(BARE_FRAMES)]
    renderer.render(scenes[0], seed=0)  # the first frame also sets Blender up

    def render_all() -> None:
        for scene in scenes:
            renderer.render(scene, seed=0)

    seconds_per_frame = seconds(render_all) / BARE_FRAMES
    return 2 * seconds_per_frame


folder = new_folder()
compile_fast_engine()

fast = command("build", folder / "fast", "--scale", FAST_SCALE)
print(
    f"fast: {FAST_PAIRS:,} pairs in {fast.seconds:.0f} s, peak {fast.megabytes:.0f} MB, "
    f"{megabytes(folder):.0f} MB on disk"
)
cycles = command("build", folder / "cycles", "--engine", "cycles", *CYCLES_OPTIONS)

fast_per_pair = fast.seconds / FAST_PAIRS
cycles_per_pair = cycles.seconds / CYCLES_PAIRS
print(
    f"seconds a pair: fast {fast_per_pair:.4f}, Cycles {cycles_per_pair:.3f} ({CYCLES_PAIRS} pairs)"
)
against("fast over Cycles, in pairs a second", cycles_per_pair / fast_per_pair, least=65)

bare_per_pair = bare_cycles_seconds_per_pair()
against("Cycles' build over its bare render calls", cycles_per_pair / bare_per_pair, most=1.15)
