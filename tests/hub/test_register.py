"""The bare names, which load from any folder."""

import json
import time
from pathlib import Path

import datasets
import pytest
from support import OFFLINE, checksums, editclevr, python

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
