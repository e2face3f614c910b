import copy
from pathlib import Path

import pytest
import torch

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.optimization import Optimization
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.models import Dinosaur

CPU = torch.device("cpu")


@pytest.mark.parametrize("overflow", [float("inf"), float("nan")])
@pytest.mark.parametrize("where", ["weight", "bias"])  # Muon's, and Adam's
def test_an_overflow_in_float16_makes_both_optimizers_skip_the_step(where, overflow):
    torch.manual_seed(0)
    model, inputs = torch.nn.Linear(8, 8), torch.randn(4, 8)
    schedule = Schedule(3, 4, 1e-2, clip_norm=1.0, muon=True)
    optimization = Optimization(model, schedule, Hardware(CPU, "float16"))
    optimization.step(model(inputs).square().mean(), 1)
    before, scale = copy.deepcopy(model), optimization.scaler.get_scale()

    with getattr(model, where).register_hook(lambda gradient: gradient * overflow):
        optimization.step(model(inputs).square().mean(), 2)
    assert model.weight.equal(before.weight) and model.bias.equal(before.bias)
    assert optimization.scaler.get_scale() == scale / 2

    optimization.step(model(inputs).square().mean(), 3)
    assert model(inputs).square().mean() < before(inputs).square().mean()


def test_a_resumed_run_keeps_no_file_mapped_which_windows_could_not_replace(tmp_path):
    mappings = Path("/proc/self/maps")
    if not mappings.exists():
        pytest.skip("only Linux lists a process's mapped files")
    model = Dinosaur("any", tokens=4, token_width=8, width=8, decoder_width=8)
    settings = model, Schedule(2, 1, 1e-3, muon=True), Hardware(CPU, "float32")
    first, resumed = Optimization(*settings), Optimization(*settings)
    first.step(model(torch.randn(1, 4, 8))["loss"], 1)
    run = Run(tmp_path, {})
    run.save(model, first, [])
    run.restore(model, resumed)
    assert resumed.tensors().keys() == first.tensors().keys()
    assert str(tmp_path) not in mappings.read_text()
