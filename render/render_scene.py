"""Render one scene file, such as render/scene.json, and its mask beside it."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import editclevr_hf as ec
from editclevr_hf.data.sheets import paint_labels
from editclevr_hf.errors import error_context
from editclevr_hf.metrics.inputs import as_records, class_id
from editclevr_hf.scenes.clevr import CLEVR
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.studio import CLEVR_STUDIO

MAX_OBJECTS, MAX_DISTANCE = 12, 100
PLACE = ("x", "y", "rotation")


def read_object(written: dict[str, Any]) -> SceneObject:
    if missing := [key for key in (*CLEVR.factors, *PLACE) if key not in written]:
        raise ec.InputError(f"it lacks {', '.join(missing)}")
    kind = {}
    for factor, names in CLEVR.factors.items():
        with error_context(factor):
            kind[factor] = names[class_id(written[factor], names)]
    for key in PLACE:
        if not (isinstance(written[key], int | float) and abs(written[key]) <= MAX_DISTANCE):
            raise ec.InputError(f"{key} must be a number within ±{MAX_DISTANCE}")
    return SceneObject(CLEVR, kind, *(written[key] for key in PLACE))


def read_scene(path: Path) -> Scene:
    records, objects = as_records(json.loads(path.read_bytes())), []
    if not 1 <= len(records) <= MAX_OBJECTS:
        raise ec.InputError(f"a scene has 1 to {MAX_OBJECTS} objects, not {len(records)}")
    for index, record in enumerate(records):
        with error_context(f"object {index}"):
            objects.append(read_object({key.lower(): value for key, value in record.items()}))
    return Scene(tuple(objects), CLEVR_STUDIO)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scene", type=Path, help="a JSON list of objects")
parser.add_argument("picture", type=Path, help="the PNG file to write")
parser.add_argument("engine", nargs="?", choices=("cycles", "fast"), default="cycles")
options = parser.parse_args()
try:
    scene = read_scene(options.scene)
    frame = ec.open_renderer(options.engine).render(scene, seed=0)
    Image.fromarray(np.hstack([frame.image, paint_labels(frame.labels)])).save(options.picture)
except (ec.EditCLEVRError, OSError, ValueError) as error:
    parser.exit(1, f"{parser.prog}: error: {options.scene}: {error}\n")
