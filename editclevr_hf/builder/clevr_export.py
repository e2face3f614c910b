"""Write a CLEVRTex split in the layout of CLEVR's own files, for tools that read those."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from editclevr_hf.data.schema import Row
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, replacing
from editclevr_hf.hub.download import open_source
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.language.templates import TEMPLATES
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.specs.spec import QUESTIONS, built_in

_TEMPLATE_NUMBERS = {template.name: number for number, template in enumerate(TEMPLATES)}


def export_clevr(
    data: StrPath, split: str, output: StrPath, *, revision: str | None = None
) -> list[Path]:
    """Write a CLEVRTex split as CLEVR's images and JSON files.

    Args:
        data: A built folder, or a Hub id.
        split: Such as "clevrtex_cood_test".
        output: The folder that gets `images/`, `scenes/` and `questions/`.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The paths of the images' folder, the scenes and the questions.
    """
    source = open_source(data, revision)
    stored = list(source.manifest.of(QUESTIONS))
    if split not in stored:
        raise InputError(f"{source.name} has no CLEVRTex split {split!r}; it has {stored}")
    images = Path(output, "images", split)
    scenes, questions = (Path(output, k, f"{split}_{k}.json") for k in ("scenes", "questions"))
    if taken := [path for path in (images, scenes, questions) if path.exists()]:
        raise InputError(f"{taken[0]} exists, and is left alone; choose another folder")
    role = source.spec_of(split).role_of(split)
    info = {"split": role, "version": source.manifest.splits[split].digest, "license": "CC BY 4.0"}

    def rows(*columns: str) -> Iterator[tuple[Row, Row]]:
        for index, row in enumerate(source.rows(split, ["image_id", *columns])):
            yield (
                {"split": role, "image_index": index, "image_filename": f"{row['image_id']}.png"},
                row,
            )

    images.mkdir(parents=True)
    for place, row in rows("image"):
        (images / place["image_filename"]).write_bytes(row["image"]["bytes"])
    described = (place | _scene(row) for place, row in rows("objects", "relationships", "camera"))
    _write_list(scenes, info, "scenes", described)
    asked = (place | _question(one) for place, row in rows("questions") for one in row["questions"])
    numbered = ({"question_index": index, **one} for index, one in enumerate(asked))
    _write_list(questions, info, "questions", numbered)
    return [images, scenes, questions]


def _scene(row: Row) -> Row:
    camera = Camera(tuple(row["camera"]))
    right, front = np.pad(camera.ground_axes, ((0, 0), (0, 1)))
    sides = {"right": right, "front": front, "above": np.array([0.0, 0.0, 1.0])}
    sides |= {"left": -right, "behind": -front, "below": -sides["above"]}
    objects = []
    for stored in row["objects"]:
        position = np.array([stored["position"]])
        x, y = camera.project(position)[0].tolist()
        depth = float((camera.position - position[0]) @ camera.axes[2])
        place = {"3d_coords": stored["position"], "pixel_coords": [round(x), round(y), depth]}
        turn = {"rotation": math.degrees(stored["rotation"])}
        objects.append({**built_in(QUESTIONS).vocabulary.attributes_of(stored), **place, **turn})
    directions = {name: vector.tolist() for name, vector in sides.items()}
    return {"objects": objects, "relationships": row["relationships"], "directions": directions}


def _question(one: Row) -> Row:
    number = _TEMPLATE_NUMBERS[one["template"]]
    return one | {"answer": ANSWERS[one["answer"]], "question_family_index": number}


def _write_list(path: Path, info: Row, key: str, entries: Iterable[Row]) -> None:
    """One entry at a time: a training split's questions run to gigabytes."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(f'{{"info": {json.dumps(info)}, "{key}": [')
        for index, entry in enumerate(entries):
            file.write(("," if index else "") + "\n" + json.dumps(entry))
        file.write("\n]}\n")
