"""The plans of splits with graded edits, an orbit, or edits of several kinds together."""

import json
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import editclevr_hf as ec
from editclevr_hf.builder.validate.edit_rules import check_edits
from editclevr_hf.edits.draft import RowAddress
from editclevr_hf.edits.hue import ShiftHue
from editclevr_hf.edits.scale import Scale
from editclevr_hf.edits.shares import share_of
from editclevr_hf.edits.turn import Turn
from editclevr_hf.scenes.hues import oklab
from editclevr_hf.scenes.layout import crowded_pairs
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.feasibility import check_feasible
from editclevr_hf.specs.old_manifests import upgrade_manifest
from editclevr_hf.specs.pairs import plan_pair
from editclevr_hf.specs.spec import spec_from_json

CHALLENGE = ec.Spec.load("editclevr_challenge")
EDITCLEVR = ec.Spec.load("editclevr")
GRADED = ["hue", "scale", "shift", "turn"]
EVERY_EDIT = [*EDITCLEVR.factors, "swap", "move", "add", "remove", "viewpoint", "none", *GRADED]
CUBE = {"color": "blue", "material": "metal", "size": "large", "shape": "cube", "x": 0, "y": 0}


def spec_with(world="clevr", **split):
    return ec.Spec.load("editclevr_tex").changed(
        world=world, factors={}, min_pixels=50, splits={"mine": {"size": 1, **split}}
    )


def planned(spec, split="mine", rows=12):
    return [plan_pair(spec, split, index, noise="shared") for index in range(rows)]


def broken_rules(spec, pair, split="mine"):
    return [f"{rule}: {found}" for rule, found in check_edits(spec, split, pair)]


def test_mixed_is_balanced_over_edits_kinds_and_objects():
    plan = CHALLENGE.plan_of("mixed")
    shares = [share_of(plan, RowAddress("mixed", index, 0)) for index in range(1890)]
    assert Counter(len(share.edits) for share in shares) == dict.fromkeys(range(5), 378)
    assert Counter(share.count for share in shares) == dict.fromkeys(range(7, 13), 315)
    kinds = Counter(edit for share in shares for edit in share.edits)
    assert kinds == dict.fromkeys(plan.edits, 540)


def test_a_mixed_pair_has_its_share_an_orbit_and_plain_objects():
    plan = CHALLENGE.plan_of("mixed")
    for index, pair in enumerate(planned(CHALLENGE, "mixed", 15)):
        share = share_of(plan, RowAddress("mixed", index, 0))
        *records, orbit = pair.records()
        names = [record.factor if record.kind == "attribute" else record.kind for record in records]
        assert (sorted(names), len(pair.before.objects)) == (sorted(share.edits), share.count)
        assert orbit.kind == "viewpoint" and 5 <= orbit.amount <= 30
        assert all(record.amount >= 1.5 for record in records if record.kind == "move")
        for scene in (pair.before, pair.after):
            assert 7 <= len(scene.objects) <= 12
            assert predict_masks(scene).visibility.min() >= 0.6


@pytest.mark.parametrize("kind", GRADED)
def test_a_graded_pair_changes_one_object_with_noise_and_jitter_of_its_own(kind):
    for pair in planned(spec_with(edits=kind), rows=8):
        [record] = pair.records()
        objects = zip(pair.before.objects, pair.after.objects, strict=True)
        assert [old.id for old, new in objects if old != new] == [record.object]
        assert record.kind == kind and pair.seeds[0] != pair.seeds[1]
        assert pair.before.studio.camera != pair.after.studio.camera
        assert pair.before.studio.lights != pair.after.studio.lights


def test_jitter_can_be_turned_off():
    [pair] = planned(spec_with(edits="hue", jitter=False), rows=1)
    assert pair.before.studio == pair.after.studio


def test_amounts_are_log_uniform_in_either_direction():
    pairs = planned(spec_with(edits="hue", amount=[1, 100], objects=1), rows=150)
    amounts = np.array([pair.records()[0].amount for pair in pairs])
    assert np.quantile(np.log10(amounts), [0, 0.25, 0.5, 0.75, 1]) == pytest.approx(
        [0, 0.5, 1, 1.5, 2], abs=0.2
    )
    assert 0.4 < np.mean([pair.edits[0].degrees > 0 for pair in pairs]) < 0.6


def test_no_scene_has_an_object_on_which_its_edit_could_not_show():
    for pair in planned(spec_with(edits="hue")):
        assert "gray" not in {thing.attributes["color"] for thing in pair.before.objects}
    for pair in planned(spec_with(edits="turn", amount=[30, 90])):
        assert {thing.attributes["shape"] for thing in pair.before.objects} == {"cube"}
        assert 30 <= pair.records()[0].amount <= 45


