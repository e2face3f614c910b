"""A dataset that a release stored opens whole, and grows with the rows that it would have had."""

import shutil

import numpy as np
import pytest
from datasets import load_dataset
from released.samples import RELEASED, look_up, samples_of
from released.stored_rows import is_picture, pixels_of, read_split, sampled_pixels
from support import require_blender

import editclevr_hf as ec

pytestmark = pytest.mark.floors

# Blender gives these their monkey heads, or renders them.
NEED_BLENDER = {"clevrtex", "plus-and-tex", "cycles"}


def assert_holds(new, old, where):
    """Assert that `new` has all that `old` has. It may have more keys."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index in range(len(old)):
            assert_holds(new[index], old[index], f"{where}[{index}]")
    elif isinstance(old, float):
        assert new == pytest.approx(old, abs=1e-5), where
    else:
        assert new == old, where


def assert_same_pixels(new, old, where):
    # Processors differ in the last bit, which sends a few paths of light elsewhere.
    assert (np.abs(new.astype(int) - old) > 1).mean() < 0.01, where


def assert_is_recorded_row(row, recorded, where):
    assert_holds(row, recorded["columns"], where)
    for column, numbers in recorded["pictures"].items():
        new, old = sampled_pixels(row[column]), np.array(numbers.split(), int)
        assert_same_pixels(new, old, f"{where}.{column}")
        if column.startswith("mask"):  # whose neighbouring values are different objects
            assert (new != old).mean() < 0.01, f"{where}.{column}"


@pytest.mark.parametrize("sample", samples_of("datasets"))
@pytest.mark.slow
def test_a_dataset_loads_and_is_shown(sample):
    release, name, configs = look_up("datasets", sample)
    for config, sizes in configs.items():
        assert load_dataset(str(release / name), config).num_rows == sizes
    assert np.asarray(ec.show(release / name)).std() > 0


@pytest.mark.parametrize("sample", samples_of("datasets"))
def test_a_dataset_is_sound(sample):
    folder = RELEASED / sample
    if folder.name in NEED_BLENDER:
        require_blender()
    assert ec.validate(folder) == []


@pytest.mark.parametrize("sample", samples_of("growth"))
@pytest.mark.slow
def test_a_dataset_grows_with_the_rows_that_it_would_have_had(sample, tmp_path):
    release, name, steps = look_up("growth", sample)
    stored = release / name
    if stored.name in NEED_BLENDER:
        require_blender()
    grown = shutil.copytree(stored, tmp_path / "data")
    for step in steps:
        ec.build(grown, workers=1, **step["options"])
    for step in steps:
        for split, added in step["added"].items():
            old, new = read_split(stored, split), read_split(grown, split)
            assert_holds(new[: len(old)], old, split)
            for row, recorded in zip(new[len(old) :], added, strict=True):
                assert_is_recorded_row(row, recorded, split)
    assert ec.validate(grown) == []


def test_the_same_settings_render_the_same_row(tmp_path):
    ec.build(tmp_path, engine="fast", noise="fresh", scale=0.0004, splits=["val"], workers=1)
    [old], [new] = read_split(RELEASED / "3817934/editclevr", "val"), read_split(tmp_path, "val")
    for column, value in old.items():
        if column.startswith("image"):
            assert_same_pixels(pixels_of(new[column]), pixels_of(value), column)
        elif is_picture(value):
            assert np.array_equal(pixels_of(new[column]), pixels_of(value)), column
        elif column != "checksum":
            assert_holds(new[column], value, column)
