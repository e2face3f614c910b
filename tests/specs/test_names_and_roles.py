"""A spec has a name, and each of its splits a role."""

import json
import shutil

import pytest
from datasets import load_dataset
from released.samples import RELEASED
from support import EDITCLEVR

import editclevr_hf as ec
from editclevr_hf.data.in_memory import open_tables
from editclevr_hf.specs.pairs import pair_id
from editclevr_hf.specs.spec import BUILT_IN, built_in_file

SMALL = "resolution = [64, 64]\n[splits.train]\nsize = 2\n"


def load(folder, stem, text):
    (folder / f"{stem}.toml").write_text(text)
    return ec.Spec.load(folder / f"{stem}.toml")


def test_a_name_is_the_key_or_the_files_stem_and_changes_no_id(tmp_path):
    by_stem = load(tmp_path, "My Shapes", SMALL)
    by_key = load(tmp_path, "other", 'name = "blocks"\n' + SMALL)
    unnamed = ec.Spec(resolution=(64, 64), splits={"train": {"size": 2}})
    specs = by_stem, by_key, unnamed
    assert [spec.name for spec in specs] == ["my_shapes", "blocks", "custom"]
    assert len({pair_id(spec, "train", 0, 0) for spec in specs}) == 1


@pytest.mark.parametrize("name", BUILT_IN)
def test_only_a_built_in_spec_has_its_name(tmp_path, name):
    text = built_in_file(name).read_text("utf-8")
    assert ec.Spec.load(name).name == load(tmp_path, "copy", text).name == name
    changed = text.replace("objects = [3, 6]", "objects = [3, 5]")
    assert load(tmp_path, name, changed).name == f"{name}_custom"
    assert ec.Spec.load(name).changed(objects=[3, 5], name=name.upper()).name == f"{name}_custom"
    assert ec.Spec.load(name).changed(objects=[3, 5]).name == "custom"


def test_the_manifest_stores_any_spec_with_its_name(tiny_original, tmp_path):
    manifest = json.loads((tiny_original / "editclevr.json").read_bytes())
    assert manifest["format_version"] == 4
    assert ec.Spec(**manifest["specs"]["editclevr"]) == EDITCLEVR
    ec.build(tmp_path / "data", spec=load(tmp_path, "blocks", SMALL), workers=1)
    assert ec.Spec.load(tmp_path / "data").name == "blocks"


@pytest.mark.parametrize(
    ("name", "keys", "role"),
    [
        ("validation", {}, "val"),
        ("valid", {}, "val"),
        ("dev", {}, "val"),
        ("mine_validation", {"suite": "mine"}, "val"),
        ("mine_validation", {}, "test"),
        ("validation", {"role": "test"}, "test"),
        ("pretraining", {"role": "train"}, "train"),
    ],
)
def test_a_role_is_the_key_or_follows_from_the_name(name, keys, role):
    spec = ec.Spec(splits={name: {"size": 1, **keys}})
    assert spec.role_of(name) == role
    assert bool(spec.suites) == (role == "test")


def test_two_validation_splits_are_refused():
    with pytest.raises(ec.InputError, match="both val and dev"):
        EDITCLEVR.changed(splits={"val": {"size": 1}, "dev": {"size": 1}})


@pytest.mark.parametrize("name", ["validation", "valid", "dev"])
def test_a_users_validation_split_is_not_scored(tiny_original, name):
    rows = load_dataset(str(tiny_original), "atomic_id")
    spec = open_tables({name: rows["val"], "test": rows["test"]}).spec_of("test")
    assert spec.test_splits == ["test"]


def test_a_stored_test_suite_called_validation_stays_one(tmp_path):
    folder = shutil.copytree(RELEASED / "2f3115f/own-spec", tmp_path / "data")
    file = RELEASED / "2f3115f/own-spec.toml"
    assert "validation" in ec.Spec.load(folder).suites
    ec.build(folder, spec=file, scale=0.1, workers=1)
    assert "validation" in ec.Spec.load(folder).suites
    assert "validation" not in ec.Spec.load(file).suites
