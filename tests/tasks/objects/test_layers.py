"""Many layers from one pass."""

import json

import pytest
import torch
import transformers
from support import editclevr

import editclevr_hf as ec

LIMITS = {"editclevr": 0, "train": 20, "val": 2, "test_id": 6}
LIMIT_OPTIONS = [f"--limit={name}={count}" for name, count in LIMITS.items()]


@pytest.fixture(scope="module")
def three_blocks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "vit"
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_attention_heads": 2, "image_size": 64, "patch_size": 8}
    config = transformers.Dinov2Config(num_hidden_layers=3, **sizes)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder)
    return str(folder)


def test_each_layer_gets_the_result_of_a_run_of_its_own(
    three_blocks, tiny_original, tmp_path, capsys
):
    options = ["--data", tiny_original, *LIMIT_OPTIONS, "-o", tmp_path / "vit.json"]
    assert editclevr("run", three_blocks, "--layer", "all", *options) == 0
    assert "best on val" in capsys.readouterr().out
    names = sorted(path.name for path in tmp_path.glob("*.json"))
    assert names == ["vit-layer1.json", "vit-layer2.json", "vit-layer3.json"]
    for layer in (1, 3):
        alone = ec.run(ec.baseline(three_blocks, layer=layer), tiny_original, limits=LIMITS)
        together = ec.Result.load(tmp_path / f"vit-layer{layer}.json")
        assert (together["model"], together["details"]) == (alone["model"], alone["details"])
        assert together.flat() == pytest.approx(alone.flat(), abs=1e-5)

    submission = tmp_path / "vit-layers.submission"
    assert (
        editclevr("score", submission, "--data", tiny_original, "--probe=additive", "--json") == 0
    )
    again = json.loads(capsys.readouterr().out)
    assert [(r["details"]["layer"], r["probe"]) for r in again] == [
        (n, "additive") for n in (1, 2, 3)
    ]
    assert editclevr("score", submission, "--data", tiny_original, "--task=vqa") != 0
    assert "a submission to the task objects, not vqa" in capsys.readouterr().err


def test_several_layers_are_never_scored_as_one_vector(three_blocks, tiny_original, tmp_path):
    encoder = ec.baseline(three_blocks, layer=[1, 2])
    with pytest.raises(ec.InputError, match="score_layers"):
        ec.run(encoder, tiny_original)
    path = ec.encode(encoder, tiny_original, tmp_path / "two.submission", limits=LIMITS)
    with pytest.raises(ec.InputError, match="score_layers"):
        ec.score(path, tiny_original)
    assert len(ec.score_layers(path, tiny_original)) == 2


def test_blocks_after_the_last_layer_that_is_read_are_not_computed(three_blocks):
    backbone, calls = ec.baseline(three_blocks, layer=1).encoder.backbone, []
    for name, module in backbone.model.named_modules():
        if name.endswith(".mlp"):
            module.register_forward_hook(lambda *_: calls.append(1))
    backbone([torch.zeros(240, 320, 3, dtype=torch.uint8).numpy()])
    assert len(calls) == 1
