import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

import editclevr_hf as ec
from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.doctor import tiny_models
from editclevr_hf.baselines.sam2 import (
    Candidates,
    MetaMasks,
    PooledUnderProposals,
    Sam2Masks,
    select_masks,
)


class Generator:
    frames = 0

    def generate(self, pixels):
        self.frames += 1
        colorful = np.ptp(pixels, axis=2) > 30
        return [{"segmentation": mask} for mask in (colorful, ~colorful)]


@pytest.mark.slow
@pytest.mark.parametrize("skip_floor", [False, True])
def test_the_real_sam2_finds_an_object_in_the_bottom_quarter(skip_floor):
    image = Image.new("RGB", (320, 240), "gray")
    ImageDraw.Draw(image).ellipse((245, 183, 290, 222), "red")
    side = 9 if skip_floor else 3
    [candidates] = Sam2Masks(points_per_side=side, skip_floor=skip_floor).candidates([image])
    prompted = len(candidates[0]) // 3
    assert prompted < 20 if skip_floor else prompted == 9
    disc, masks = np.asarray(image)[..., 0] == 255, select_masks(*candidates)
    assert masks.dtype == bool and masks.mean(axis=(1, 2)).max() > 0.5  # the floor
    assert max((mask & disc).sum() / (mask | disc).sum() for mask in masks) > 0.9


@pytest.mark.parametrize(("quality", "prompted"), [(0.9, 2 + 4), (0.5, 16)])
def test_a_floor_is_skipped_if_it_is_of_good_quality_though_unstable(
    tmp_path, monkeypatch, quality, prompted
):
    def all_but_the_last_row(_embeddings, points, size):
        masks = torch.zeros(len(points), *size, dtype=bool)
        masks[:, : size[0] * 3 // 4] = True
        return Candidates(masks, torch.full([len(points)], quality), torch.zeros(len(points)))

    proposer = Sam2Masks(tiny_models.save_sam2(tmp_path), 4, device="cpu", skip_floor=True)
    monkeypatch.setattr(proposer, "_prompt", all_but_the_last_row)
    [candidates] = proposer.candidates(tiny_models.frames(1))
    assert len(candidates.masks) == prompted


@pytest.mark.floors
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_ends_before_the_masks_are_selected(tmp_path, precision):
    proposer = Sam2Masks(tiny_models.save_sam2(tmp_path), 2, precision, device="cpu")
    [(masks, quality, stability)] = proposer.candidates(tiny_models.frames(1))
    assert quality.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    assert 0 < len(select_masks(masks, quality, stability)) < 12


def test_poor_unstable_and_repeated_candidates_are_dropped():
    masks = torch.zeros(5, 20, 20, dtype=bool)
    for mask, start in zip(masks, (0, 0, 5, 10, 15), strict=True):
        mask[start : start + 5, :10] = True
    masks[1, 2, 2] = False
    quality, stability = torch.tensor([[0.85, 0.9, 0.7, 0.9, 0.95], [1, 1, 1, 0.9, 1]])
    assert np.array_equal(select_masks(masks, quality, stability), masks[[4, 1]])
    assert select_masks(masks, 0 * quality, stability).shape == (0, 20, 20)


def test_backbones_share_one_pass_and_damaged_masks_are_made_again(tiny, tiny_vit, tmp_path):
    generator = Generator()
    for precision in ("float32", "bfloat16"):
        masks = MetaMasks(generator, "by saturation")
        encoder = PooledUnderProposals("mine", Backbone(tiny_vit, precision), masks, tmp_path / "m")
        assert (result := ec.run(encoder, tiny))["masks"] == "predicted"
    assert generator.frames == 22 + 2 * 18
    for path, size in zip(tmp_path.glob("m/*/*/*.npz"), (0, 50, -5), strict=False):
        path.write_bytes(path.read_bytes()[:size])
    assert ec.run(encoder, tiny) == result and generator.frames == 22 + 2 * 18 + 3
