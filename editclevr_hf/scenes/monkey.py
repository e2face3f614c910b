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
    """Return the vertices and triangles of the monkey head, from the cache or from Blender."""
    path = Path(constants.HF_ASSETS_CACHE).expanduser() / "editclevr-hf/meshes/default/monkey.npz"
    cached = read_arrays(path, "vertices", "triangles")
    if cached:
        vertices, triangles = cached
        return vertices, triangles
    vertices, triangles = _from_blender(path)
    # Under a read-only home, every process asks Blender again.
    with suppress(OSError), replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, vertices=vertices, triangles=triangles)
    return vertices, triangles


class _ExportError(Exception):
    """One Blender did not give the expected mesh."""


def _from_blender(cache: Path) -> tuple[Floats, Integers]:
    """Export the mesh with bpy, or failing that with an installed Blender."""
    commands = {"bpy": [sys.executable, "-P", "-c", _EXPORT]}
    failures = []
    blender = os.environ.get("EDITCLEVR_BLENDER") or shutil.which("blender")
    if blender:
        commands[blender] = [blender, "-b", "--factory-startup", "--python-expr", _EXPORT, "--"]
    else:
        failures.append("no `blender` is on PATH")
    for name, command in commands.items():
        try:
            return _export(command)
        except _ExportError as error:
            failures.append(f"{name}: {error}")
    raise MissingExtraError(
        f"The monkey head comes from Blender, once ({'; '.join(failures)}). "
        "Install any Blender (`apt-get install blender`, or blender.org) and put it on PATH or "
        'in EDITCLEVR_BLENDER; or, on Python 3.11 or 3.13, run pip install ".[blender]" in a clone '
        f"of editclevr-hf; or copy {cache} from a machine that has built CLEVRTex"
    )


def _export(command: list[str]) -> tuple[Floats, Integers]:
    """Run the export in a process of its own, which keeps bpy out of this one."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "monkey.json")
        try:
            process = subprocess.run([*command, path], capture_output=True, check=False)
        except OSError:
            raise _ExportError("it cannot be started") from None
        if not path.exists():
            last_line = process.stderr.decode(errors="replace").strip().split("\n")[-1]
            raise _ExportError(last_line)
        vertices, triangles = map(np.array, json.loads(path.read_bytes()))
    if _fingerprint(vertices, triangles) != _FINGERPRINT:
        raise _ExportError("its monkey head is not the expected one")
    return vertices, triangles


def _fingerprint(vertices: Floats, triangles: Integers) -> str:
    """Hash the triangles' corners. The head's coordinates are whole 128ths, so none is lost."""
    return digest_of(np.rint(128 * vertices[triangles]).astype(int).tolist())[:16]
