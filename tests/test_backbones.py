import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from support import editclevr, stored_rows

import editclevr_hf as ec
from editclevr_hf.baselines import catalog
from editclevr_hf.baselines.backbones import Backbone, pool
from editclevr_hf.baselines.sam2 import MetaMasks, PooledUnderProposals, Sam2Masks

SIZES = {"hidden_size": 24, "num_attention_heads": 2, "image_size": 64, "patch_size": 8}


@pytest.mark.parametrize(
    "config",
    [
        transformers.ViTConfig,
        transformers.Dinov2Config,
        transformers.Dinov2WithRegistersConfig,
        transformers.SiglipVisionConfig,
    ],
)
def test_patches_align_with_masks_and_other_tokens_are_dropped(tmp_path, config):
    model = transformers.AutoModel.from_config(config(num_hidden_layers=1, **SIZES))
    for name, weights in model.named_parameters():
        if "layer" in name and weights.ndim == 2:
            weights.data.zero_()  # without attention, a token sees its own patch alone
    model.save_pretrained(tmp_path)
    cropping = {"size": {"shortest_edge": 80}, "crop_size": {"height": 64, "width": 64}}
    transformers.BitImageProcessor(**cropping).save_pretrained(tmp_path)
    blank, marked = np.zeros((2, 240, 320, 3), np.uint8)
    marked[42:48, 294:306] = 255  # in row 1 and column 7, which a crop would cut away
    first, second = Backbone(str(tmp_path))([blank, marked])
    assert first.shape == (8, 8, 24)
    assert ((first - second).norm(dim=2) > 1e-3).nonzero().tolist() == [[1, 7]]
    assert torch.allclose(pool(second, marked[None, ..., 0] > 0)[0], second[1, 7], atol=1e-5)


def test_pooling_weighs_patches_by_covered_area_and_keeps_small_objects():
    tokens, masks = torch.eye(256).view(16, 16, 256), np.zeros((2, 240, 320), bool)
    masks[0, 0, 0] = masks[1, :5, 17:21] = True
    assert pool(tokens, masks)[:, :2].flatten().tolist() == pytest.approx(
        [1, 0, 0.75, 0.25], abs=1e-5
    )


def test_dinos_path_runs_on_a_random_model_of_its_architecture(tiny, tiny_vit, monkeypatch):
    monkeypatch.setitem(catalog.BACKBONES, "dino", tiny_vit)
    result = ec.run(ec.baseline("dino-oracle"), tiny)
    assert result["details"]["backbone"] == tiny_vit and result["masks"] == "true"
    assert 0 < result.flat()["atomic_id/cls"] < 1


def test_the_real_dinov2_notices_edits(tiny, tmp_path):
    limits = [f"--limit={split}=0" for split in ("val", "test_hard", "test_cogent", "test_noop")]
    path = tmp_path / "result.json"
    assert editclevr("run", "facebook/dinov2-small", "--data", tiny, "-o", path, *limits) == 0
    assert ec.Result.load(path).flat()["atomic_id/eoa"] > 0.6


def test_the_real_sam2_proposes_masks(tiny):
    masks = Sam2Masks(points_per_side=2)(
        Image.fromarray(stored_rows(tiny, "val")[0]["image_before"])
    )
    assert masks.dtype == bool and masks.shape[1:] == (240, 320)
    assert masks.mean(axis=(1, 2)).max() > 0.5  # the floor


def test_backbones_share_one_pass_of_a_generator_like_metas(tiny, tiny_vit, tmp_path):
    class Generator:
        frames = 0

        def generate(self, pixels):
            self.frames += 1
            colorful = np.ptp(pixels, axis=2) > 30
            return [{"segmentation": mask} for mask in (colorful, ~colorful)]

    generator = Generator()
    for precision in ("float32", "bfloat16"):
        masks = MetaMasks(generator, "by saturation")
        encoder = PooledUnderProposals("mine", Backbone(tiny_vit, precision), masks, tmp_path / "m")
        assert ec.run(encoder, tiny)["masks"] == "predicted"
    assert generator.frames == 22 + 2 * 18


def test_a_checkpoint_that_does_not_load_is_named(tmp_path):
    with pytest.raises(ec.InputError, match=f"cannot load {tmp_path}"):
        ec.baseline(str(tmp_path))
