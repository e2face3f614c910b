"""examples/wrap_slot_model.py: its masks land on the right pixels, and its noise is no change."""

import runpy

import numpy as np
import pytest
import torch
from datasets import Dataset
from PIL import Image
from support import ROOT

import editclevr_hf as ec

pytestmark = pytest.mark.slow

WIDTH, HEIGHT = 320, 240
# Left, top, right and bottom, along the patches' borders. No flip or transposition keeps them, and
# a centre crop would cut off the first.
BOXES = [(0, 30, 60, 90), (180, 135, 280, 225)]
COLORS = [(255, 0, 0), (0, 0, 255)]


@pytest.fixture(scope="module")
def encoder():
    example = runpy.run_path(str(ROOT / "examples/wrap_slot_model.py"))
    return example["Wrapped"](example["SlotModel"]())


@pytest.fixture(scope="module")
def result(encoder):
    """Score eight pairs, whose frames all show the same two rectangles."""
    image, mask = Image.new("RGB", (WIDTH, HEIGHT), "green"), Image.new("L", (WIDTH, HEIGHT))
    for label, (box, color) in enumerate(zip(BOXES, COLORS, strict=True), start=1):
        image.paste(color, box)
        mask.paste(label, box)
    objects = [{"color": color, "material": 0, "size": 0, "shape": 0} for color in (1, 2)]
    row = {"edited_object": -1, "edit_factor": "none"}
    for frame in ("before", "after"):
        row |= {f"image_{frame}": image, f"mask_{frame}": mask, f"objects_{frame}": objects}
    rows = Dataset.from_list([row | {"pair_id": f"pair-{number}"} for number in range(8)])
    return ec.run(encoder, rows)


def test_the_masks_land_on_the_objects(result):
    # Not in every pair: by an unlucky draw, one slot takes a rectangle and the background.
    assert np.median(result["columns"]["mbo"]) > 0.9


def test_the_noise_is_no_change(encoder, result):
    images = torch.rand(1, 3, HEIGHT, WIDTH, generator=torch.Generator().manual_seed(0))
    assert not torch.allclose(encoder(images)["slots"], encoder(images)["slots"])
    assert result["columns"]["ned"] == [0] * 8
