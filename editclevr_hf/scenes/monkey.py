"""Blender's monkey head, which is Blender's to distribute: read from it once, then cached."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from huggingface_hub import constants

from editclevr_hf.errors import MissingExtraError
from editclevr_hf.files import read_arrays, replacing
from editclevr_hf.scenes.mesh import Floats, Integers
from editclevr_hf.scenes.seeds import digest_of

# Runs under bpy or in any Blender, whose Python may lack numpy. Quads are cut into fans, since
# Blender's own way may change between versions.
_EXPORT = """
import bpy, json, pathlib, sys
bpy.ops.mesh.primitive_monkey_add()
mesh = bpy.context.object.data
faces = [list(polygon.vertices) for polygon in mesh.polygons]
triangles = [(face[0], face[i], face[i + 1]) for face in faces for i in range(1, len(face) - 1)]
vertices = [tuple(vertex.co) for vertex in mesh.vertices]
pathlib.Path(sys.argv[-1]).write_text(json.dumps([vertices, triangles]))
"""
# Another head would give other rows for the same seed.
_FINGERPRINT = "dacbf6ebf16caf46"


def monkey_primitive() -> tuple[Floats, Integers]:
    path = Path(constants.HF_ASSETS_CACHE).expanduser() / "editclevr-hf/meshes/default/monkey.npz"
    if cached := read_arrays(path, "vertices", "triangles"):
        return cached[0], cached[1]
    vertices, triangles = _from_blender(path)
    # Under a read-only home, every process asks Blender again.
    with suppress(OSError), replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, vertices=vertices, triangles=triangles)
    return vertices, triangles


def _from_blender(cache: Path) -> tuple[Floats, Integers]:
    """In a process of its own, which keeps bpy out of this one."""
    commands = {"bpy": [sys.executable, "-P", "-c", _EXPORT]}
    if blender := os.environ.get("EDITCLEVR_BLENDER") or shutil.which("blender"):
        commands[blender] = [blender, "-b", "--factory-startup", "--python-expr", _EXPORT, "--"]
    failures = [] if blender else ["no `blender` is on PATH"]
    for name, command in commands.items():
        with tempfile.TemporaryDirectory() as scratch:
            path, said = Path(scratch, "monkey.json"), "it cannot be started"
            with suppress(OSError):
                done = subprocess.run([*command, path], capture_output=True, check=False)
                said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            if path.exists():
                vertices, triangles = map(np.array, json.loads(path.read_bytes()))
                if _fingerprint(vertices, triangles) == _FINGERPRINT:
                    return vertices, triangles
                said = "its monkey head is not the usual one"
        failures.append(f"{name}: {said}")
    raise MissingExtraError(
        f"The monkey head comes from Blender, once ({'; '.join(failures)}). "
        "Install any Blender (`apt-get install blender`, or blender.org) and put it on PATH or "
        'in EDITCLEVR_BLENDER; or, on Python 3.11 or 3.13, run pip install ".[blender]" in a clone '
        f"of editclevr-hf; or copy {cache} from a machine that has built CLEVRTex"
    )


def _fingerprint(vertices: Floats, triangles: Integers) -> str:
    """Its coordinates are whole 128ths."""
    return digest_of(np.rint(128 * vertices[triangles]).astype(int).tolist())[:16]
