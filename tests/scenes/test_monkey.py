"""CLEVRTex's one mesh from Blender, where bpy is not installed."""

import sys

import numpy as np
import pytest
from huggingface_hub import constants
from support import require_blender

import editclevr_hf as ec
from editclevr_hf.scenes.monkey import monkey_primitive

# Takes Blender's command line, and runs the script in it with bpy.
BLENDER = """#!{python}
import sys
exec(sys.argv[sys.argv.index("--python-expr") + 1])
"""


@pytest.fixture
def without_bpy(tmp_path, monkeypatch):
    """Returns the real interpreter."""
    python = sys.executable
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no python"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("EDITCLEVR_BLENDER", raising=False)
    return python


@pytest.mark.slow
def test_any_blender_on_the_path_gives_the_same_head_once(tmp_path, request):
    require_blender()
    expected = monkey_primitive()
    blender = tmp_path / "blender"
    blender.touch(0o700)
    blender.write_text(BLENDER.format(python=request.getfixturevalue("without_bpy")))
    assert all(map(np.array_equal, monkey_primitive(), expected))
    blender.unlink()
    assert all(map(np.array_equal, monkey_primitive(), expected))


def test_without_any_the_message_lists_the_ways(without_bpy, tmp_path):
    with pytest.raises(
        ec.EditCLEVRError, match=r"apt-get install blender.*\[blender\].*monkey.npz"
    ):
        monkey_primitive()
