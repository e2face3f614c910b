"""The columns of a spec's rows."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from datasets import ClassLabel, Features, Image, List, Value

from editclevr_hf.language.programs import ANSWERS, RELATIONS
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.spec import PASSES, Spec

Row = dict[str, Any]  # some columns of a `PairRow` or an `ImageRow`, chosen at run time


class ObjectRecord(TypedDict):
    """An entry of `objects`, which also has a class id for each factor."""

    position: list[float]
    rotation: float
    bbox: list[int]
    visibility: float
    id: NotRequired[int]


class EditRecord(TypedDict):
    """An entry of `edits`."""

    kind: str
    object: int
    factor: str
    old_value: str
    new_value: str


class EditColumns(TypedDict):
    """The columns of a pair that follow from its objects. Of several edits, they tell the first."""

    edited_object: int
    edit_factor: int
    old_value: str
    new_value: str
    ood_core: bool
    num_objects: int
    distractor_overlap: int
    edits: NotRequired[list[EditRecord]]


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
    floor: NotRequired[str]
    world: NotRequired[str]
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
    title: str
    unit: str
    id_column: str
    metrics: tuple[str, ...]
    hub_tasks: tuple[str, ...]


ROW_KINDS = {
    "objects": RowKind(
        "EditCLEVR",
        "pairs",
        "pair_id",
        ("editclevr_sgia", "editclevr_changes"),
        ("image-feature-extraction", "image-segmentation"),
    ),
    "answers": RowKind(
        "CLEVRTex compositional VQA",
        "images",
        "image_id",
        ("clevrtex_vqa",),
        ("visual-question-answering",),
    ),
}

_TEXT, _WHOLE = Value("string"), Value("int32")
_POINT, _INDICES = List(Value("float64")), List(_WHOLE)
QUESTION = {
    "question_id": _TEXT,
    "question": _TEXT,
    "answer": ClassLabel(names=list(ANSWERS)),
    "family": _TEXT,
    "template": _TEXT,
    "program": List({"function": _TEXT, "inputs": _INDICES, "value_inputs": List(_TEXT)}),
}


def features_of(spec: Spec) -> Features:
    return Features(_pair_features(spec) if spec.task == "objects" else _image_features(spec))


def _objects(spec: Spec) -> List:
    labels = {factor: ClassLabel(names=list(values)) for factor, values in spec.factors.items()}
    geometry = {
        "position": _POINT,
        "rotation": Value("float64"),
        "bbox": _INDICES,
        "visibility": Value("float64"),
    }
    return List(labels | geometry | ({} if spec.first_release_columns else {"id": _WHOLE}))


def _per_frame(**features: Any) -> dict[str, Any]:
    return {f"{name}_{frame}": one for name, one in features.items() for frame in FRAMES}


def _pair_features(spec: Spec) -> dict[str, Any]:
    edit = dict.fromkeys(EditRecord.__annotations__, _TEXT) | {"object": _WHOLE}
    later = {"edits": List(edit), "floor": _TEXT, "world": _TEXT}
    return {
        "pair_id": _TEXT,
        "suite": _TEXT,
        **_per_frame(image=Image(), mask=Image(), objects=_objects(spec)),
        **_per_frame(**{name: Image() for name in PASSES if name in spec.passes}),
        "edited_object": _WHOLE,
        "edit_factor": ClassLabel(names=list(spec.vocabulary.edit_factors)),
        "old_value": _TEXT,
        "new_value": _TEXT,
        **({} if spec.first_release_columns else later),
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
        "objects": _objects(spec),
        "relationships": {relation: List(_INDICES) for relation in RELATIONS},
        "questions": List(QUESTION),
        "floor": _TEXT,
        "camera": _POINT,
        "lights": List(_POINT),
        "seed": Value("int64"),
        "engine": _TEXT,
        "samples": _WHOLE,
        "checksum": _TEXT,
    }
