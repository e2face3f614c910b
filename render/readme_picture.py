"""Draw the pair by which the README explains SGIA."""

import argparse

import editclevr_hf as ec
from editclevr_hf.data.sheets import contact_sheet

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", help="such as docs/pictures/example.jpg")
output = parser.parse_args().output

large = {"size": "large", "material": "rubber"}
scene = ec.Spec.load("editclevr").scene(
    [
        large | {"color": "blue", "shape": "cube", "x": -0.8, "y": -2, "rotation": 0.2},
        large | {"color": "green", "shape": "sphere", "material": "metal", "x": 0.8, "y": 0},
        large | {"color": "red", "shape": "cylinder", "x": 0.9, "y": 2.3},
    ]
)
pair, renderer = (
    ec.Pair(scene, (ec.SetAttribute(0, "color", "yellow"),)),
    ec.open_renderer("fast", 128),
)
frames = [renderer.render(one, 0).image[35:175] for one in (pair.before, pair.after)]
contact_sheet([("Before and after: the cube turns from blue to yellow", frames)]).save(
    output, quality=90
)