@pytest.mark.parametrize(
    "split",
    [
        {"edits": ["color", "move", "add", "remove"], "edits_per_pair": [0, 4], "orbit": [5, 30]},
        {"edits": EVERY_EDIT, "edits_per_pair": [1, 3], "jitter": True},
        {"edits": ["shape", "turn", "color", "hue"], "edits_per_pair": 3},
        {"edits": ["scale", "shift"], "edits_per_pair": [0, 2], "orbit": 10},
        {"edits": ["add"], "edits_per_pair": [0, 3], "objects": [1, 4]},
        {"edits": ["swap"], "edits_per_pair": 2},
        {"edits": ["none"], "orbit": [5, 60]},
        {"edits": ["color", "remove"], "edits_per_pair": [0, 2], "target": [{"color": "red"}]},
        {"edits": ["move", "viewpoint", "add", "color"], "jitter": True},
    ],
    ids=lambda split: "+".join(split["edits"][:4]),
)
def test_the_keys_go_together(split):
    spec = spec_with(**split)
    plan = spec.plan_of("mine")
    for pair in planned(spec):
        assert broken_rules(spec, pair) == []
        assert (pair.studio_after is not None) == plan.jitter
        for scene in (pair.before, pair.after):
            assert len(scene.objects) in spec.counts_of("mine")
            assert not any(crowded_pairs(scene, gap_only=True))
            assert not plan.visibility.hidden(scene)


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"edits": "shift", "amount": [1, 90]}, "at most 2 floor units, not 90"),
        ({"edits": "hue", "world": "clevrtex"}, "a plain colour other than gray"),
        ({"edits": "turn", "only": [{"shape": "sphere"}]}, "not round"),
        ({"edits": "turn", "amount": [0.001, 9]}, "at least 0.02 degrees of yaw, not 0.001"),
        ({"edits": "turn", "amount": [50, 90]}, "whose symmetry allows the least amount"),
        ({"edits": "hue", "target": [{"shape": "cube"}]}, "a target would tell"),
        ({"edits": "color", "orbit": 10, "distractor": 2}, "no orbit"),
        ({"edits": "viewpoint", "orbit": 10}, 'leave out "viewpoint"'),
        ({"edits": "viewpoint", "edits_per_pair": 2}, "do not fit into one pair"),
        ({"edits": "remove", "edits_per_pair": [0, 4]}, "do not fit into one pair"),
        ({"orbit": [5, 90]}, "orbit"),
        ({"edits": "turn", "only": [{"color": "red"}]}, "no two objects of a pair may be alike"),
    ],
)
def test_what_cannot_be_is_refused(split, message):
    with pytest.raises(ec.InputError, match=message):
        check_feasible(spec_with(**split))


def test_validate_names_what_is_wrong_with_a_combined_pair():
    spec = spec_with(edits="turn", amount=[10, 90])
    [pair] = planned(spec, rows=1)
    turn = pair.edits[0]
    too_far = replace(pair, edits=(Turn(turn.object, 60),))
    assert "can show at most 45" in broken_rules(spec, too_far)[0]
    assert "has no pair with the edits" in broken_rules(spec, replace(pair, edits=()))[0]
    first, second, *_ = (thing for thing in pair.before.objects if thing.id != turn.object)
    twins = replace(pair, before=pair.before.changed(first.id, attributes=second.attributes))
    assert broken_rules(spec, twins)[0].startswith("distinct objects")
    with_sphere = pair.before.changed(first.id, attributes=first.attributes | {"shape": "sphere"})
    assert "could not show" in broken_rules(spec, replace(pair, before=with_sphere))[0]


def test_a_stored_split_keeps_one_kind_of_edit_to_a_pair():
    split = {"size": 1, "edits": ["color", "move"], "edits_per_pair": [2, 3]}
    stored = {"benchmark": "editclevr", "settings": {"engine": "fast"}}
    manifest = {
        "format_version": 3,
        "splits": {"mine": stored},
        "specs": {"editclevr": {"splits": {"mine": split}}},
    }
    old = spec_from_json(json.dumps(upgrade_manifest(manifest)["specs"]["editclevr"]))
    new = ec.Spec(splits={"mine": split})
    assert {len(pair.edits) for pair in planned(old)} == {1, 2, 3}
    assert {len(pair.edits) for pair in planned(new)} == {2, 3}
    assert new.continuing(old).digest_of("mine") == old.digest_of("mine") != new.digest_of("mine")


@pytest.mark.parametrize("color", [name for name in EDITCLEVR.factors["color"] if name != "gray"])
def test_a_hue_turns_by_its_degrees_in_the_gloss_of_a_metal_too(color):
    scene = EDITCLEVR.scene([CUBE | {"color": color}])
    old, new = (frame.objects[0].body.material for frame in (scene, ShiftHue(0, -15).apply(scene)))
    angles = [math.atan2(b, a) for _, a, b in (oklab(old.color), oklab(new.color))]
    assert math.degrees(math.remainder(angles[1] - angles[0], math.tau)) == pytest.approx(-15, 0.02)
    assert new.gloss_color == new.color and max(new.color) <= 1


def test_a_negative_scale_undoes_a_positive_one():
    scene = EDITCLEVR.scene([CUBE])
    grown = Scale(0, 25).apply(scene)
    assert grown.objects[0].body.size == pytest.approx(0.875)
    assert Scale(0, -25).apply(grown) == scene


@pytest.mark.parametrize(
    ("edit", "changes", "message"),
    [
        (ShiftHue(0, 10), {"color": "gray"}, "no hue"),
        (Turn(0, 10), {"shape": "cylinder"}, "round"),
        (Scale(0, math.nan), {}, "finite"),
    ],
)
def test_an_edit_by_hand_that_cannot_show_is_refused(edit, changes, message):
    with pytest.raises(ec.InputError, match=message):
        edit.apply(EDITCLEVR.scene([CUBE | changes]))
