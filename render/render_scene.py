"""Render one scene file, such as render/scene.json, and its mask beside it.

python render/render_scene.py SCENE.json PICTURE.png [cycles|fast]
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import editclevr_hf as ec
from editclevr_hf.builder.sheets import paint_labels
from editclevr_hf.scenes.clevr import CLEVR
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.studio import CLEVR_STUDIO

scene_file, picture, engine = [*sys.argv[1:], "cycles"][:3]
objects = tuple(
    SceneObject(CLEVR, {f: one[f] for f in CLEVR.factors}, one["x"], one["y"], one["rotation"])
    for one in json.loads(Path(scene_file).read_bytes())
)
frame = ec.open_renderer(engine).render(Scene(objects, CLEVR_STUDIO), seed=0)
Image.fromarray(np.hstack([frame.image, paint_labels(frame.labels)])).save(picture)
