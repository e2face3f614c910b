"""`doctor`, and what can be known of GPUs without one."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import editclevr
from torch._subclasses import FakeTensorMode

import editclevr_hf as ec
from editclevr_hf.baselines import devices, runs
from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.doctor import checks, tiny_models
from editclevr_hf.baselines.features import FLOAT8, cached_features
from editclevr_hf.baselines.sam2 import Sam2Masks


@pytest.fixture
def one_check(monkeypatch):
    def keep(name):
        monkeypatch.setattr(checks, "CHECKS", {name: checks.CHECKS[name]})

    return keep


@pytest.mark.slow
@pytest.mark.floors
def test_the_doctor_passes_every_path_in_bfloat16(capsys):
    assert editclevr("doctor", "--device", "cpu", "--precision", "bfloat16", "--json") == 0
    found = json.loads(capsys.readouterr().out)
    assert found["installed"]["torch"] and len(found["checks"]) == len(checks.CHECKS)
    assert all(one["error"] > 0 and one["items_per_second"] > 0 for one in found["checks"])


def test_the_doctor_finds_a_device_that_computes_wrongly(one_check, monkeypatch, capsys):
    def garbled(hardware, tensor):
        return tensor.flip(-1) if hardware.precision == "bfloat16" else tensor

    one_check("backbone")
    monkeypatch.setattr(Hardware, "move", garbled)
    assert editclevr("doctor", "--device", "cpu", "--precision", "bfloat16") == 1
    assert "backbone: it differs from the CPU" in capsys.readouterr().out


@pytest.mark.slow
def test_the_doctor_finds_a_run_that_resumes_wrongly(one_check, monkeypatch, capsys):
    one_check("DINOSAUR: training, resuming")
    monkeypatch.setattr(runs.Optimization, "restore", lambda *arguments: None)
    assert editclevr("doctor", "--device", "cpu") == 1
    assert "resuming ends" in capsys.readouterr().out


@pytest.fixture
def fake_cuda(monkeypatch):
    """Tensors with a shape and a device and no values. Mixing devices raises, as does waiting."""
    if torch.cuda.is_available():
        pytest.skip("`editclevr doctor` checks the real one")

    def gru(cell, inputs, state):  # CUDA's fused kernel has no fake
        return (inputs @ cell.weight_ih.T + state @ cell.weight_hh.T)[:, : state.shape[1]]

    monkeypatch.setattr(torch.nn.GRUCell, "forward", gru)
    monkeypatch.setattr(torch.__future__, "_overwrite_module_params_on_conversion", True)
    return FakeTensorMode(allow_non_fake_inputs=True)


@pytest.mark.parametrize("name", tiny_models.TRAINED)
def test_no_trained_model_mixes_devices_or_waits(fake_cuda, name):
    model, inputs = tiny_models.TRAINED[name]()
    with fake_cuda, torch.no_grad():
        model.to("cuda")
        for training in (True, False):
            found = model.train(training)(**{key: one.to("cuda") for key, one in inputs.items()})
            assert {one.device.type for one in found.values()} == {"cuda"}
        with pytest.raises(RuntimeError, match="device"):
            model(**inputs)


def test_no_frozen_model_mixes_devices_or_waits(fake_cuda, tiny_vit, tmp_path, monkeypatch):
    backbone, sam2 = Backbone(tiny_vit), Sam2Masks(tiny_models.save_sam2(tmp_path), 2)
    cuda, images = Hardware(torch.device("cuda:0"), "float32"), tiny_models.frames(2)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    with fake_cuda:
        for one in (backbone, sam2):
            colors = {k: getattr(one._preprocessing, k).to("cuda") for k in ("matrix", "offset")}
            one._preprocessing = replace(one._preprocessing, **colors)
            one.hardware, one.device, one.model = cuda, cuda.device, one.model.to("cuda")
        sam2.points = sam2.points.to("cuda")
        vectors = ec.pool(backbone(images)[0], np.ones((3, 240, 320), bool))
        assert {one.device.type for one in (vectors, *next(sam2.candidates(images)))} == {"cuda"}


def test_features_never_reach_a_device_as_float8(tmp_path):
    features = cached_features(tmp_path, {"of": "text"}, 1, lambda _: [[torch.ones(2, 3)]], FLOAT8)
    assert features.batch([0])[0].dtype == torch.float16


def test_only_cuda_gets_copies_that_do_not_block():
    class Recorded:
        device = torch.device("cpu")

        def pin_memory(self):
            return self

        def to(self, device, non_blocking=False):
            return non_blocking

    moved = [Hardware(torch.device(name), "float32").move(Recorded()) for name in ("mps", "cuda")]
    assert moved == [False, True]


@pytest.mark.parametrize(("native", "precision"), [(True, "bfloat16"), (False, "float32")])
def test_auto_takes_bfloat16_where_the_processor_has_it(monkeypatch, native, precision):
    monkeypatch.setattr(devices, "_has_native_bfloat16", lambda: native)
    assert Hardware.best("auto", "cpu").precision == precision
    assert Hardware.best(device="cpu").precision == "float32"


def test_a_device_that_is_not_there_is_named(tiny, tiny_vit, capsys):
    assert editclevr("run", tiny_vit, "--data", tiny, "--device", "cuda:99") == 1
    assert "there is no device cuda:99; torch finds cpu" in capsys.readouterr().err
