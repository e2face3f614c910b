"""Tiny random models of timm's families, in folders that its `save_for_hf` wrote."""

import json

import numpy as np
import pytest
import timm
import torch
from timm.models._hub import save_for_hf
from token_marks import assert_tokens_follow_an_object

import editclevr_hf as ec
from editclevr_hf.baselines.backbones import Backbone

VIT = {"embed_dim": 32, "depth": 3, "num_heads": 2, "img_size": 112}
FAMILIES = {
    "vit_tiny_patch16_224": VIT,
    "deit_tiny_distilled_patch16_224": VIT,
    "vit_small_patch14_reg4_dinov2": VIT | {"img_size": (56, 112)},
    "eva02_tiny_patch14_224": VIT,
    "beit_base_patch16_224": VIT,
    "cait_xxs24_224": VIT,
    # Its output is 14 x 14 x 14, with the channels last.
    "swin_tiny_patch4_window7_224": {
        "embed_dim": 7,
        "depths": (1, 1),
        "num_heads": (1, 1),
        "img_size": 112,
    },
    "test_convnext": {},
    "test_resnet": {},
    "pit_ti_224": {"base_dims": (8, 8, 8), "depth": (1, 1, 1)},
    "crossvit_tiny_240": {"embed_dim": (12, 24), "depth": ((1, 1, 0),)},
    "hiera_tiny_224": {"embed_dim": 8, "stages": (1, 1, 1, 1), "q_pool": 2},
}
VITS = list(FAMILIES)[:5]
IMAGES = np.random.default_rng(0).integers(255, size=(1, 240, 320, 3), dtype=np.uint8)


def saved(folder, name, **changes):
    torch.manual_seed(0)
    arguments = FAMILIES[name] | changes
    model = timm.create_model(name, **arguments).eval()
    save_for_hf(model, folder, model_args=arguments, safe_serialization=True)
    return str(folder)


@pytest.mark.parametrize("name", FAMILIES)
def test_moving_an_object_moves_its_tokens_in_timms_models(tmp_path, name):
    folder = saved(tmp_path, name)
    assert_tokens_follow_an_object(Backbone(folder))
    assert_tokens_follow_an_object(Backbone(folder, layer=1))


@pytest.mark.floors
@pytest.mark.parametrize("name", VITS)
def test_layer_n_of_a_vit_is_block_n_and_no_later_block_runs(tmp_path, name):
    folder = saved(tmp_path, name)
    every = Backbone(folder, layer=[0, "all"]).grids(IMAGES)
    assert len(every) == 4
    for layer, grid in enumerate(every):
        backbone, states = Backbone(folder, layer=layer), []
        blocks = backbone.model.timm_model.blocks
        blocks[0].register_forward_pre_hook(lambda _, inputs, to=states: to.append(inputs[0]))
        for block in blocks:
            block.register_forward_hook(lambda _, inputs, output, to=states: to.append(output))
        assert backbone(IMAGES).equal(grid)
        patches = grid.flatten(1, 2)
        assert patches.equal(states[layer][:, -patches.shape[1] :])
        assert len(states) == 1 + max(layer, 1)


@pytest.mark.parametrize("name", ["test_resnet", "test_convnext"])
def test_layer_n_is_stage_n_whether_or_not_timm_lists_the_stem(tmp_path, name):
    backbone = Backbone(saved(tmp_path, name), layer="all")
    assert backbone.layers == [1, 2, 3, 4]
    assert [backbone.side // grid.shape[1] for grid in backbone.grids(IMAGES)] == [4, 8, 16, 32]
    # A ResNet's numbers are timm's own, so its caches and unfinished runs stay valid.
    assert ("layers_counted_from" in backbone.details) == (name == "test_convnext")


def test_a_layer_that_timm_does_not_give_is_refused(tmp_path):
    with pytest.raises(ec.InputError, match="layers 1 to 4, and no layer 0"):
        Backbone(saved(tmp_path, "test_convnext"), layer=0)


def test_a_model_that_returns_its_class_token_is_read_at_its_last_layer(tmp_path):
    encoder = ec.baseline(saved(tmp_path, "pit_ti_224")).encoder
    assert encoder.name.endswith("-layer3") and encoder.details["layer"] == 3


def test_a_grid_of_one_patch_is_refused(tmp_path):
    with pytest.raises(ec.InputError, match="grid of 1 x 1"):
        Backbone(saved(tmp_path, "vit_tiny_patch16_224", img_size=16))


def test_a_model_gets_its_own_size_where_its_config_states_the_default(tmp_path):
    folder = saved(tmp_path, "vit_tiny_patch16_224")
    config = json.loads((tmp_path / "config.json").read_bytes())
    config["pretrained_cfg"]["input_size"] = [3, 224, 224]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert Backbone(folder).side == 112


def forget(path, key, **changes):
    content = json.loads(path.read_bytes())
    del content[key]
    path.write_text(json.dumps(content | changes))


@pytest.mark.slow
def test_a_checkpoint_that_stores_timms_index_keeps_its_block_and_is_not_resumed(tiny, tmp_path):
    backbone = saved(tmp_path / "vit", "vit_tiny_patch16_224")
    options = {"recipe": "small", "steps": 1, "batch_size": 2, "frames": 2, "backbone": backbone}
    options |= {"cache": tmp_path / "cache"}
    run = ec.train("dinosaur", tiny, tmp_path / "run", layer=2, **options)
    assert ec.train("dinosaur", tiny, run, layer=2, **options) == run
    assert ec.baseline("dinosaur", checkpoint=run).backbone.layer == 2

    forget(run / "config.json", "layer_is_index", layer=1)
    forget(run / "training.json", "layers_counted_from", layer=1)
    old = ec.baseline("dinosaur", checkpoint=run)
    assert old.backbone.layer == 2 and "-layer2" in old.name
    with pytest.raises(ec.InputError, match="run of an earlier release"):
        ec.train("dinosaur", tiny, run, layer=1, **options)
