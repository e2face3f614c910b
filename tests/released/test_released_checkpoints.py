"""A checkpoint that a release stored computes what it did, and an unfinished run resumes."""

import shutil

import pytest
import torch
from released.samples import RELEASED, look_up, samples_of
from released.tiny_models import checkpoint_output, train_tiny_slots
from safetensors.torch import load_file

from editclevr_hf.baselines import devices

pytestmark = pytest.mark.floors


@pytest.mark.parametrize("sample", samples_of("models"))
def test_a_checkpoint_computes_what_it_did(sample):
    release, name, output = look_up("models", sample)
    assert checkpoint_output(release / name) == pytest.approx(output, abs=1e-4)


@pytest.mark.parametrize(
    ("commit", "data", "recipe"),
    [("3817934", "editclevr", "small"), ("2f3115f", "shared-noise", "cpu")],
)
def test_an_unfinished_run_ends_where_the_release_ended_it(
    commit, data, recipe, tmp_path, monkeypatch
):
    # Muon computed the samples in float32. On a processor with bfloat16, it would take that.
    monkeypatch.setattr(devices, "_has_native_bfloat16", lambda: False)
    release = RELEASED / commit
    folder = shutil.copytree(release / "unfinished-run", tmp_path / "run")
    resumed = load_file(train_tiny_slots(release / data, folder, recipe) / "model.safetensors")
    released = load_file(release / "slot-attention/model.safetensors")
    # Softmax ignores these two, so their gradients are rounding errors, which Adam magnifies.
    for name in set(released) - {"attention.slot_norm.bias", "decoder.5.bias"}:
        torch.testing.assert_close(resumed[name], released[name], atol=5e-5, rtol=0)
