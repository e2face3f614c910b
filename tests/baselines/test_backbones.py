import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from support import editclevr
from token_marks import assert_tokens_follow_an_object

import editclevr_hf as ec
from editclevr_hf.baselines import catalog, token_grids
from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.frames import Frames
from editclevr_hf.baselines.pooling import pool
from editclevr_hf.baselines.preprocessing import Preprocessing
from editclevr_hf.hub.download import open_source

SIZES = {"hidden_size": 24, "num_attention_heads": 2, "image_size": 64, "patch_size": 8}


@pytest.mark.parametrize(
    "config",
    [
        transformers.ViTConfig,
        transformers.DeiTConfig,
        transformers.CLIPVisionConfig,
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


def hiera():
    sizes = {"depths": [1, 1, 1, 1], "num_heads": [1, 1, 1, 1], "embed_dim": 8}
    return transformers.HieraConfig(**sizes), transformers.BitImageProcessor()


def detr():
    stem = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4)
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 49}
    config = transformers.DetrConfig(backbone_config=stem, init_std=0.2, **sizes)
    return config, transformers.DetrImageProcessor(size={"shortest_edge": 224, "longest_edge": 400})


def mae():
    config = transformers.ViTMAEConfig(num_hidden_layers=1, **SIZES)
    return config, transformers.ViTImageProcessor(size={"height": 64, "width": 64})


def swin():
    config = transformers.SwinConfig(embed_dim=8, depths=[1, 1, 1], num_heads=[1, 1, 1])
    return config, transformers.ViTImageProcessor()


def convnext():
    config = transformers.ConvNextConfig(hidden_sizes=[8] * 4, depths=[1] * 4)
    return config, transformers.ConvNextImageProcessor(size={"shortest_edge": 224})


def segformer():
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4}
    return transformers.SegformerConfig(**sizes), transformers.ViTImageProcessor()


def saved(folder, config, processor):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("layer", [None, 1])
@pytest.mark.parametrize("kind", [detr, mae, swin, convnext, segformer])
def test_moving_an_object_moves_its_tokens(tmp_path, kind, layer):
    assert_tokens_follow_an_object(Backbone(saved(tmp_path, *kind()), layer=layer))


@pytest.mark.parametrize("layer", [None, 3])
def test_hieras_tokens_are_taken_out_of_its_windows(tmp_path, layer):
    assert_tokens_follow_an_object(Backbone(saved(tmp_path, *hiera()), layer=layer))


@pytest.mark.parametrize("kind", [convnext, segformer])
def test_all_is_every_stage_whether_or_not_the_embeddings_are_listed(tmp_path, kind):
    grids = Backbone(saved(tmp_path, *kind()), layer="all").grids(np.zeros((1, 8, 8, 3), np.uint8))
    assert [grid.shape[1] for grid in grids] == [56, 28, 14, 7]


@pytest.mark.slow
def test_a_real_timm_checkpoint_runs_at_a_layer_that_its_name_records(tiny):
    encoder = ec.baseline("timm/resnet18.a1_in1k", layer=2)
    result = ec.run(encoder, tiny, limits={"val": 0, "test_hard": 0, "test_cogent": 0})
    assert (result["model"], result["details"]["layer"]) == ("timm/resnet18.a1_in1k-layer2", 2)
    assert len(result["details"]["backbone_revision"]) == 40
    assert_tokens_follow_an_object(Backbone("timm/resnet18.a1_in1k"))


def test_a_model_whose_tokens_are_out_of_order_is_refused(tiny_vit, monkeypatch):
    def by_columns(*arguments, **options):
        [tokens] = in_row_order(*arguments, **options)
        return [tokens[:, 1:].unflatten(1, (8, 8)).transpose(1, 2).flatten(1, 2)]

    in_row_order = token_grids.hidden_states
    monkeypatch.setattr(token_grids, "_IN_ROW_ORDER", set())
    assert Backbone(tiny_vit).side == 64
    monkeypatch.setattr(token_grids, "hidden_states", by_columns)
    with pytest.raises(ec.InputError, match="order of its tokens is unknown"):
        Backbone(tiny_vit)


