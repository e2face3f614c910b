"""GPUs that the installed torch cannot use, played by stand-ins for the driver and torch.cuda."""

import os

import pytest
import torch
from support import editclevr

import editclevr_hf as ec
from editclevr_hf.baselines import devices, nvidia
from editclevr_hf.baselines.devices import Hardware

CU130 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CU126 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90a"]


@pytest.fixture
def unseen(tmp_path, monkeypatch):
    """Return a function that gives the machine a GPU which only nvidia-smi sees."""
    if os.name == "nt" or torch.accelerator.is_available():
        pytest.skip("the stand-in needs a shell, and a machine without a GPU")

    def install(name, capability, driver, cuda="13.0"):
        program = tmp_path / "nvidia-smi"
        program.write_text(
            "#!/bin/sh\n"
            f'case "$1" in *=name) echo {name};; *=driver_version) echo {driver};;\n'
            f"*=compute_cap) {f'echo {capability}' if capability else 'exit 2'};; esac\n"
        )
        program.chmod(0o755)
        monkeypatch.setattr(torch.version, "cuda", cuda)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices._warn_of_unseen_gpu.cache_clear()
    return install


@pytest.fixture
def seen(monkeypatch):
    """Return a function that gives the machine a GPU which torch sees."""

    def install(name, capability, architectures):
        cuda = torch.device("cuda")
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: cuda)
        monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
        monkeypatch.setattr(torch.accelerator, "current_device_index", lambda: 0)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: name)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: architectures)
        monkeypatch.setattr(torch.version, "cuda", "13.0" if architectures == CU130 else "12.6")
        monkeypatch.setattr(nvidia, "_ask_driver", lambda field: None)

    return install


@pytest.mark.parametrize(
    ("gpu", "advice"),
    [
        (("A100", "8.0", "535.104.05"), "--index-url https://download.pytorch.org/whl/cu126"),
        (("V100", "7.0", "550.54"), "whl/cu126"),
        (("RTX 4090", "8.9", "581.15", None), "whl/cu130"),
        (("RTX 5090", "12.0", "570.86"), "driver to 580 or later"),
        (("T4", None, "470.82"), "Update NVIDIA's driver"),
        (("H100", "9.0", "580.65"), "check CUDA_VISIBLE_DEVICES"),
    ],
)
def test_the_doctor_does_not_check_the_cpu_in_place_of_a_gpu(unseen, capsys, gpu, advice):
    unseen(*gpu)
    assert editclevr("doctor") == 1
    printed = capsys.readouterr().out
    assert f"cannot use the {gpu[0]}" in printed and advice in printed


def test_a_run_says_why_it_is_on_the_cpu(unseen, caplog, monkeypatch):
    unseen("A100", "8.0", "535.104.05")
    assert Hardware.best(device="cpu").device.type == "cpu" and not caplog.text
    assert Hardware.best().device.type == "cpu" and "cu126" in caplog.text
    with pytest.raises(ec.InputError, match="cu126"):
        Hardware.best(device="cuda")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert nvidia.unseen_gpu() is None


def test_a_gpu_without_kernels_is_refused_with_the_build_that_has_them(seen, capsys):
    seen("V100", (7, 0), CU130)
    assert editclevr("doctor") == 1
    assert f"torch=={torch.__version__.split('+')[0]}+cu126" in capsys.readouterr().out
    seen("B200", (10, 0), CU126)
    with pytest.raises(ec.InputError, match=r"no kernels for the B200.*cu130"):
        Hardware.best()


@pytest.mark.parametrize(
    ("capability", "architectures"), [((7, 0), CU126), ((8, 9), CU130), ((13, 0), CU130)]
)
def test_a_gpu_with_kernels_is_taken(seen, capability, architectures):
    seen("any", capability, architectures)
    assert Hardware.best().device == torch.device("cuda:0")
