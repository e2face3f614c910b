"""Blender's monkey head, which is Blender's to distribute: read from bpy once, then cached."""

import subprocess
import sys

import numpy as np
from huggingface_hub import cached_assets_path

from editclevr_hf.errors import MissingExtraError
from editclevr_hf.files import replacing
from editclevr_hf.scenes.mesh import Floats, Integers


def monkey_primitive() -> tuple[Floats, Integers]:
    path = cached_assets_path("editclevr-hf", "meshes") / "monkey.npz"
    if not path.exists():
        with replacing(path) as draft:
            # A process of its own keeps bpy out of this one, which may never need it again.
            exporter = [
                sys.executable,
                "-m",
                "editclevr_hf.render.cycles.export_monkey",
                str(draft),
            ]
            done = subprocess.run(exporter, capture_output=True, text=True, check=False)
            if done.returncode:
                raise MissingExtraError(
                    "CLEVRTex takes its monkey head from Blender, once, and bpy did not run "
                    f"({done.stderr.strip().rpartition(chr(10))[2]}). On Python 3.11 or 3.13, in a "
                    'clone of editclevr-hf, run: pip install ".[blender]"\n'
                    f"Or copy {path} from a machine that has built CLEVRTex."
                )
    with np.load(path) as stored:
        return stored["vertices"], stored["triangles"]
