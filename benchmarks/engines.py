"""Whole builds with both engines, and Cycles' build against its bare render calls.

python benchmarks/engines.py NEW_DIR    # leaves NEW_DIR/fast and NEW_DIR/cycles
"""

from measuring import against, command, megabytes, new_folder, seconds

import editclevr_hf as ec
from editclevr_hf.specs.pairs import plan_pair

EDITCLEVR = ec.Spec.load("editclevr")

folder, splits = new_folder(), ("--split", "test_id", "--split", "test_noop")
ec.open_renderer("fast").render_pair(plan_pair(EDITCLEVR, "val", 0, noise="shared"))  # compiles
took, peak = command("build", folder / "fast", "--scale", 0.2)
print(f"fast: 4,000 pairs in {took:.0f} s, peak {peak:.0f} MB, {megabytes(folder):.0f} MB on disk")
fast = took / 4000
cycles = (
    command("build", folder / "cycles", "--engine", "cycles", "--scale", 0.02, *splits)[0] / 100
)
print(f"seconds a pair: fast {fast:.4f}, Cycles {cycles:.3f} (100 pairs)")
against("fast over Cycles, in pairs a second", cycles / fast, least=65)

renderer = ec.open_renderer("cycles")
scenes = [plan_pair(EDITCLEVR, "test_id", index).before for index in range(16)]
renderer.render(scenes[0], 0)
bare = 2 * seconds(lambda: [renderer.render(scene, 0) for scene in scenes]) / len(scenes)
against("Cycles' build over its bare render calls", cycles / bare, most=1.15)
