"""Whatever a user calls a split or a colour, the spec is as good as a built-in one."""

import json
import shutil
import unicodedata

import pytest
from datasets import load_dataset
from support import editclevr

import editclevr_hf as ec

pytestmark = pytest.mark.slow

SPEC = """
resolution = [96, 72]
objects = 3

[factors]
color = ["red", "gray", "Türkis"]

[colors]
"türkis" = [0, 180, 170]

[splits]
train = { size = 12, exclude = [{ color = "türkis", shape = "cube" }] }
lock = { size = 2, exclude = [{ color = "türkis", shape = "cube" }] }
draft = { size = 1, edits = ["none"] }

[splits.test_new]
size = 3
edits = ["color"]
exclude = [{ color = "türkis", shape = "cube" }]
target = [{ color = "türkis", shape = "cube" }]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("own_names")
    (root / "mine.toml").write_text(unicodedata.normalize("NFD", SPEC), "utf-8")
    ec.build(root / "mine", spec=root / "mine.toml", workers=1)
    return root / "mine"


def test_each_suite_is_a_config(folder):
    assert ec.validate(folder) == []
    for suite, size in {"lock": 2, "draft": 1, "test_new": 3}.items():
        assert list(load_dataset(str(folder), suite, split="test")["suite"]) == [suite] * size


def test_an_excluded_target_appears_only_through_the_edit(folder):
    vocabulary = ec.Spec.load(folder).vocabulary
    for row in load_dataset(str(folder), "test_new", split="test"):
        counts = [
            sum(
                {"türkis", "cube"} <= set(vocabulary.attributes_of(thing).values())
                for thing in row[f"objects_{frame}"]
            )
            for frame in ("before", "after")
        ]
        assert counts == [0, 1] and row["new_value"] == "türkis"
        assert "türkis" in ec.with_text(row)["instruction"]


def test_a_name_with_an_umlaut_reaches_the_report(folder, tmp_path, capsys):
    assert editclevr("spec", folder) == 0
    assert "türkis" in capsys.readouterr().out
    assert "türkis" in (folder / "README.md").read_text("utf-8")
    ec.report([ec.run(ec.baseline("pixels"), folder)], tmp_path, data=folder)
    assert "türkis" in (tmp_path / "report.html").read_text("utf-8")


def test_a_stored_spec_with_a_mistake_opens_and_grows(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "old")
    manifest = json.loads((copy / "editclevr.json").read_bytes())
    manifest["specs"]["editclevr"]["conditions"] = {"unused": {"only": [{"color": ["green"]}]}}
    (copy / "editclevr.json").write_text(json.dumps(manifest))
    (tmp_path / "old.toml").write_text(ec.Spec.load(copy).to_toml(), "utf-8")
    with pytest.raises(ec.InputError, match="no object can be green"):
        ec.Spec.load(tmp_path / "old.toml")
    assert ec.build(copy, spec=tmp_path / "old.toml", splits=["lock"], scale=2) == {"lock": 4}


def test_an_endless_stream_is_refused_and_a_part_of_it_is_scored(folder):
    stream = ec.fresh_pairs("test_new", spec=folder).with_format("torch")
    with pytest.raises(ec.InputError, match="never ends"):
        ec.ask("no-change", ec.with_text(stream), "changes")
    assert ec.ask("no-change", stream.take(2), "changes").suites["test_new"]["unparsed"]["n"] == 2
