"""Tell when the installed torch cannot use this machine's NVIDIA GPU, and which build can."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from importlib import metadata

import torch

Capability = tuple[int, int]  # CUDA's compute capability, such as (7, 0) for a V100

_INDEX = "https://download.pytorch.org/whl"
_SECONDS_TO_ANSWER = 20


@dataclass(frozen=True)
class _Build:
    """One of PyTorch's CUDA builds, with the GPUs and the drivers that it serves."""

    tag: str
    oldest_gpu: Capability
    newest_gpu: Capability
    oldest_driver: int


_BUILDS = (_Build("cu130", (7, 5), (12, 9), 580), _Build("cu126", (5, 0), (9, 9), 525))


def unsupported_gpu(index: int) -> str | None:
    """Explain that torch has no kernels for a GPU that it sees, or return None if it has."""
    architectures = torch.cuda.get_arch_list()
    if torch.version.hip or not architectures:
        return None
    capability = torch.cuda.get_device_capability(index)
    if any(_runs_on(architecture, capability) for architecture in architectures):
        return None
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)}, "
        f"whose compute capability is {capability[0]}.{capability[1]}. "
        f"{_remedy(capability, _driver_version())}"
    )


def unseen_gpu() -> str | None:
    """Explain why torch does not see a GPU that NVIDIA's driver lists. Without one, return None."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    hidden_by_user = visible is not None and visible.strip() in ("", "-1")
    if hidden_by_user or torch.cuda.is_available():
        return None
    name, driver = _ask_driver("name"), _driver_version()
    if name is None or driver is None:
        return None
    built_for = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    return (
        f"torch {torch.__version__}, built {built_for}, cannot use the {name} with driver "
        f"{driver}. {_remedy(_capability_by_driver(), driver)}"
    )


def _runs_on(architecture: str, capability: Capability) -> bool:
    """Tell whether code for an architecture, such as "sm_75" or "compute_90a", runs on a GPU."""
    kind, number = architecture.split("_")
    built_for = divmod(int(number.rstrip("af")), 10)
    # The driver compiles "compute" code for any later GPU. "sm" code serves one generation.
    return built_for <= capability and (kind == "compute" or built_for[0] == capability[0])


def _remedy(capability: Capability | None, driver: int | None) -> str:
    """Name the build, or else the driver, to install. What is not known rules out no build."""
    builds = [
        build
        for build in _BUILDS
        if capability is None or build.oldest_gpu <= capability <= build.newest_gpu
    ]
    if not builds:
        return "Look for a build that serves it at https://pytorch.org/get-started/locally/"
    usable = [build for build in builds if driver is None or driver >= build.oldest_driver]
    if not usable:
        return f"Update NVIDIA's driver to {builds[0].oldest_driver} or later"
    tag = usable[0].tag
    if torch.version.cuda and tag == "cu" + torch.version.cuda.replace(".", ""):
        return "That build should serve it, so check CUDA_VISIBLE_DEVICES and the driver"
    packages = [f"{name}=={_release_of(name)}+{tag}" for name in ("torch", "torchvision")]
    return f"Install the {tag} build: pip install {' '.join(packages)} --index-url {_INDEX}/{tag}"


def _release_of(package: str) -> str:
    return metadata.version(package).partition("+")[0]


def _driver_version() -> int | None:
    major = (_ask_driver("driver_version") or "").partition(".")[0]
    return int(major) if major.isdigit() else None


def _capability_by_driver() -> Capability | None:
    major, _, minor = (_ask_driver("compute_cap") or "").partition(".")
    return (int(major), int(minor)) if major.isdigit() and minor.isdigit() else None


def _ask_driver(field: str) -> str | None:
    """Return what nvidia-smi says of the first GPU, or None. Old drivers lack some fields."""
    program = shutil.which("nvidia-smi")
    if program is None:
        return None
    command = [program, f"--query-gpu={field}", "--format=csv,noheader"]
    try:
        answer = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=_SECONDS_TO_ANSWER
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.strip().partition("\n")[0].strip() or None
