"""Helpers that several test files share."""

import importlib.util
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import editclevr_hf as ec
from editclevr_hf.cli.main import main
from editclevr_hf.data.columns import decode_row
from editclevr_hf.hub.download import open_source

CLEVRTEX = ec.Spec.load("clevrtex")
EDITCLEVR = ec.Spec.load("editclevr")

ROOT = Path(__file__).parents[1]
FRAMES = ("before", "after")
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_EVALUATE_OFFLINE": "1"}


def require_blender():
    if importlib.util.find_spec("bpy") is None:
        pytest.skip("bpy does not exist for this Python")


def editclevr(*arguments):
    return main([str(argument) for argument in arguments])


def python(*arguments, cwd=None, env=None, executable=sys.executable):
    """Run Python to a good end, and return its standard output."""
    line, env = [executable, *map(str, arguments)], os.environ | (env or {})
    done = subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def start_editclevr(*arguments):
    return subprocess.Popen([sys.executable, "-m", "editclevr_hf", *map(str, arguments)])


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def stored_rows(folder, split):
    return [decode_row(row) for row in open_source(folder).rows(split)]


def checksums(folder, split):
    return [row["checksum"] for row in open_source(folder).rows(split, ["checksum"])]


def one_hot(objects):
    factors = EDITCLEVR.factors.items()
    return np.hstack([np.eye(len(names))[[one[f] for one in objects]] for f, names in factors])


def perfect_submission_rows(folder):
    """What a model would submit that finds every object and reads it rightly."""
    rows = []
    for split in open_source(folder).manifest.splits:
        for stored in stored_rows(folder, split):
            row = {"pair_id": stored["pair_id"]}
            for frame in FRAMES:
                labels = np.arange(1, stored["num_objects"] + 1)[:, None, None]
                row[f"vectors_{frame}"] = one_hot(stored[f"objects_{frame}"])
                row[f"masks_{frame}"] = (stored[f"mask_{frame}"] == labels)[:, 1::2, 1::2]
            rows.append(row)
    return rows
