"""The rules of the benchmark, stated here again without the planner's own helpers."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EDITCLEVR

import editclevr_hf as ec
from editclevr_hf import Add, Move, MoveCamera, Pair, Remove, SetAttribute
from editclevr_hf.scenes import layout
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.pairs import pair_id, plan_pair

FIRST, SECOND = {"gray", "blue", "brown", "yellow"}, {"red", "green", "purple", "cyan"}
PALETTES = {"A": {"cube": FIRST, "cylinder": SECOND}, "B": {"cube": SECOND, "cylinder": FIRST}}
splits = st.sampled_from(list(EDITCLEVR.splits))
indices = st.integers(0, 9999)
seeds = st.integers(0, 2**40)


def thing(shape, size="large", x=0.0, y=0.0):
    return {"color": "gray", "material": "rubber", "size": size, "shape": shape, "x": x, "y": y}


@given(splits, indices, seeds)
def test_both_frames_obey_palettes_spacing_and_visibility(split, index, seed):
    pair = plan_pair(EDITCLEVR, split, index, seed)
    palettes = PALETTES["B" if split == "test_cogent" else "A"]
    for scene in (pair.before, pair.after):
        assert 3 <= len(scene.objects) <= 6
        for placed in scene.objects:
            assert placed.attributes["color"] in palettes.get(
                placed.attributes["shape"], FIRST | SECOND
            )
            assert max(abs(placed.x), abs(placed.y)) <= 3
        x, y, _ = scene.studio.camera.position
        axes = np.array([[x, y], [-y, x]]) / math.hypot(x, y)
        for a, b in itertools.combinations(scene.objects, 2):
            radii = sum({"small": 0.35, "large": 0.7}[o.attributes["size"]] for o in (a, b))
            assert math.dist((a.x, a.y), (b.x, b.y)) - radii >= 0.25
            assert np.abs(axes @ (a.x - b.x, a.y - b.y)).min() >= 0.4 - 1e-9
        predicted = predict_masks(scene)
        assert predicted.visible.min() >= 50 and predicted.visibility.min() >= 0.25


@given(splits, indices, seeds)
def test_only_the_edited_attribute_and_the_render_seed_change(split, index, seed):
    pair = plan_pair(EDITCLEVR, split, index, seed)
    both = list(zip(pair.before.objects, pair.after.objects, strict=True))
    changed = [
        (i, factor)
        for i, (old, new) in enumerate(both)
        for factor in EDITCLEVR.factors
        if old.attributes[factor] != new.attributes[factor]
    ]
    assert changed == [(edit.object, edit.factor) for edit in pair.edits]
    assert len(changed) == (0 if split == "test_noop" else 1)
    assert all((a.x, a.y, a.rotation) == (b.x, b.y, b.rotation) for a, b in both)
    assert pair.before.studio == pair.after.studio
    assert pair.seeds[0] != pair.seeds[1]


@given(indices, seeds)
def test_a_hard_distractor_shares_three_attributes(index, seed):
    pair = plan_pair(EDITCLEVR, "test_hard", index, seed)
    others = [set(placed.attributes.items()) for placed in pair.before.objects]
    target = others.pop(pair.edits[0].object)
    assert max(len(target & other) for other in others) >= 3


@pytest.mark.parametrize("split", ["train", "test_hard", "test_cogent"])
def test_every_prefix_is_balanced_so_no_run_can_fail_at_its_end(split):
    cells = Counter(dict.fromkeys(itertools.product(EDITCLEVR.factors, range(3, 7)), 0))
    for index in range(50):
        pair = plan_pair(EDITCLEVR, split, index, 5)
        cells[pair.edits[0].factor, len(pair.before.objects)] += 1
        assert max(cells.values()) - min(cells.values()) <= 1


def test_a_row_depends_on_seed_split_and_index_alone():
    forwards = [plan_pair(EDITCLEVR, "val", index) for index in range(5)]
    assert forwards == [plan_pair(EDITCLEVR, "val", index) for index in reversed(range(5))][::-1]
    assert forwards[0] not in (plan_pair(EDITCLEVR, "val", 0, 1), plan_pair(EDITCLEVR, "train", 0))
    rows = itertools.product(EDITCLEVR.splits, (0, 1), (0, 1))
    assert len({pair_id(EDITCLEVR, split, index, seed) for split, index, seed in rows}) == 24


@given(indices)
def test_no_edit_jitter_moves_the_studio_a_little(index):
    pair = plan_pair(EDITCLEVR, "test_noop", index, noop_jitter=True)
    before, after = pair.before.studio, pair.after.studio
    assert 0 < np.abs(np.subtract(before.camera.position, after.camera.position)).max() <= 0.075
    for old, new in zip(before.lights, after.lights, strict=True):
        assert 0 < np.abs(np.subtract(old.position, new.position)).max() <= 0.15


def test_ood_core_is_about_a_sixth_and_all_colour_edits():
    core = []
    for index in range(240):
        pair = plan_pair(EDITCLEVR, "test_cogent", index)
        before = [placed.attributes for placed in pair.before.objects]
        after = [placed.attributes for placed in pair.after.objects]
        if EDITCLEVR.vocabulary.is_core(before, after):
            core.append(pair.edits[0].factor)
    assert set(core) == {"color"} and 28 <= len(core) <= 52


def test_a_cube_made_by_an_edit_is_as_large_as_any_other():
    edited = SetAttribute(0, "shape", "cube").apply(EDITCLEVR.scene([thing("sphere")])).objects[0]
    assert edited.body == EDITCLEVR.scene([thing("cube")]).objects[0].body
    assert edited.body.shape.mesh.vertices.max() * edited.body.size == pytest.approx(0.7 / 2**0.5)


def test_a_hidden_object_keeps_its_label_to_itself():
    objects = thing("cylinder"), thing("sphere", "small", -0.8, 0.7), thing("cube", x=2, y=2)
    assert np.unique(predict_masks(EDITCLEVR.scene(objects)).labels).tolist() == [0, 1, 3]


def test_yaw_is_uniform_in_radians():
    yaws = [o.rotation for i in range(100) for o in plan_pair(EDITCLEVR, "train", i).before.objects]
    counts, _ = np.histogram(yaws, 4, (0, math.tau))
    assert counts.sum() == len(yaws) and counts.min() > len(yaws) / 6


def test_an_impossible_layout_gives_up():
    scene = EDITCLEVR.scene([thing("sphere")] * 12)
    with pytest.raises(layout.LayoutError, match="5 tries"):
        layout.arrange(np.random.RandomState(0), scene, layout.VisibilityRule(50_000), tries=5)


def test_edits_apply_in_order_and_objects_keep_their_ids():
    scene = EDITCLEVR.scene([thing("sphere"), thing("cube", x=2)])
    added = Add(2, scene.objects[0].attributes, 0, 2)
    edits = (
        Remove(0),
        Move(1, -1, 1),
        added,
        SetAttribute(2, "color", "red"),
        MoveCamera((7, 7, 5)),
    )
    after = Pair(scene, edits).after
    assert [(o.id, o.x, o.y, o.attributes["color"]) for o in after.objects] == [
        (1, -1, 1, "gray"),
        (2, 0, 2, "red"),
    ]
    assert (after.studio.camera.position, after.studio.lights) == ((7, 7, 5), scene.studio.lights)
    for edit, cause in [
        (Move(0, 1, 1), "no object 0"),
        (added, "same id"),
        (SetAttribute(1, "size", "red"), "no size"),
    ]:
        with pytest.raises(ec.InputError, match=cause):
            edit.apply(after)


def test_a_layout_is_checked_again_in_a_frame_where_an_object_has_moved():
    def with_a_collision(scene):
        return [scene, Move(0, scene.objects[1].x, scene.objects[1].y).apply(scene)]

    scene, rule = EDITCLEVR.scene([thing("sphere")] * 2), layout.VisibilityRule(50)
    with pytest.raises(layout.LayoutError):
        layout.arrange(np.random.RandomState(0), scene, rule, with_a_collision, tries=5)
