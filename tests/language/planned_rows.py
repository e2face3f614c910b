"""Rows of pairs without their pictures, which words do not need, and a second opinion on them."""

from functools import cache

import naive_interpreter
from support import EDITCLEVR, FRAMES

import editclevr_hf as ec
from editclevr_hf.data.edit_columns import describe_edits
from editclevr_hf.data.references import vocabulary_of
from editclevr_hf.scenes.edits import Pair
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.pairs import plan_pair

SPECS = [ec.Spec.load(name) for name in ("editclevr", "editclevr_plus", "editclevr_challenge")]


def row_of(spec, pair, pair_id="by-hand"):
    row = {"pair_id": pair_id, "world": spec.world_json}
    for frame, scene in zip(FRAMES, (pair.before, pair.after), strict=True):
        row[f"camera_{frame}"] = list(scene.studio.camera.position)
        row[f"objects_{frame}"] = [
            {
                **spec.vocabulary.class_ids(thing.attributes),
                "id": thing.id,
                "position": list(thing.position),
                "visibility": float(visibility),
                "standard": 0,
            }
            for thing, visibility in zip(
                scene.objects, predict_masks(scene).visibility, strict=True
            )
        ]
    return row | describe_edits(spec, "", row, pair.records())


def planned_rows(spec, split, count):
    return [row_of(spec, plan_pair(spec, split, i), f"{split}-{i}") for i in range(count)]


@cache
def built_in_rows(split, count):
    spec = next(spec for spec in SPECS if split in spec.splits)
    return planned_rows(spec, split, count)


def in_a_line(*kinds, edits=()):
    """A row whose objects stand from left to right, level with each other."""
    right, _ = EDITCLEVR.scene([]).studio.camera.ground_axes
    steps = [1.5 * (index - len(kinds) / 2) for index in range(len(kinds))]
    scene = EDITCLEVR.scene(
        dict(zip(("size", "color", "material", "shape"), kind.split(), strict=True))
        | dict(zip("xy", step * right, strict=True))
        for kind, step in zip(kinds, steps, strict=True)
    )
    return row_of(EDITCLEVR, Pair(scene, tuple(edits)))


def named_objects(row, frame):
    vocabulary = vocabulary_of(row)
    return [thing | vocabulary.attributes_of(thing) for thing in row[f"objects_{frame}"]]


def naive_answer(program, row, frame):
    return naive_interpreter.answer(program, named_objects(row, frame), row[f"camera_{frame}"])
