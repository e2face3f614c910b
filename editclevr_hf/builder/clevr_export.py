"""Write a split of questions in the layout of CLEVR's own files, for tools that read those."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from editclevr_hf.data.schema import Row
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, replacing
from editclevr_hf.hub.download import open_source
from editclevr_hf.language.programs import choices_of
from editclevr_hf.language.templates import templates_for
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.specs.spec import CLEVRTEX
from editclevr_hf.specs.worlds import Vocabulary


def export_clevr(
    data: StrPath, split: str, output: StrPath, *, revision: str | None = None
) -> list[Path]:
    """Write a split of CLEVRTex, or of any spec with questions, as CLEVR's images and JSON files.

    Args:
        data: A built folder, or a Hub id.
        split: Such as "clevrtex_cood_test".
        output: The folder that gets `images/`, `scenes/` and `questions/`.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The paths of the images' folder, the scenes and the questions.
    """
    source = open_source(data, revision)
    stored = list(source.manifest.of(CLEVRTEX))
    if split not in stored:
        raise InputError(f"{source.name} has no split of questions {split!r}; it has {stored}")
    images = Path(output, "images", split)
    scenes = Path(output, "scenes", f"{split}_scenes.json")
    questions = Path(output, "questions", f"{split}_questions.json")
    for path in (images, scenes, questions):
        if path.exists():
            raise InputError(f"{path} exists, and is left alone; choose another folder")
    role = source.spec_of(split).role_of(split)
    info = {"split": role, "version": source.manifest.splits[split].digest, "license": "CC BY 4.0"}

    images.mkdir(parents=True)
    for image_fields, row in _read_images(source, split, ["image"]):
        (images / image_fields["image_filename"]).write_bytes(row["image"]["bytes"])
    _write_list(scenes, info, "scenes", _scenes(source, split))
    _write_list(questions, info, "questions", _questions(source, split))
    return [images, scenes, questions]


def _read_images(source: Source, split: str, columns: list[str]) -> Iterator[tuple[Row, Row]]:
    """Yield, for each image, the fields by which CLEVR refers to it, and its stored `columns`."""
    role = source.spec_of(split).role_of(split)
    for index, row in enumerate(source.rows(split, ["image_id", *columns])):
        filename = f"{row['image_id']}.png"
        yield {"split": role, "image_index": index, "image_filename": filename}, row


def _scenes(source: Source, split: str) -> Iterator[Row]:
    """Yield the entries of CLEVR's file of scenes."""
    vocabulary = source.spec_of(split).vocabulary
    for image_fields, row in _read_images(source, split, ["objects", "relationships", "camera"]):
        camera = Camera(tuple(row["camera"]))
        yield {
            **image_fields,
            "objects": [_clevr_object(stored, vocabulary, camera) for stored in row["objects"]],
            "relationships": row["relationships"],
            "directions": _directions(camera),
        }


def _clevr_object(stored: Row, vocabulary: Vocabulary, camera: Camera) -> Row:
    position = np.array(stored["position"])
    x, y = camera.project(position[np.newaxis])[0].tolist()
    towards_viewer = camera.axes[2]
    depth = float((camera.position - position) @ towards_viewer)
    return {
        **vocabulary.attributes_of(stored),
        "3d_coords": stored["position"],
        "pixel_coords": [round(x), round(y), depth],
        "rotation": math.degrees(stored["rotation"]),
    }


def _directions(camera: Camera) -> dict[str, list[float]]:
    """Return the 3D unit vector of each direction, as seen from the camera."""
    right_on_floor, front_on_floor = camera.ground_axes
    right = np.append(right_on_floor, 0.0)
    front = np.append(front_on_floor, 0.0)
    above = np.array([0.0, 0.0, 1.0])
    vectors = {
        "right": right,
        "front": front,
        "above": above,
        "left": -right,
        "behind": -front,
        "below": -above,
    }
    return {name: vector.tolist() for name, vector in vectors.items()}


def _questions(source: Source, split: str) -> Iterator[Row]:
    """Yield the entries of CLEVR's file of questions."""
    templates = templates_for(tuple(source.spec_of(split).factors))
    template_numbers = {template.name: number for number, template in enumerate(templates)}
    question_index = 0
    for image_fields, row in _read_images(source, split, ["questions"]):
        for question in row["questions"]:
            yield {
                "question_index": question_index,
                **image_fields,
                **question,
                "answer": choices_of(question)[question["answer"]],
                "question_family_index": template_numbers[question["template"]],
            }
            question_index += 1


def _write_list(path: Path, info: Row, key: str, entries: Iterable[Row]) -> None:
    """Write `{"info": info, key: entries}` as JSON.

    It goes one entry at a time, because a training split's questions run to gigabytes.
    """
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(f'{{"info": {json.dumps(info)}, "{key}": [')
        for index, entry in enumerate(entries):
            if index > 0:
                file.write(",")
            file.write("\n" + json.dumps(entry))
        file.write("\n]}\n")
