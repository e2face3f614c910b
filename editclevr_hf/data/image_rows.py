"""The CLEVRTex row: its schema, and the way from a planned image to a row and back."""

from collections.abc import Mapping
from typing import Any

from datasets import ClassLabel, Features, Image, List, Value

from editclevr_hf.data.columns import (
    POINT,
    Row,
    describe_objects,
    describe_studio,
    encode_row,
    objects_feature,
    restore_objects,
)
from editclevr_hf.data.manifest import Settings
from editclevr_hf.language.generation import ask
from editclevr_hf.language.programs import ANSWERS, RELATIONS, Facts, relationships_in
from editclevr_hf.render.frame import Renderer
from editclevr_hf.scenes.clevrtex import CLEVRTEX, textured_studio
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.specs.images import VARIANTS, ImageSplit, plan_image

_TEXT, _INDICES = Value("string"), List(Value("int32"))
QUESTION = {
    "question_id": _TEXT,
    "question": _TEXT,
    "answer": ClassLabel(names=list(ANSWERS)),
    "family": _TEXT,
    "template": _TEXT,
    "program": List({"function": _TEXT, "inputs": _INDICES, "value_inputs": List(_TEXT)}),
}
FEATURES = Features(
    {
        "image_id": _TEXT,
        "variant": _TEXT,
        "image": Image(),
        "mask": Image(),
        "objects": objects_feature(CLEVRTEX),
        "relationships": {relation: List(_INDICES) for relation in RELATIONS},
        "questions": List(QUESTION),
        "floor": _TEXT,
        "camera": POINT,
        "lights": List(POINT),
        "seed": Value("int64"),
        "engine": _TEXT,
        "samples": Value("int32"),
        "checksum": _TEXT,
    }
)


def make_row(split: ImageSplit, index: int, settings: Settings, renderer: Renderer) -> Row:
    shot = plan_image(split, index, settings.seed)
    frame = renderer.render(shot.scene, shot.seed)
    facts = Facts([thing.attributes for thing in shot.scene.objects], relationships_in(shot.scene))
    camera, lights = describe_studio(shot.scene.studio)
    return encode_row(
        {
            "image_id": shot.image_id,
            "variant": split.variant,
            "image": frame.image,
            "mask": frame.labels,
            "objects": describe_objects(shot.scene, frame.labels),
            "relationships": facts.relationships,
            "questions": ask(shot.image_id, facts, VARIANTS[split.variant].types),
            "floor": shot.floor,
            "camera": camera,
            "lights": lights,
            "seed": shot.seed,
            "engine": settings.engine,
            "samples": settings.samples,
        }
    )


def scene_of(row: Mapping[str, Any]) -> Scene:
    lights = [tuple(light) for light in row["lights"]]
    studio = textured_studio(row["floor"]).moved(tuple(row["camera"]), lights)
    return Scene(restore_objects(CLEVRTEX, row["objects"]), studio)
