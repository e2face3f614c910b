"""What every world must allow, whether it is built in or registered from outside."""

import shutil
from dataclasses import replace

import pytest
from conformance.pair_benchmarks import Knower, registered
from datasets import load_dataset
from support import require_blender
from toys import toy_world

import editclevr_hf as ec
from editclevr_hf.builder.validate import dataset
from editclevr_hf.specs.worlds import BUILT_IN_WORLDS, register_world

NEED_BLENDER = {"clevrtex"}
WORLDS = [
    pytest.param(name, marks=[pytest.mark.slow] if name in NEED_BLENDER else [])
    for name in (*BUILT_IN_WORLDS, "sweets")
]
SPLITS = {
    "train": {"size": 30},
    "attributes": {"size": 4},
    "scenes": {"size": 6, "edits": ["swap", "move", "add", "remove", "viewpoint", "none"]},
}


@pytest.fixture(scope="module", autouse=True)
def toy():
    with registered(toy_world):
        yield


@pytest.fixture(scope="module", params=WORLDS)
def spec(request, toy):
    if request.param in NEED_BLENDER:
        require_blender()
    return ec.Spec(world=request.param, resolution=(96, 72), splits=SPLITS)


@pytest.fixture(scope="module")
def folder(spec, tmp_path_factory):
    folder = tmp_path_factory.mktemp(spec.world)
    ec.build(folder, spec=spec, workers=1)
    return folder


@pytest.mark.slow
def test_the_build_is_sound_in_validates_pool_and_is_shown(spec, folder, monkeypatch):
    monkeypatch.setattr(dataset, "_ROWS_WORTH_A_POOL", 0)
    assert ec.validate(folder) == []
    assert ec.show(folder).height > 6 * 72
    assert ec.Spec.load(folder) == spec


def test_its_rows_name_its_values_and_give_their_pairs_again(spec, folder):
    rows = load_dataset(str(folder), split="attributes")
    for factor, values in spec.factors.items():
        assert rows.features["objects_before"].feature[factor].names == list(values)
    for row in ec.with_text(rows):
        assert row["new_value"] in row["instruction"]
        [again] = ec.render_pairs([ec.pair_from_row(row)], spec)
        assert again["image_after"] == row["image_after"]
    assert next(iter(ec.fresh_pairs(spec=folder))).keys() == rows[0].keys()


@pytest.mark.slow
def test_encoders_are_scored_from_the_folder_and_from_memory(folder, tmp_path):
    for data in (dict(load_dataset(str(folder))), folder):
        perfect = ec.run(ec.baseline("ground-truth"), data, probe_c=1e4)
        assert perfect.flat()["attributes/sgia"] == perfect.flat()["scenes/sgia_all"] == 1
    pixels = ec.run(ec.baseline("pixels"), folder)
    assert "attributes" in ec.table([perfect, pixels])
    for page in ec.report([perfect, pixels], tmp_path)[:2]:
        assert "attributes" in page.read_text("utf-8")


def test_vision_language_models_are_asked_in_its_words(spec, folder):
    knower = Knower(folder)
    figures = ec.ask(knower, folder, "changes", name="knower").flat()
    assert figures["attributes/change_exact"] == figures["scenes/change_exact"] == 1
    [prompt] = knower.prompts
    assert all(value in prompt for values in spec.factors.values() for value in values)


def test_a_folder_of_an_unregistered_world_says_how_to_open_it(spec, folder, tmp_path):
    manifest = shutil.copytree(folder, tmp_path / "copy") / "editclevr.json"
    manifest.write_text(manifest.read_text().replace(f'"{spec.world}"', '"garden"'))
    with pytest.raises(ec.InputError, match=r"unknown world 'garden'.*register_world"):
        ec.validate(manifest.parent)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("clevr", {}, "built-in world"),
        ("Sweets", {}, "lower case"),
        ("mine", {"factors": {"flavor": ("lime",)}}, "unknown flavor 'lime'"),
        ("mine", {"factors": {"position": ("left",)}}, "cannot be called position"),
    ],
)
def test_a_world_that_rows_could_not_hold_is_refused(name, changes, cause):
    with pytest.raises(ec.InputError, match=cause):
        register_world(name, replace(toy_world.SWEETS, **changes))