@pytest.mark.parametrize(
    "processor",
    [
        lambda: transformers.ViTImageProcessor(do_normalize=False),
        lambda: transformers.ViTImageProcessor(do_rescale=False),
        lambda: transformers.MobileViTImageProcessor(),  # which also swaps red and blue
        lambda: transformers.EfficientNetImageProcessor(
            rescale_offset=True, rescale_factor=1 / 127.5
        ),
    ],
)
def test_colours_are_scaled_as_the_checkpoints_processor_scales_them(processor):
    image, processor = Image.new("RGB", (320, 240), (200, 30, 90)), processor()
    ours = Preprocessing.measure(processor, torch.device("cpu"))
    pixels = torch.tensor(np.asarray(image)).permute(2, 0, 1)[None] / 255
    expected = processor(images=[image], return_tensors="pt")["pixel_values"]
    assert ours(pixels).shape == expected.shape
    torch.testing.assert_close(ours(pixels)[..., 99, 99], expected[..., 99, 99], atol=1e-3, rtol=0)


def test_a_layer_is_the_models_own_hidden_state(tmp_path):
    config = transformers.Dinov2Config(num_hidden_layers=4, **SIZES)
    folder = saved(
        tmp_path, config, transformers.ViTImageProcessor(size={"height": 64, "width": 64})
    )
    whole, images = Backbone(folder), np.random.default_rng(0).integers(255, size=(1, 240, 320, 3))
    states = whole.model(whole.prepare(images), output_hidden_states=True).hidden_states
    for layer, grid in enumerate(Backbone(folder, layer=range(5)).grids(images)):
        assert torch.equal(grid.flatten(1, 2), states[layer][:, 1:])
        assert torch.equal(grid, Backbone(folder, layer=layer)(images))
    with pytest.raises(ec.InputError, match="layers 0 to 4, and no layer 5"):
        ec.baseline(folder, layer=5)


def test_new_weights_in_the_same_folder_get_new_features(tiny, tiny_vit, tmp_path):
    folder = str(shutil.copytree(tiny_vit, tmp_path / "mine"))
    frames, old = Frames(open_source(tiny), "val", cache=tmp_path / "cache"), Backbone(folder)
    model = transformers.AutoModel.from_pretrained(tiny_vit)
    model.embeddings.position_embeddings.data += torch.randn(24)
    model.save_pretrained(folder)
    new = Backbone(folder)
    assert old.details != new.details and old.details == Backbone(tiny_vit).details | {
        "backbone": folder
    }
    assert not torch.equal(*(frames.tokens(one).batch([0])[0] for one in (old, new)))


def test_pool_takes_arrays_and_refuses_a_list_of_patches():
    assert ec.pool(np.ones((4, 4, 2)), np.ones((3, 8, 8), bool)).tolist() == [[1, 1]] * 3
    for tokens, masks in [((1, 16, 2), (3, 8, 8)), ((4, 4, 2), (3, 16, 1)), ((16, 2), (3, 8, 8))]:
        with pytest.raises(ec.InputError, match=r"rows.*columns"):
            ec.pool(np.ones(tokens), np.ones(masks))


def test_pooling_weighs_patches_by_covered_area_and_keeps_small_objects():
    tokens, masks = torch.eye(256).view(16, 16, 256), np.zeros((2, 240, 320), bool)
    masks[0, 0, 0] = masks[1, :5, 17:21] = True
    assert pool(tokens, masks)[:, :2].flatten().tolist() == pytest.approx(
        [1, 0, 0.75, 0.25], abs=1e-5
    )


@pytest.mark.floors
def test_dinos_path_runs_on_a_random_model_of_its_architecture(tiny, tiny_vit, monkeypatch):
    monkeypatch.setitem(catalog.BACKBONES, "dino", tiny_vit)
    result = ec.run(ec.baseline("dino-oracle"), tiny)
    assert result["details"]["backbone"] == "tiny-vit" and result["masks"] == "true"
    assert 0 < result.flat()["atomic_id/cls"] < 1


@pytest.mark.slow
def test_the_real_dinov2_notices_edits(tiny, tmp_path):
    limits = [f"--limit={split}=0" for split in ("val", "test_hard", "test_cogent", "test_noop")]
    path = tmp_path / "result.json"
    assert editclevr("run", "facebook/dinov2-small", "--data", tiny, "-o", path, *limits) == 0
    assert ec.Result.load(path).flat()["atomic_id/eoa"] > 0.6


def test_a_checkpoint_that_does_not_load_is_named(tmp_path):
    with pytest.raises(ec.InputError, match=f"cannot load {tmp_path}"):
        ec.baseline(str(tmp_path))
