"""Draw all 192 CLEVRTex types at the size that they have in the middle of a frame."""

import argparse

import numpy as np

import editclevr_hf as ec
from editclevr_hf.data.sheets import contact_sheet
from editclevr_hf.scenes.textures import FLOORS

CLEVRTEX = ec.Spec.load("clevrtex")

CROP_WIDTHS = {"small": 36, "medium": 50, "large": 72}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("picture", help="the JPEG file to write")
parser.add_argument("engine", nargs="?", choices=("fast", "cycles"), default="fast")
options = parser.parse_args()
renderer, rng, strips = ec.open_renderer(options.engine), np.random.default_rng(0), []
for material in CLEVRTEX.factors["material"]:
    tiles = []
    for shape in CLEVRTEX.factors["shape"]:
        floor = str(rng.choice(list(FLOORS)))
        for size, width in CROP_WIDTHS.items():
            kind = {"material": material, "shape": shape, "size": size}
            place = {
                "x": 0,
                "y": 0,
                "rotation": rng.uniform(*CLEVRTEX.full_world.body(kind).shape.yaws),
            }
            image = renderer.render(CLEVRTEX.scene([kind | place], floor), seed=0).image
            tiles.append(image[56:142, 160 - width // 2 : 160 + width // 2])
    strips.append((f"{material}:  {', '.join(CLEVRTEX.factors['shape'])}", tiles))
contact_sheet(strips).save(options.picture, quality=92)
