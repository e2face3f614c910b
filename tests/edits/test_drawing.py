"""What each kind of edit draws, and the specs that it refuses."""

import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CLEVRTEX, EDITCLEVR, require_blender

import editclevr_hf as ec
from editclevr_hf.edits.add import Add
from editclevr_hf.language.programs import relationships_in
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.pairs import plan_pair

PLUS, TEX = ec.Spec.load("editclevr_plus"), ec.Spec.load("editclevr_tex")


def plans(split, count):
    return [plan_pair(PLUS, split, index) for index in range(count)]


def kinds(scene):
    return [thing.attributes for thing in scene.objects]


@given(st.sampled_from(list(PLUS.splits)), st.integers(0, 1999))
def test_both_frames_keep_cogent_a_their_spacing_and_their_visibility(split, index):
    pair = plan_pair(PLUS, split, index)
    for scene in (pair.before, pair.after):
        assert 3 <= len(scene.objects) <= 6 and predict_masks(scene).visibility.min() >= 0.25
        assert all(map(EDITCLEVR.types["train"].world.allows, kinds(scene)))
        for a, b in itertools.combinations(scene.objects, 2):
            assert math.dist((a.x, a.y), (b.x, b.y)) >= a.body.size + b.body.size + 0.25
            assert np.abs(scene.studio.camera.ground_axes @ (a.x - b.x, a.y - b.y)).min() >= 0.4


@pytest.mark.parametrize(
    ("spec", "digest"),
    [(PLUS, "69bb1cca465ccaba"), pytest.param(TEX, "88d11579afb4f30d", marks=pytest.mark.slow)],
)
def test_seeds_keep_planning_the_same_pairs(spec, digest):
    if spec is TEX:
        require_blender()
    pairs = [plan_pair(spec, split, index) for split in spec.splits for index in range(3)]
    told = [
        [
            (thing.id, thing.attributes, round(thing.x, 4), round(thing.y, 4))
            for thing in scene.objects
        ]
        + [*(round(value, 4) for value in scene.studio.camera.position), *pair.seeds]
        for pair in pairs
        for scene in (pair.before, pair.after)
    ]
    assert digest_of(json.dumps(told, sort_keys=True))[:16] == digest


def test_several_edits_are_balanced_by_their_number_and_their_spread():
    cells = Counter(
        (len(pair.edits), len({edit.object for edit in pair.edits}) == 1)
        for pair in plans("multi_edit", 32)
    )
    assert cells == dict.fromkeys(itertools.product((2, 3), (False, True)), 8)


def test_a_swap_keeps_the_scenes_values_and_changes_its_types():
    pairs = plans("swap", 16)
    assert Counter(pair.edits[0].factor for pair in pairs) == dict.fromkeys(PLUS.factors, 4)
    for before, after in ((kinds(pair.before), kinds(pair.after)) for pair in pairs):
        assert all(
            Counter(k[f] for k in before) == Counter(k[f] for k in after) for f in PLUS.factors
        )
        assert Counter(map(str, before)) != Counter(map(str, after))


def test_a_move_flips_a_relation_and_an_orbit_keeps_its_circle():
    for pair in plans("move", 12):
        assert relationships_in(pair.before) != relationships_in(pair.after)
        assert (pair.before.places != pair.after.places).any(axis=1).sum() == 1
    turns = []
    for pair in plans("viewpoint", 12):
        old, new = (complex(*s.studio.camera.position[:2]) for s in (pair.before, pair.after))
        assert abs(new / old) == pytest.approx(1) and pair.before.objects == pair.after.objects
        turns.append(np.angle(new / old, deg=True))
    assert 10 <= min(map(abs, turns)) <= max(map(abs, turns)) <= 60 and min(turns) < 0 < max(turns)


def test_neither_its_id_nor_its_place_tells_which_object_comes_or_goes():
    extreme = Counter()
    for pair in plans("add_remove", 120):
        fuller, added = (
            max(pair.before.objects, pair.after.objects, key=len),
            isinstance(pair.edits[0], Add),
        )
        ids, own = [thing.id for thing in fuller], pair.edits[0].object
        extreme.update({"added": added, "first": own == ids[0], "last": own == ids[-1]})
        extreme.update({"least": own == min(ids), "most": own == max(ids)})
        assert max(ids) >= len(ids)
    assert extreme.pop("added") == 60 and all(12 < count < 40 for count in extreme.values())


@pytest.mark.slow
def test_a_textured_edit_turns_an_allowed_type_into_a_held_out_one():
    require_blender()
    medium, cood = (CLEVRTEX.types[f"clevrtex_{name}_test"].world for name in ("medium", "cood"))
    for split, index in itertools.product(("tex_id_test", "tex_cood"), range(9)):
        pair = plan_pair(TEX, split, index)
        assert all(map(medium.allows, kinds(pair.before)))
        for thing in pair.after.objects:
            held_out = split == "tex_cood" and thing.id == pair.edits[0].object
            assert (cood if held_out else medium).allows(thing.attributes)


@pytest.mark.parametrize(
    ("split", "cause"),
    [
        ({"edits": "add", "objects": 4}, "need a range of objects"),
        ({"edits": "move", "objects": [1, 3]}, "needs two objects"),
        (
            {"edits": "swap", "only": {"shape": "cube", "size": "small", "material": "metal"}},
            "no swap",
        ),
        ({"edits": "swap", "edits_per_pair": 2, "one_kind_per_pair": True}, "without swaps"),
        ({"edits": "viewpiont"}, "Did you mean 'viewpoint'"),
    ],
)
def test_edits_that_cannot_be_made_are_refused(split, cause):
    with pytest.raises(ec.InputError, match=cause):
        EDITCLEVR.changed(splits={"train": {"size": 1, **split}})
