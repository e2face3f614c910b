import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import CLEVRTEX, EDITCLEVR, checksums, python, require_blender, stored_rows

import editclevr_hf as ec
from editclevr_hf.render.devices import DeviceChoice
from editclevr_hf.render.fast.compiled import compiled
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.specs.images import plan_image
from editclevr_hf.specs.pairs import plan_pair

PLAIN = plan_pair(EDITCLEVR, "train", 2).before


def blurred(image):
    return image.reshape(60, 4, 80, 4, 3).mean(axis=(1, 3))


@pytest.mark.parametrize("engine", ["fast", pytest.param("cycles", marks=pytest.mark.slow)])
def test_the_seed_decides_the_noise_and_never_the_masks(engine):
    if engine == "cycles":
        require_blender()
    renderer = ec.open_renderer(engine, 2)
    first, other, again = (renderer.render(PLAIN, seed) for seed in (1, 2, 1))
    assert first.image.shape == (240, 320, 3) and first.image.dtype == np.uint8
    assert np.array_equal(first.image, again.image)
    assert (first.image != other.image).any(axis=2).mean() > 0.5
    assert np.array_equal(first.labels, other.labels)
    assert np.count_nonzero(first.labels != predict_masks(PLAIN).labels) < 40
    assert " on " in renderer.description


@pytest.mark.slow
@pytest.mark.parametrize("world", ["plain", "textured"])
def test_the_engines_draw_the_same_picture(world):
    require_blender()
    scene = PLAIN if world == "plain" else plan_image(CLEVRTEX, "clevrtex_easy_val", 1).scene
    cycles = ec.open_renderer("cycles", 16).render(scene, 0)
    fast = ec.open_renderer("fast", 16).render(scene, 0)
    assert (cycles.labels == fast.labels)[cycles.labels > 0].mean() > 0.98
    assert np.sqrt(np.mean((blurred(cycles.image) - blurred(fast.image)) ** 2)) < 4


def test_a_row_holds_enough_to_render_it_again(tiny):
    row = stored_rows(tiny, "test_hard")[1]
    pair = ec.pair_from_row(row)
    frame = ec.open_renderer(row["engine"], row["samples"]).render(pair.after, pair.seeds[1])
    assert np.array_equal(frame.image, row["image_after"])


@pytest.mark.slow
def test_a_fresh_compilation_gives_the_bytes_of_a_cached_one(tiny, tmp_path):
    code = (
        "import sys, editclevr_hf as ec;"
        "ec.build(sys.argv[1], engine='fast', scale=0.002, splits=['val'])"
    )
    for name in ("fresh", "cached"):
        python("-c", code, tmp_path / name, env={"NUMBA_CACHE_DIR": str(tmp_path / "numba")})
        assert checksums(tmp_path / name, "val") == checksums(tiny, "val")


@pytest.mark.slow
def test_a_cycles_build_is_valid_and_says_its_device(tmp_path, capsys):
    require_blender()
    assert ec.build(tmp_path, engine="cycles", scale=0.001, splits=["test_hard"]) == {
        "test_hard": 2
    }
    assert "Rendering with Cycles" in capsys.readouterr().err
    assert ec.validate(tmp_path) == []


def test_without_bpy_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "bpy", None)
    with pytest.raises(ec.EditCLEVRError, match=r"pip install \"\.\[blender\]\""):
        ec.open_renderer("cycles")


@pytest.mark.slow
def test_without_its_system_libraries_the_message_names_them(monkeypatch):
    require_blender()
    monkeypatch.setitem(sys.modules, "editclevr_hf.render.cycles.renderer", None)
    with pytest.raises(ec.EditCLEVRError, match="apt-get install libx11-6"):
        ec.open_renderer("cycles")


def test_each_worker_opens_one_gpu_and_a_missing_one_is_named():
    assert [DeviceChoice(worker=worker).gpu_index(2) for worker in range(4)] == [0, 1, 0, 1]
    assert [DeviceChoice.named(n).gpu_index(2) for n in ("CPU", "gpu", "cuda:1")] == [None, 0, 1]
    assert DeviceChoice().gpu_index(0) is None
    for name, cause in [("gpu:2", "no GPU 2 to render on"), ("tpu", "unknown device")]:
        with pytest.raises(ec.InputError, match=cause):
            DeviceChoice.named(name).gpu_index(2)
    with pytest.raises(ec.InputError, match="CPU alone"):
        ec.open_renderer("fast", device="gpu")


@pytest.mark.slow
def test_cycles_takes_the_device_that_is_asked_for(monkeypatch):
    require_blender()
    assert ec.open_renderer("cycles", device="cpu").description.endswith("on the CPU")
    gpus = "CUDA", [SimpleNamespace(id="a", name="First"), SimpleNamespace(id="b", name="Second")]
    monkeypatch.setattr("editclevr_hf.render.cycles.renderer._find_gpus", lambda: gpus)
    assert ec.open_renderer("cycles", device="gpu:1").description.endswith("on Second (CUDA)")


def test_the_fast_engine_opens_where_numba_has_no_folder_to_write_to(monkeypatch, capsys):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert all(map(callable, compiled.__wrapped__()))
    assert "set NUMBA_CACHE_DIR" in capsys.readouterr().err
