"""Draw the pair by which the README explains SGIA."""

import argparse

import editclevr_hf as ec
from editclevr_hf.data.sheets import contact_sheet

CAPTION = "Before and after: the cube turns from blue to yellow"
ROWS_WITH_OBJECTS = slice(35, 175)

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
edit = ec.SetAttribute(0, "color", "yellow")
pair = ec.Pair(scene, (edit,))

renderer = ec.open_renderer("fast", samples=128)
before = renderer.render(pair.before, seed=0).image[ROWS_WITH_OBJECTS]
after = renderer.render(pair.after, seed=0).image[ROWS_WITH_OBJECTS]
contact_sheet([(CAPTION, [before, after])]).save(output, quality=90)
