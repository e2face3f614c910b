"""The columns of a spec's rows."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from datasets import ClassLabel, Features, Image, List, Value

from editclevr_hf.language.programs import ANSWERS, RELATIONS, answers_of
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.spec import PASSES, Spec

Row = dict[str, Any]  # some columns of a `PairRow` or an `ImageRow`, chosen at run time

ROW_FORMAT = 3  # `old_rows.py` describes the earlier ones
OFFSETS = ("hue_offset", "size_ratio")  # fields of a `SceneObject`, and of its record


class ObjectRecord(TypedDict):
    """An entry of `objects`, which also has a class id for each factor."""

    position: list[float]
    rotation: float
    bbox: list[int]
    visibility: float
    # In pairs only:
    id: NotRequired[int]
    # 1 in the main benchmark's pairs, else 0. It tells what the class ids mean, and how wide a
    # batch is, where a program has kept the objects and dropped the column `world`.
    standard: NotRequired[int]
    # In a spec with edits of hue or scale only: how it differs from what its attributes stand for.
    hue_offset: NotRequired[float]
    size_ratio: NotRequired[float]


class EditColumns(TypedDict):
    """The columns of a pair that follow from its objects. Of several edits, they tell the first."""

    edited_object: int
    edit_factor: int
    old_value: str
    new_value: str
    ood_core: bool
    num_objects: int
    distractor_overlap: int
    edits: list[Row]  # each the fields of an `EditRecord`


class Picture(TypedDict):
    """A PNG file, which `datasets` decodes."""

    bytes: bytes
    path: None


class PairRow(EditColumns):
    """A stored pair. Each pass of its spec adds a `Picture` for each frame."""

    pair_id: str
    suite: str
    image_before: Picture
    image_after: Picture
    mask_before: Picture
    mask_after: Picture
    objects_before: list[ObjectRecord]
    objects_after: list[ObjectRecord]
    floor: str
    world: str
    condition: str
    occlusion: str
    masks_suspect: bool
    engine: str
    samples: int
    camera_before: list[float]
    camera_after: list[float]
    lights_before: list[list[float]]
    lights_after: list[list[float]]
    seed_before: int
    seed_after: int
    checksum: str


class ImageRow(TypedDict):
    """A stored image with its questions."""

    image_id: str
    variant: str
    image: Picture
    mask: Picture
    objects: list[ObjectRecord]
    relationships: dict[str, list[list[int]]]
    questions: list[Row]
    floor: str
    camera: list[float]
    lights: list[list[float]]
    seed: int
    engine: str
    samples: int
    checksum: str


@dataclass(frozen=True)
class RowKind:
    """What a spec's rows are: pairs, or images with questions."""

    title: str
    unit: str
    id_column: str
    metrics: tuple[str, ...]
    hub_tasks: tuple[str, ...]


# By `Spec.row_kind`.
ROW_KINDS = {
    "pairs": RowKind(
        title="EditCLEVR",
        unit="pairs",
        id_column="pair_id",
        metrics=("editclevr_sgia", "editclevr_changes"),
        hub_tasks=("image-feature-extraction", "image-segmentation"),
    ),
    "images": RowKind(
        title="CLEVRTex compositional VQA",
        unit="images",
        id_column="image_id",
        metrics=("clevrtex_vqa",),
        hub_tasks=("visual-question-answering",),
    ),
}

_TEXT = Value("string")
_WHOLE = Value("int32")
_NUMBER = Value("float64")
_POINT = List(_NUMBER)
_INDICES = List(_WHOLE)
QUESTION = {
    "question_id": _TEXT,
    "question": _TEXT,
    "answer": ClassLabel(names=list(ANSWERS)),
    "family": _TEXT,
    "template": _TEXT,
    "program": List({"function": _TEXT, "inputs": _INDICES, "value_inputs": List(_TEXT)}),
}


def features_of(spec: Spec, *, with_offsets: bool = False) -> Features:
    """Return the columns of a spec's rows. `with_offsets` is for pairs that were made by hand."""
    if not spec.has_pairs:
        return Features(_image_features(spec))
    return Features(_pair_features(spec, with_offsets=with_offsets or spec.stores_offsets))


def question_fields(spec: Spec) -> dict[str, Any]:
    """Return the fields of a question. A user's own also lists what its class ids stand for."""
    if spec.standard:
        return QUESTION
    return QUESTION | {"answer": ClassLabel(names=list(answers_of(spec))), "choices": _TEXT}


def _object_fields(spec: Spec) -> dict[str, Any]:
    labels = {factor: ClassLabel(names=list(values)) for factor, values in spec.factors.items()}
    geometry = {"position": _POINT, "rotation": _NUMBER, "bbox": _INDICES, "visibility": _NUMBER}
    return labels | geometry


def _per_frame(**features: Any) -> dict[str, Any]:
    return {f"{name}_{frame}": feature for name, feature in features.items() for frame in FRAMES}


def _pair_features(spec: Spec, *, with_offsets: bool) -> dict[str, Any]:
    fields = _object_fields(spec) | {"id": _WHOLE, "standard": _WHOLE}
    if with_offsets:
        fields |= dict.fromkeys(OFFSETS, _NUMBER)
    objects = List(fields)
    edit = {
        "kind": _TEXT,
        "object": _WHOLE,
        "factor": _TEXT,
        "old_value": _TEXT,
        "new_value": _TEXT,
        "amount": _NUMBER,
    }
    return {
        "pair_id": _TEXT,
        "suite": _TEXT,
        **_per_frame(image=Image(), mask=Image(), objects=objects),
        **_per_frame(**{name: Image() for name in PASSES if name in spec.passes}),
        "edited_object": _WHOLE,
        "edit_factor": ClassLabel(names=list(spec.vocabulary.edit_factors)),
        "old_value": _TEXT,
        "new_value": _TEXT,
        "edits": List(edit),
        "floor": _TEXT,
        "world": _TEXT,
        "condition": _TEXT,
        "ood_core": Value("bool"),
        "num_objects": _WHOLE,
        "occlusion": _TEXT,
        "distractor_overlap": _WHOLE,
        "masks_suspect": Value("bool"),
        "engine": _TEXT,
        "samples": _WHOLE,
        **_per_frame(camera=_POINT, lights=List(_POINT), seed=Value("int64")),
        "checksum": _TEXT,
    }


def _image_features(spec: Spec) -> dict[str, Any]:
    return {
        "image_id": _TEXT,
        "variant": _TEXT,
        "image": Image(),
        "mask": Image(),
        "objects": List(_object_fields(spec)),
        "relationships": {relation: List(_INDICES) for relation in RELATIONS},
        "questions": List(question_fields(spec)),
        "floor": _TEXT,
        "camera": _POINT,
        "lights": List(_POINT),
        "seed": Value("int64"),
        "engine": _TEXT,
        "samples": _WHOLE,
        "checksum": _TEXT,
    }
