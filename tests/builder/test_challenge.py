"""Building EditCLEVR-Challenge, and rendering its edits with both engines."""

import numpy as np
import pytest
from datasets import load_dataset
from support import require_blender, stored_rows

import editclevr_hf as ec
from editclevr_hf.builder.validate.pair_rules import check_row
from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.pair_rows import make_row
from editclevr_hf.edits.hue import ShiftHue
from editclevr_hf.hub.download import open_source
from editclevr_hf.scenes.hues import oklab

pytestmark = pytest.mark.slow

CHALLENGE = ec.Spec.load("editclevr_challenge")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("challenge")
    sizes = ec.build(folder, benchmark="editclevr_challenge", scale=0.002, samples=1, workers=1)
    assert sizes == {"train": 20} | dict.fromkeys(CHALLENGE.splits, 2) | {"mixed": 4}
    return folder


def test_the_build_is_sound(folder):
    assert ec.validate(folder) == []


@pytest.mark.parametrize("config", CHALLENGE.splits)
def test_a_row_renders_again_exactly_with_any_spec_of_its_world(folder, config):
    row = load_dataset(str(folder), config, split="test")[1]
    assert row["seed_before"] != row["seed_after"]
    [again] = ec.render_pairs([ec.pair_from_row(row)], samples=1)
    for column in ("edits", "image_before", "image_after", "mask_after"):
        assert again[column] == row[column]
    assert ec.pair_from_row(again) == ec.pair_from_row(row)


def test_a_row_of_tensors_keeps_its_seeds(folder):
    rows = load_dataset(str(folder), "graded_hue", split="test")
    assert ec.pair_from_row(rows.with_format("torch")[0]).seeds == ec.pair_from_row(rows[0]).seeds


def test_validate_finds_an_offset_that_no_edit_explains_and_missing_jitter(folder):
    settings = open_source(folder).manifest.splits["graded_hue"].settings
    row = stored_rows(folder, "graded_hue")[0]
    row["objects_after"][row["edited_object"] - 1]["hue_offset"] += 1
    row |= {"camera_after": row["camera_before"], "lights_after": row["lights_before"]}
    rules = {rule for rule, _ in check_row(CHALLENGE, "graded_hue", row, settings)}
    assert {"edits", "jitter"} <= rules


def test_a_stream_has_the_offsets_of_every_object():
    row = next(iter(ec.fresh_pairs("graded_scale")))
    assert [edit["kind"] for edit in row["edits"]] == ["scale"]
    assert all(thing["size_ratio"] != 1 for thing in row["objects_before"])


def test_graded_suites_alone_need_no_train_split(tmp_path):
    options = {"scale": 0.001, "samples": 1, "workers": 1}
    sizes = ec.build(tmp_path, benchmark="editclevr_challenge", splits="graded_turn", **options)
    assert sizes == {"graded_turn": 1}


@pytest.mark.parametrize("engine", ["fast", "cycles"])
def test_an_engine_shows_the_edits_in_either_world(engine):
    require_blender()
    renderer, settings = ec.open_renderer(engine, 2), Settings(engine, samples=2)
    for world, edits in [("clevr", ["hue"]), ("clevrtex", [])]:
        edits += ["scale", "shift", "turn"]
        split = {"size": 1, "edits": edits, "edits_per_pair": len(edits), "objects": 4}
        spec = ec.Spec(world=world, resolution=(160, 120), splits={"every": split})
        row = decode_row(make_row(spec, "every", 0, settings, renderer))
        assert list(check_row(spec, "every", row, settings)) == []

    ball = {"color": "red", "material": "rubber", "size": "large", "shape": "sphere"}
    scene = CHALLENGE.changed(resolution=(96, 72)).scene([ball | {"x": 0, "y": 0}])
    hues = []
    for frame in renderer.render_pair(ec.Pair(scene, (ShiftHue(0, 30),))):
        _, a, b = oklab(((frame.image[frame.labels == 1] / 255) ** 2.2).mean(axis=0))
        hues.append(np.degrees(np.arctan2(b, a)))
    assert hues[1] - hues[0] == pytest.approx(30, abs=6)


def test_cycles_renders_the_same_after_forgetting_its_materials(monkeypatch):
    require_blender()
    from editclevr_hf.render.cycles import stage

    ball = {"color": "red", "material": "metal", "size": "large", "shape": "sphere", "x": 0, "y": 0}
    scene = CHALLENGE.changed(resolution=(64, 64)).scene([ball])
    renderer = ec.open_renderer("cycles", 1)
    first = renderer.render(scene, 0).image
    monkeypatch.setattr(stage, "_MAX_MATERIALS", 0)
    assert np.array_equal(renderer.render(scene, 0).image, first)
