"""The package as a user gets it: in a new environment, far from the checkout, without extras."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from support import OFFLINE, ROOT, python

import editclevr_hf as ec

WHOLE_JOB = """
import importlib.util, pathlib, sys
import datasets, evaluate
import editclevr_hf as ec
from editclevr_hf.cli.main import main

assert pathlib.Path(ec.__file__).is_relative_to(sys.prefix)
assert not any(importlib.util.find_spec(name) for name in ("torch", "bpy"))
assert main(["build", "mine", "--scale", "0.002", "--workers", "1"]) == 0
assert main(["register", "mine"]) == 0
rows = datasets.load_dataset("editclevr", "hard_distractor", split="test")
assert evaluate.load("editclevr_sgia").compute(predictions=rows, references=rows)["sgia"] == 1
ec.encode(ec.baseline("ground-truth"), "editclevr", "truth.submission")
result = ec.score("truth.submission", "editclevr")
assert result.suites["atomic_id"]["sgia"]["mean"] == 1 and len(ec.report([result])) == 2
try:
    ec.baseline("dinov2-oracle")
except ec.EditCLEVRError as error:
    print(error)
"""

WITHOUT_THE_PACKAGE = """
import sys, evaluate
try:
    evaluate.load(sys.argv[1])
except ImportError as error:
    print(error)
"""


def git(*arguments, cwd):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=cwd, text=True)


@pytest.mark.slow
def test_a_wheel_and_a_git_url_install_the_same_working_package(tmp_path):
    source, fresh = tmp_path / "source", tmp_path / "venv/bin/python"
    for name in git("ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / name, source / name)
    for step in ("init", "add .", "commit -m source"):
        git(*step.split(), cwd=source)
    python("-m", "build", "--outdir", tmp_path, source)
    python("-m", "venv", tmp_path / "venv")
    [wheel] = tmp_path.glob("*.whl")
    place = {"executable": fresh, "cwd": tmp_path}
    python("-m", "pip", "install", "--no-compile", wheel, **place)
    own_caches = {f"HF_{kind}_CACHE": str(tmp_path / kind) for kind in ("DATASETS", "MODULES")}
    assert "[baselines]" in python("-c", WHOLE_JOB, env=OFFLINE | own_caches, **place)

    python("-m", "pip", "uninstall", "--yes", "editclevr-hf", **place)
    script = source / "metrics/editclevr_sgia/editclevr_sgia.py"
    assert "pip install" in python("-c", WITHOUT_THE_PACKAGE, script, env=OFFLINE, **place)

    python("-m", "pip", "install", "--no-compile", f"git+{source.as_uri()}", **place)
    [installed] = tmp_path.glob("venv/lib/*/site-packages")
    with zipfile.ZipFile(wheel) as packed:
        for name in (name for name in packed.namelist() if name.startswith("editclevr_hf/")):
            assert (installed / name).read_bytes() == packed.read(name)
    version = subprocess.check_output([fresh.with_name("editclevr"), "--version"], text=True)
    assert version.strip() == ec.__version__


def test_no_public_name_loads_a_heavy_library():
    code = (
        "import sys, editclevr_hf as ec; [getattr(ec, n) for n in ec.__all__]; print(*sys.modules)"
    )
    assert not {"torch", "bpy", "numba", "ray"} & set(python("-c", code).split())


def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ec.EditCLEVRError, match=r"pip install \"\.\[ray\]\""):
        ec.build(tmp_path, scale=0.0001, ray="127.0.0.1:1")
