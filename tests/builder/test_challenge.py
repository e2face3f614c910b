"""Building EditCLEVR-Challenge, and rendering its edits with both engines."""

import json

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
from editclevr_hf.results.benchmark import why_not_the_benchmark
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.scenes.hues import oklab
from editclevr_hf.specs.spec import spec_from_json

pytestmark = pytest.mark.slow

CHALLENGE = ec.Spec.load("editclevr_challenge")


def test_the_build_is_sound(challenge):
    sizes = {name: split.rows for name, split in open_source(challenge).manifest.splits.items()}
    assert sizes == {"train": 80} | dict.fromkeys(CHALLENGE.splits, 8) | {"mixed": 16}
    assert ec.validate(challenge) == []


def test_a_folder_opens_and_grows_after_the_built_in_spec_has_changed(tmp_path, monkeypatch):
    keys = CHALLENGE.to_dict()
    keys["splits"]["graded_turn"]["amount"] = [20, 30]
    earlier = spec_from_json(json.dumps(keys)).stored_under(CHALLENGE.name)
    options = {"benchmark": CHALLENGE.name, "splits": "graded_turn", "samples": 1, "workers": 1}
    with monkeypatch.context() as patch:
        patch.setattr("editclevr_hf.builder.generate.build._spec_for", lambda *_: earlier)
        ec.build(tmp_path, scale=0.001, **options)
    manifest = json.loads((tmp_path / "editclevr.json").read_text())
    del manifest["specs"][CHALLENGE.name]["stored_as"]  # it was the built-in one at the time
    (tmp_path / "editclevr.json").write_text(json.dumps(manifest))

    assert ec.build(tmp_path, scale=0.002, **options) == {"graded_turn": 2}  # it needs no train
    assert ec.validate(tmp_path) == []
    result = ec.ask("no-change", tmp_path)
    assert all(20 <= row["amount"] <= 30 for row in result.rows)
    assert "changed spec" in why_not_the_benchmark(ScoredSuite(result, "graded_turn"))


def test_a_batch_may_mix_rows_with_offsets_and_rows_without(challenge):
    graded, plain = (stored_rows(challenge, split)[0] for split in ("graded_hue", "train"))
    assert "hue_offset" in ec.collate([graded])["objects_before"]
    assert ec.collate([graded, plain])["objects_before"]["color"].shape == (2, 12)


@pytest.mark.parametrize("config", CHALLENGE.splits)
def test_a_row_renders_again_exactly_with_any_spec_of_its_world(challenge, config):
    row = load_dataset(str(challenge), config, split="test")[1]
    assert row["seed_before"] != row["seed_after"]
    [again] = ec.render_pairs([ec.pair_from_row(row)], samples=1)
    for column in ("edits", "image_before", "image_after", "mask_after"):
        assert again[column] == row[column]
    assert ec.pair_from_row(again) == ec.pair_from_row(row)


def test_a_row_of_tensors_keeps_its_seeds(challenge):
    rows = load_dataset(str(challenge), "graded_hue", split="test")
    assert ec.pair_from_row(rows.with_format("torch")[0]).seeds == ec.pair_from_row(rows[0]).seeds


def test_validate_finds_an_offset_that_no_edit_explains_and_missing_jitter(challenge):
    settings = open_source(challenge).manifest.splits["graded_hue"].settings
    row = stored_rows(challenge, "graded_hue")[0]
    row["objects_after"][row["edited_object"] - 1]["hue_offset"] += 1
    row |= {"camera_after": row["camera_before"], "lights_after": row["lights_before"]}
    rules = {rule for rule, _ in check_row(CHALLENGE, "graded_hue", row, settings)}
    assert {"edits", "jitter"} <= rules


def test_a_stream_has_the_offsets_of_every_object():
    row = next(iter(ec.fresh_pairs("graded_scale")))
    assert [edit["kind"] for edit in row["edits"]] == ["scale"]
    assert all(thing["size_ratio"] != 1 for thing in row["objects_before"])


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
