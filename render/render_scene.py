"""Render one scene file, such as render/scene.json, and its mask beside it."""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image

import editclevr_hf as ec
from editclevr_hf.data.label_colors import paint_labels

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scene", type=Path, help="a JSON list of objects")
parser.add_argument("picture", type=Path, help="the PNG file to write")
parser.add_argument("engine", nargs="?", choices=("fast", "cycles"), default="fast")
parser.add_argument("--spec", default="editclevr", help="gives the factors and the resolution")
options = parser.parse_args()
try:
    spec = ec.Spec.load(options.spec)
    objects = json.loads(options.scene.read_bytes())
    scene = spec.scene(objects)
    frame = ec.open_renderer(options.engine).render(scene, seed=0)
    side_by_side = np.hstack([frame.image, paint_labels(frame.labels)])
    Image.fromarray(side_by_side).save(options.picture)
except (ec.EditCLEVRError, OSError, ValueError) as error:
    parser.exit(1, f"{parser.prog}: error: {options.scene}: {error}\n")
