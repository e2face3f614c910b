"""Shared builds, and caches of the run's own. Only downloaded models are shared with the user."""

import atexit
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import editclevr_hf as ec

# The Hugging Face libraries read these when they are imported, which has not happened yet.
CACHES = Path(tempfile.mkdtemp(prefix="editclevr-tests-"))
atexit.register(shutil.rmtree, CACHES, ignore_errors=True)
for kind in ("DATASETS", "MODULES", "METRICS", "EVALUATE", "ASSETS"):
    os.environ[f"HF_{kind}_CACHE"] = str(CACHES / kind.lower())
os.environ |= {
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_XET": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SLOW_BUILDS = {"textured", "plus_and_tex", "challenge"}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Mark as slow each test that uses a build of the textured world, or of the challenge."""
    for item in items:
        if SLOW_BUILDS & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """320 pairs. Tests only read it."""
    folder = tmp_path_factory.mktemp("built") / "editclevr"
    ec.build(folder, scale=0.016)
    return folder


@pytest.fixture(scope="session")
def tiny_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny") / "editclevr"
    ec.build(folder, scale=0.002, workers=1)
    return folder


@pytest.fixture
def tiny(tiny_original, tmp_path):
    """40 pairs, in a copy that a test may change."""
    return Path(shutil.copytree(tiny_original, tmp_path / "editclevr"))


@pytest.fixture(scope="session")
def challenge(tmp_path_factory):
    """16 mixed pairs, 8 of each graded suite, and 80 to train on. Tests only read it."""
    folder = tmp_path_factory.mktemp("challenge") / "editclevr"
    ec.build(folder, benchmark="editclevr_challenge", scale=0.008, samples=1, workers=1)
    return folder


@pytest.fixture(scope="session")
def textured(tmp_path_factory):
    """CLEVRTex: 40 training images of super hard, and 4 of each other split that it needs."""
    from support import require_blender

    require_blender()
    folder = tmp_path_factory.mktemp("textured") / "editclevr"
    splits = ["clevrtex_super_hard", "clevrtex_cood"]
    ec.build(folder, benchmark="clevrtex", scale=0.001, splits=splits)
    return folder


@pytest.fixture(scope="session")
def plus_and_tex(tiny_original, tmp_path_factory):
    """`tiny`, beside 4 pairs of each suite of Plus and Tex. Tests only read it."""
    from support import require_blender

    require_blender()
    folder = shutil.copytree(tiny_original, tmp_path_factory.mktemp("plus_and_tex") / "editclevr")
    for benchmark in ("editclevr_plus", "editclevr_tex"):
        ec.build(folder, benchmark=benchmark, scale=0.002, samples=1)
    return Path(folder)


@pytest.fixture
def run_script(monkeypatch, tmp_path):
    """Give a function that runs a script in an empty folder, and returns its variables."""
    from support import ROOT

    def run(script, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend((ROOT / script).parent)
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        return runpy.run_path(str(ROOT / script), run_name="__main__")

    return run


@pytest.fixture(scope="session")
def authors_samples():
    """Output of the authors' code, which is theirs and so not in this repository."""
    if "EDITCLEVR_AUTHORS_SAMPLES" not in os.environ:
        pytest.skip("set EDITCLEVR_AUTHORS_SAMPLES to the folder of the authors' samples")
    return Path(os.environ["EDITCLEVR_AUTHORS_SAMPLES"])


@pytest.fixture(scope="session")
def tiny_vit(tmp_path_factory):
    """DINO's architecture, small and randomly initialised."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("models") / "tiny-vit"
    sizes = {"hidden_size": 24, "intermediate_size": 32, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.ViTConfig(image_size=64, patch_size=8, num_hidden_layers=1, **sizes)
    transformers.ViTModel(config, add_pooling_layer=False).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder)
    return str(folder)
