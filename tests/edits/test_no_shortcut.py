"""A classifier that knows all about one frame cannot tell which of its objects is edited."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict

import editclevr_hf as ec
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.pairs import plan_pair

pytestmark = pytest.mark.slow

CHALLENGE = ec.Spec.load("editclevr_challenge")
# Only obvious edits, since those would leak the most.
OBVIOUS = {"hue": [15, 30], "scale": [20, 40], "shift": [0.5, 1], "turn": [20, 45]}
SPLITS = {
    kind: {"size": 1, "condition": "A", "edits": kind, "amount": amount}
    for kind, amount in OBVIOUS.items()
}
SPEC = CHALLENGE.changed(splits=SPLITS | {"mixed": CHALLENGE.to_dict()["splits"]["mixed"]})
PAIRS = 200
LIMIT = 3  # standard errors above chance


@cache
def pairs_of(split):
    return [plan_pair(SPEC, split, index) for index in range(PAIRS)]


def true_attributes(scene):
    """List each object's labels, offsets, pose, room, visibility, place in the list and id."""
    masks, sizes = predict_masks(scene), np.array([thing.body.size for thing in scene.objects])
    distances = np.linalg.norm(scene.places[:, None] - scene.places, axis=2)
    np.fill_diagonal(distances, np.inf)
    gaps = distances - sizes - sizes[:, None]
    return [
        [
            *SPEC.vocabulary.class_ids(thing.attributes).values(),
            *(thing.hue_offset, abs(thing.hue_offset)),
            *(thing.size_ratio, abs(np.log(thing.size_ratio))),
            *(thing.x, thing.y, max(abs(thing.x), abs(thing.y)), thing.rotation),
            *(distances[index].min(), gaps[index].min()),
            *(masks.visibility[index], masks.visible[index]),
            *(index / len(sizes), thing.id),
        ]
        for index, thing in enumerate(scene.objects)
    ]


def edited_ids(pair):
    return {edit.object for edit in pair.edits}


def lead_over_chance(scenes, ids):
    """Return by how many standard errors the classifier's first choice beats a guess."""
    features, edited, groups = [], [], []
    for number, (scene, its_ids) in enumerate(zip(scenes, ids, strict=True)):
        features += true_attributes(scene)
        edited += [thing.id in its_ids for thing in scene.objects]
        groups += [number] * len(scene.objects)
    edited, groups = np.array(edited), np.array(groups)
    forest = ExtraTreesClassifier(20, min_samples_leaf=5, max_features=0.5, random_state=0)
    scores = cross_val_predict(
        forest, features, edited, groups=groups, cv=GroupKFold(3), method="predict_proba"
    )[:, 1]
    scenes = [groups == number for number in range(len(scenes))]
    hits = sum(edited[scene][scores[scene].argmax()] for scene in scenes)
    chances = np.array([edited[scene].mean() for scene in scenes])
    return (hits - chances.sum()) / np.sqrt((chances * (1 - chances)).sum())


@pytest.mark.parametrize("frame", ["before", "after"])
@pytest.mark.parametrize("split", SPEC.splits)
def test_one_frame_leaves_a_classifier_at_chance(split, frame):
    pairs = pairs_of(split)
    scenes = [getattr(pair, frame) for pair in pairs]
    assert lead_over_chance(scenes, map(edited_ids, pairs)) < LIMIT


@pytest.mark.parametrize("split", ["hue", "scale"])
def test_the_classifier_finds_an_object_that_alone_is_off_its_nominal_value(split):
    pairs, scenes = pairs_of(split), []
    for pair in pairs:
        nominal = [replace(thing, hue_offset=0, size_ratio=1) for thing in pair.before.objects]
        scenes.append(ec.Pair(replace(pair.before, objects=tuple(nominal)), pair.edits).after)
    assert lead_over_chance(scenes, map(edited_ids, pairs)) > 5 * LIMIT


def test_the_classifier_finds_an_object_that_has_the_most_room():
    pairs = pairs_of("shift")
    loneliest = []
    for pair in pairs:
        gaps = [attributes[-5] for attributes in true_attributes(pair.before)]
        loneliest.append({pair.before.objects[np.argmax(gaps)].id})
    assert lead_over_chance([pair.before for pair in pairs], loneliest) > 2 * LIMIT
