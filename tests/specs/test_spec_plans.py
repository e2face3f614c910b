"""The scenes that a user's spec plans, and their frames in both engines."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CLEVRTEX, EDITCLEVR, require_blender

import editclevr_hf as ec
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.feasibility import check_feasible
from editclevr_hf.specs.pairs import plan_pair

PASSES = ["depth", "normals", "amodal"]
HELD_OUT = {"color": "red", "shape": "cube"}
SPEC = ec.Spec(
    objects=[3, 5],
    factors={"color": ["red", "gray"], "shape": ["cube", "sphere"]},
    splits={
        "train": {"size": 1, "edits": ["color", "shape", "none"], "exclude": HELD_OUT},
        "new": {"size": 1, "edits": ["color", "size"], "target": HELD_OUT},
        "several": {"size": 1, "edits_per_pair": 3, "exclude": HELD_OUT},
    },
)


def changes(pair):
    both = zip(pair.before.objects, pair.after.objects, strict=True)
    return [(b.id, f) for a, b in both for f in a.attributes if a.attributes[f] != b.attributes[f]]


@given(st.sampled_from(list(SPEC.splits)), st.integers(0, 9999))
def test_exclusions_targets_and_numbers_of_edits_hold(split, index):
    pair = plan_pair(SPEC, split, index)
    assert sorted(changes(pair)) == sorted((edit.object, edit.factor) for edit in pair.edits)
    assert len(pair.edits) in {"train": (0, 1), "new": (1,), "several": (3,)}[split]
    held_out = [
        o.attributes.items() >= HELD_OUT.items()
        for s in (pair.after, pair.before)
        for o in s.objects
    ]
    assert held_out[pair.edits[0].object] if split == "new" else not any(held_out)


@pytest.mark.parametrize(
    ("edits", "objects"), [(["none"], (1, 5)), (["color", "size", "none"], (2, 3))]
)
def test_edits_and_counts_are_balanced_in_every_prefix(edits, objects):
    spec = ec.Spec(objects=objects, splits={"train": {"size": 1, "edits": edits}})
    cells = Counter(dict.fromkeys(itertools.product(edits, range(objects[0], objects[1] + 1)), 0))
    for pair in (plan_pair(spec, "train", index) for index in range(30)):
        cells[pair.edits[0].factor if pair.edits else "none", len(pair.before.objects)] += 1
        assert max(cells.values()) - min(cells.values()) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("world", ["clevr", "clevrtex"])
@pytest.mark.parametrize("resolution", [(64, 64), (320, 240)])
def test_twelve_objects_of_any_shape_fit(world, resolution):
    require_blender()
    shapes, splits = {"shape": CLEVRTEX.factors["shape"]}, {"train": {"size": 1}}
    check_feasible(
        spec := ec.Spec(
            world=world, resolution=resolution, objects=12, factors=shapes, splits=splits
        )
    )
    for pair in (plan_pair(spec, "train", index) for index in range(6)):
        for scene in (pair.before, pair.after):
            assert len(scene.objects) == 12 and predict_masks(scene).visibility.min() >= 0.25
            for a, b in itertools.combinations(scene.objects, 2):
                assert math.dist((a.x, a.y), (b.x, b.y)) >= a.body.size + b.body.size + 0.25


def test_a_higher_resolution_shows_the_same_scenes():
    sharp = EDITCLEVR.changed(resolution=[1024, 768])
    for index in range(5):
        old, new = (plan_pair(spec, "val", index).after for spec in (EDITCLEVR, sharp))
        assert [(o.position, o.attributes) for o in old.objects] == [
            (o.position, o.attributes) for o in new.objects
        ]


@pytest.mark.parametrize("resolution", [(1024, 64), (64, 1024), (337, 65), (1024, 768)])
def test_the_fast_engine_draws_any_resolution(resolution):
    scene = plan_pair(EDITCLEVR.changed(resolution=resolution), "val", 0).before
    frame, expected = ec.open_renderer("fast", 1).render(scene, 0), predict_masks(scene).labels
    assert frame.image.shape == (*resolution[::-1], 3)
    assert np.count_nonzero(frame.labels != expected) < 3 + 0.01 * np.count_nonzero(expected)
    assert frame.image[frame.labels == 0].mean() > 40


@pytest.mark.parametrize("engine", ["fast", pytest.param("cycles", marks=pytest.mark.slow)])
def test_the_passes_are_those_of_the_geometry(engine):
    if engine == "cycles":
        require_blender()
    ball = {"color": "red", "material": "metal", "size": "large", "shape": "sphere"}
    scene = EDITCLEVR.changed(resolution=[96, 128]).scene(
        [ball | {"x": 0, "y": 0}, ball | {"x": -1.5, "y": 0.9}]
    )
    frame, camera = ec.open_renderer(engine, 1).render(scene, 0, PASSES), scene.studio.camera
    rows, columns = np.nonzero(frame.labels == 1)
    rays = np.stack(
        [(columns + 0.5 - 48) / 105, (64 - rows - 0.5) / 105, -np.ones(len(rows))], axis=1
    )
    points = (
        camera.position + frame.passes["depth"][rows, columns, None] / 1000 * rays @ camera.axes
    )
    normals = frame.passes["normals"] / 127.5 - 1
    assert np.abs((points - (0, 0, 0.7)) / 0.7 - normals[rows, columns]).max() < 0.05
    assert normals[80, 48] == pytest.approx([0, 0, 1], abs=0.01)
    alone = predict_masks(
        EDITCLEVR.changed(resolution=[96, 128]).scene([ball | {"x": -1.5, "y": 0.9}])
    ).labels
    whole = frame.passes["amodal"] >> 1
    assert np.count_nonzero(whole != alone) < 3 and whole[frame.labels == 1].sum() > 20


@pytest.mark.slow
@pytest.mark.parametrize("world", ["clevr", "clevrtex"])
def test_the_engines_agree_on_every_pass(world):
    require_blender()
    shapes, splits = {"shape": CLEVRTEX.factors["shape"]}, {"train": {"size": 1}}
    spec = ec.Spec(world=world, resolution=(200, 100), objects=10, factors=shapes, splits=splits)
    scene = plan_pair(spec, "train", 0).before
    frames = cycles, fast = [
        ec.open_renderer(e, 16).render(scene, 0, PASSES) for e in ("cycles", "fast")
    ]
    for name, tolerance in {"depth": 10, "normals": 6, "amodal": 0}.items():
        first, second = (frame.passes[name].astype(int) for frame in frames)
        close = np.abs(first - second) <= tolerance
        assert close.mean() > 0.99 and close[cycles.labels > 0].mean() > 0.95, name
    assert np.median(np.abs(cycles.image - fast.image.astype(float))[cycles.labels > 0]) < 8
    assert np.array_equal(ec.open_renderer("cycles", 16).render(scene, 0).image, cycles.image)


def test_more_samples_give_clean_frames():
    scene = plan_pair(EDITCLEVR.changed(resolution=[80, 64]), "val", 0).before

    def noise(samples):
        first, second = (ec.open_renderer("fast", samples).render(scene, seed) for seed in (0, 1))
        return np.median(np.abs(first.image - second.image.astype(float))[first.labels > 0])

    assert noise(256) <= 1 < noise(4) / 5
