import json
import shutil
import socket

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import editclevr, python, start_editclevr, wait_until

import editclevr_hf as ec
from editclevr_hf.baselines.features import cached_features
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import RECIPES
from editclevr_hf.baselines.training import join_processes

FEW = {"train": 8, "val": 0, "test_id": 4, "test_noop": 0, "test_hard": 0, "test_cogent": 0}


def log_of(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("model, recipe", [(m, r) for m in RECIPES for r in RECIPES[m]])
def test_every_recipe_trains_for_two_steps(model, recipe, tiny_vit, tmp_path, request):
    data = request.getfixturevalue("textured" if model == "dinosaurv2" else "tiny")
    options = {"variant": "super_hard"} if model == "dinosaurv2" else {}
    options |= {"backbone": tiny_vit} if model != "slot-attention" else {}
    folder = ec.train(
        model, data, tmp_path / "run", recipe=recipe, steps=2, batch_size=1, frames=2, **options
    )
    assert [entry["step"] for entry in log_of(folder)] == [1, 2]
    assert (folder / "masks/000002.jpg").exists() and (folder / "model.safetensors").exists()


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_very_same_weights(tiny, tmp_path):
    line = (
        "train",
        "slot-attention",
        "--data",
        tiny,
        "--recipe",
        "small",
        "--steps",
        40,
        "--batch-size",
        2,
    )
    process = start_editclevr(*line, "-o", tmp_path / "killed")
    wait_until((tmp_path / "killed/masks/000008.jpg").exists)
    process.kill()
    process.wait()
    assert 0 < log_of(tmp_path / "killed")[-1]["step"] < 40
    assert (
        editclevr(*line, "-o", tmp_path / "killed")
        == editclevr(*line, "-o", tmp_path / "whole")
        == 0
    )
    resumed, whole = (
        SlotAutoencoder.from_pretrained(tmp_path / name) for name in ("killed", "whole")
    )
    assert all(map(torch.equal, resumed.parameters(), whole.parameters()))
    log = log_of(tmp_path / "killed")
    assert log == log_of(tmp_path / "whole") and log[-1]["loss"] < log[0]["loss"]
    assert editclevr(*line, "-o", tmp_path / "whole", "--seed", 1) == 1


@pytest.mark.slow
@pytest.mark.parametrize("asked, used", [(None, "bfloat16"), ("float16", "float16")])
def test_accelerates_precision_is_used_once_unless_another_is_asked_for(
    tiny, tiny_vit, tmp_path, monkeypatch, asked, used
):
    options = {"recipe": "cpu", "steps": 2, "batch_size": 2, "frames": 4, "backbone": tiny_vit}
    plain = ec.train("dinosaur", tiny, tmp_path / "plain", precision=used, **options)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    configured = ec.train("dinosaur", tiny, tmp_path / "configured", precision=asked, **options)
    assert log_of(configured) == log_of(plain)


def test_a_precision_of_accelerates_that_we_lack_is_refused(monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp8")
    with pytest.raises(ec.InputError, match="cannot train in fp8"):
        join_processes(None, "cpu")


@pytest.mark.slow
def test_a_compiled_run_follows_the_plain_one(tiny, tiny_vit, tmp_path, monkeypatch):
    graphs, real_compile = [], torch.compile

    def tracing(model, **options):  # generating code would take minutes
        return real_compile(model, backend=lambda graph, inputs: graphs.append(graph) or graph)

    monkeypatch.setattr(torch, "compile", tracing)
    options = {"recipe": "cpu", "steps": 2, "backbone": tiny_vit}
    plain, compiled = (
        log_of(ec.train("dinosaur", tiny, tmp_path / name, compile=name == "compiled", **options))
        for name in ("plain", "compiled")
    )
    assert graphs and compiled[-1]["loss"] == pytest.approx(plain[-1]["loss"], rel=1e-3)


@pytest.mark.slow
def test_a_checkpoint_refuses_a_backbone_whose_weights_changed(tiny, tiny_vit, tmp_path):
    backbone = shutil.copytree(tiny_vit, tmp_path / "backbone")
    run = ec.train("dinosaur", tiny, tmp_path / "run", recipe="small", steps=0, backbone=backbone)
    weights = load_file(backbone / "model.safetensors")
    save_file(
        {k: 2 * v for k, v in weights.items()}, backbone / "model.safetensors", {"format": "pt"}
    )
    with pytest.raises(ec.InputError, match="holds other weights"):
        ec.baseline("dinosaur", checkpoint=run)


@pytest.mark.slow
def test_two_processes_train_one_model(tiny, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = "-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1"
    line = "train", "slot-attention", "--data", tiny, "--recipe", "small", "--steps", 2
    on_loopback = {
        "ACCELERATE_USE_CPU": "true",
        "GLOO_SOCKET_IFNAME": "lo",
        "CUDA_VISIBLE_DEVICES": "",
    }
    python(
        *launcher, "--master-port", port, "-m", "editclevr_hf", *line, cwd=tmp_path, env=on_loopback
    )
    assert [entry["step"] for entry in log_of(tmp_path / "runs/slot-attention")] == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["slot-attention", "dinosaur", "dinosaur-mask-dino"])
def test_slot_models_score_the_same_every_time(name, tiny, tiny_vit, tmp_path):
    model, backbone = (name, None) if name == "slot-attention" else ("dinosaur", tiny_vit)
    options = {"recipe": "small", "steps": 2, "backbone": backbone, "precision": "bfloat16"}
    checkpoint = ec.train(model, tiny, tmp_path / "run", batch_size=2, frames=4, **options)
    first, second = (
        ec.run(ec.baseline(name, checkpoint=checkpoint), tiny, limits=FEW) for _ in "12"
    )
    assert first["suites"] == second["suites"] and "fg_ari" in first.suites["atomic_id"]
    assert first["model"].endswith("tiny-vit") == bool(backbone)  # never under DINO's name


@pytest.mark.slow
def test_an_anchored_dinosaur_says_so_in_its_name(tiny, tiny_vit, tmp_path):
    line = "train", "dinosaur", "--data", tiny, "--recipe", "anchored", "--steps", 2
    assert editclevr(*line, "--backbone", tiny_vit, "-o", tmp_path / "run") == 0
    result = ec.run(ec.baseline("dinosaur", checkpoint=tmp_path / "run"), tiny, limits=FEW)
    assert result["model"] == "dinosaur-tiny-vit-anchored"


def test_anchors_move_with_a_slots_attention():
    anchors = Dinosaur("any", tokens=16, token_width=8, anchored=True).anchors
    on_one_cell = torch.eye(16)[None, [0, 6]]  # the second is one row down and two columns across
    first, second = anchors(on_one_cell, slice(None)).view(2, 4, 4, -1)
    torch.testing.assert_close(first[:3, :2], second[1:, 2:], atol=1e-5, rtol=0)
    assert not first[0, 0].any() and first[0, 1].any()


def test_a_checkpoint_whose_config_lacks_anchored_opens_without_anchors(tmp_path):
    Dinosaur("any", tokens=16, token_width=8, decoder_width=8).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_bytes())
    del config["anchored"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert Dinosaur.from_pretrained(tmp_path).anchors is None


def test_a_checkpoint_of_another_kind_or_a_later_format_is_refused(tmp_path):
    SlotAutoencoder(side=16, channels=4).save_pretrained(tmp_path)
    with pytest.raises(ec.InputError, match="as Dinosaur"):
        ec.baseline("dinosaur", checkpoint=tmp_path)
    config = json.loads((tmp_path / "config.json").read_bytes())
    (tmp_path / "config.json").write_text(
        json.dumps(config | {"format_version": config["format_version"] + 1})
    )
    with pytest.raises(ec.InputError, match="upgrade"):
        ec.baseline("slot-attention", checkpoint=tmp_path)


def test_a_cell_of_format_1_resumes_with_the_options_that_it_lacks_turned_off(tmp_path):
    old = {"schedule": {"steps": 4}, "representation": "dinov2", "encoder": {"backbone": "a/b"}}
    (tmp_path / "training.json").write_text(json.dumps({"format_version": 1, **old}))
    current = old | {
        "schedule": {"steps": 4, "cooldown": 0.0, "muon": False},
        "encoder": {"backbone": "a/b", "backbone_weights": "12ab", "backbone_revision": "34cd"},
        "text_weights": "56ef",
        "short_first": False,
        "slot_centres": False,
    }
    assert Run(tmp_path, current).recipe == current
    with pytest.raises(ec.InputError, match="short_first is False, not True"):
        Run(tmp_path, current | {"short_first": True})


def test_a_run_refuses_other_frozen_weights(tmp_path):
    with Run(tmp_path, {"model": "dinosaur", "backbone_weights": "12ab"}).claimed():
        pass
    with pytest.raises(ec.InputError, match="backbone_weights is 12ab, not 34cd"):
        Run(tmp_path, {"model": "dinosaur", "backbone_weights": "34cd"})


def test_the_schedule_warms_up_decays_and_visits_every_example():
    schedule = Schedule(12, 2, 1.0, warmup=2, half_life=5)
    assert [schedule.rate(step) for step in (1, 2, 8)] == [0.5, 1, 0.5]
    seen = [index for batch in schedule.batches(8, seed=0) for index in batch]
    assert sorted(seen[:8]) == sorted(seen[8:16]) == list(range(8)) and seen[:8] != seen[8:16]


def test_a_feature_cache_resumes_and_pads(tmp_path):
    starts = []

    def compute(start):
        starts.append(start)
        for index in range(start, 4):
            if index == 2 and not start:
                raise KeyboardInterrupt
            yield [torch.full((index + 1, 3), float(index))]

    with pytest.raises(KeyboardInterrupt):
        cached_features(tmp_path, {"of": "numbers"}, 4, compute)
    values, real = cached_features(tmp_path, {"of": "numbers"}, 4, compute).batch([3, 1])
    assert starts == [0, 2] and values[real][:, 0].tolist() == [3, 3, 3, 3, 1, 1]


@pytest.mark.parametrize("name", ["values.bin", "lengths.bin", "width.json"])
def test_a_truncated_feature_cache_is_computed_again(tmp_path, name):
    def compute(start):
        return ([torch.full((2, 30), float(index))] for index in range(start, 4))

    whole = cached_features(tmp_path, {"of": "numbers"}, 4, compute).batch([0, 1, 2, 3])[0]
    [path] = tmp_path.glob(f"*/{name}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    assert (
        cached_features(tmp_path, {"of": "numbers"}, 4, compute).batch([0, 1, 2, 3])[0].equal(whole)
    )
