"""The bare names, and the examples and documents that rely on them."""

import json
import re
import shutil
import time
from pathlib import Path

import datasets
import pytest
from support import OFFLINE, ROOT, checksums, editclevr, python, require_blender

import editclevr_hf as ec

LOADER = """
import json, datasets, evaluate
found = {}
for name, load in {
    "rows": lambda: list(datasets.load_dataset("editclevr", "no_edit", split="test")["checksum"]),
    "metrics": lambda: [evaluate.load(name).name for name in ("editclevr_sgia", "clevrtex_vqa")],
}.items():
    try:
        found[name] = load()
    except (ConnectionError, FileNotFoundError):
        pass
print(json.dumps(found))
"""


@pytest.fixture(autouse=True)
def undone_afterwards():
    yield
    ec.unregister()


@pytest.mark.floors
@pytest.mark.slow
def test_a_registered_build_loads_from_anywhere_until_undone(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    folder = tiny.rename(tmp_path / "another name")
    monkeypatch.delattr("os.symlink")  # which Windows refuses
    assert editclevr("register", folder) == 0
    assert str(folder) in capsys.readouterr().err
    caches = Path(datasets.config.HF_DATASETS_CACHE).parent
    assert max(path.stat().st_mtime for path in caches.rglob("*")) < time.time() + 1
    ec.build(folder, engine="fast", scale=0.002, splits=["test_noop"], seed=1)
    found = json.loads(python("-c", LOADER, cwd=tmp_path, env=OFFLINE))
    assert found["rows"] == checksums(folder, "test_noop") == checksums("editclevr", "test_noop")
    assert found["metrics"] == ["editclevr_sgia", "clevrtex_vqa"]
    assert editclevr("register", "--undo") == 0
    assert json.loads(python("-c", LOADER, cwd=tmp_path, env=OFFLINE)) == {}


@pytest.fixture
def after_the_demo(built, tmp_path):
    shutil.copytree(built, tmp_path / "editclevr")
    ec.register()
    return {"cwd": tmp_path, "env": OFFLINE}


@pytest.mark.parametrize("name", ["training_loop", "with_trainer", "slots_in_a_loop"])
@pytest.mark.slow
def test_the_examples_run(after_the_demo, name):
    assert re.search(r"SGIA.* [01]\.\d{3},", python(ROOT / f"examples/{name}.py", **after_the_demo))


@pytest.mark.slow
def test_the_own_experiment_goes_from_its_spec_to_a_table(tmp_path):
    printed = python(ROOT / "examples/own_experiment.py", "--scale", 0.04, cwd=tmp_path)
    assert "seen to teal_cube" in printed and "resnet18.a1_in1k-layer2 |" in printed


@pytest.mark.slow
def test_the_python_in_the_manual_and_the_metric_cards_runs(after_the_demo):
    require_blender()
    # A block that cannot run as it stands is marked `py`.
    options = {"engine": "fast", "scale": 0.0005, "splits": "clevrtex_cood"}
    ec.build(after_the_demo["cwd"] / "editclevr", benchmark="clevrtex", **options)
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("metrics/*/README.md")]
    text = "".join(page.read_text("utf-8") for page in pages)
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(blocks) > 10
    python("-c", f"for block in {blocks!r}: exec(block, {{}})", **after_the_demo)
