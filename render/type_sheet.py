"""Draw all 192 CLEVRTex types at the size that they have in the middle of a frame."""

import argparse
from typing import Any

import numpy as np

import editclevr_hf as ec
from editclevr_hf.data.sheets import contact_sheet
from editclevr_hf.scenes.textures import FLOORS

CLEVRTEX = ec.Spec.load("clevrtex")

CROP_WIDTHS = {"small": 36, "medium": 50, "large": 72}
CROP_ROWS = slice(56, 142)
MIDDLE_COLUMN = 160

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("picture", help="the JPEG file to write")
parser.add_argument("engine", nargs="?", choices=("fast", "cycles"), default="fast")
options = parser.parse_args()
renderer = ec.open_renderer(options.engine)
rng = np.random.default_rng(0)


def draw_object(attributes: dict[str, str], floor: str) -> Any:
    """Render one object in the middle of the floor, turned at random, and crop the image to it."""
    least_yaw, most_yaw = CLEVRTEX.full_world.body(attributes).shape.yaws
    thing = {**attributes, "x": 0, "y": 0, "rotation": rng.uniform(least_yaw, most_yaw)}
    image = renderer.render(CLEVRTEX.scene([thing], floor), seed=0).image
    half_width = CROP_WIDTHS[attributes["size"]] // 2
    return image[CROP_ROWS, MIDDLE_COLUMN - half_width : MIDDLE_COLUMN + half_width]


shapes = CLEVRTEX.factors["shape"]
strips = []
for material in CLEVRTEX.factors["material"]:
    tiles = []
    for shape in shapes:
        floor = str(rng.choice(list(FLOORS)))
        for size in CROP_WIDTHS:
            tiles.append(draw_object({"material": material, "shape": shape, "size": size}, floor))
    caption = f"{material}:  {', '.join(shapes)}"
    strips.append((caption, tiles))
contact_sheet(strips).save(options.picture, quality=92)
