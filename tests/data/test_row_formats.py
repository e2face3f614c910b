"""Whatever takes rows gives the same result in every format of `datasets`, and on a stream."""

import io
import pickle

import datasets
import numpy as np
import pytest
import torch
from datasets import load_dataset
from PIL import Image
from released.samples import RELEASED

import editclevr_hf as ec
from editclevr_hf.data.adding import add_columns
from editclevr_hf.data.cameras import camera_matrices
from editclevr_hf.data.plain import plain_picture, plain_row, plain_rows
from editclevr_hf.hub.download import open_source

FORMATS = [None, "numpy", "torch", "pandas", "arrow"]
ADDED = {"total": datasets.Value("float64"), "images": datasets.List(datasets.Image())}


def total_and_images(row, features):
    return {"total": sum(row["camera_before"]), "images": [row["image_after"]]}


@pytest.fixture(scope="module")
def pairs(tiny_original):
    return load_dataset(str(tiny_original), split="test_id")


@pytest.fixture(scope="module")
def images():
    image = load_dataset(str(RELEASED / "2f3115f/clevrtex"), "clevrtex_cood", split="test")
    return datasets.concatenate_datasets([image, image])


@pytest.fixture(params=[(form, streams) for form in FORMATS for streams in (False, True)], ids=str)
def held(request):
    """Return a function that puts a dataset into one format, as it is or as a stream."""
    form, streams = request.param
    return lambda rows: (rows.to_iterable_dataset() if streams else rows).with_format(form)


def test_rows_are_read_as_stored(pairs, held):
    stored = pairs[0]
    row = next(plain_rows(held(pairs), ["mask_after"]))
    assert np.array_equal(row.pop("mask_after"), stored["mask_after"])
    assert row == {name: cell for name, cell in stored.items() if not isinstance(cell, Image.Image)}


def test_one_row_has_pythons_own_types_and_its_pixels(pairs, held):
    stored, pictures = pairs[0], ["image_before", "mask_before"]
    row = plain_row(next(iter(held(pairs))), pictures)
    assert type(row["seed_before"]) is int and row["seed_before"] == stored["seed_before"]
    assert type(row["pair_id"]) is str and row["edits"] == stored["edits"]
    assert row["camera_before"] == pytest.approx(stored["camera_before"])
    assert all(np.array_equal(row[name], stored[name]) for name in pictures)


def test_new_columns_are_exact_and_the_format_stays(pairs, held):
    rows = held(pairs.select([2, 0]))
    added = pickle.loads(
        pickle.dumps(add_columns(rows, total_and_images, ADDED, pictures=["image_after"]))
    )
    assert type(added) is type(rows)
    assert type(next(iter(added))) is type(next(iter(rows)))
    first = next(iter(added.with_format(None)))
    assert first["lights_after"] == pairs[2]["lights_after"]
    assert first["total"] == sum(pairs[2]["camera_before"])
    assert np.array_equal(first["images"][0], pairs[2]["image_after"])


@pytest.mark.parametrize("form", FORMATS)
def test_a_row_a_slice_and_a_list_gain_columns(pairs, form):
    rows, expected = pairs.with_format(form), sum(pairs[0]["camera_before"])

    def add(given):
        added = add_columns(given, total_and_images, ADDED, pictures=["image_after"])
        assert type(added) is type(given)
        return added

    for first in (
        plain_row(add(rows[0])),
        *(next(plain_rows(add(r))) for r in (rows[:2], [rows[0]])),
    ):
        assert first["total"] == pytest.approx(expected)


def same_batch(first, second):
    if isinstance(first, dict):
        return list(first) == list(second) and all(same_batch(first[k], second[k]) for k in first)
    if isinstance(first, torch.Tensor):
        return first.dtype == second.dtype and torch.equal(first, second)
    return repr(first) == repr(second)


def test_batches_are_the_same(pairs, held):
    assert same_batch(ec.collate(list(held(pairs))), ec.collate(list(pairs)))


def test_questions_are_the_same(images, held):
    questions = ec.per_question(held(images))
    assert type(next(iter(questions))) is type(next(iter(held(images))))
    assert list(plain_rows(questions)) == list(plain_rows(ec.per_question(images)))
    *_, last = plain_rows(ec.per_question(list(held(images))), ["image"])
    assert last["image_index"] == 1 and np.array_equal(last["image"], images[1]["image"])


def test_the_metric_takes_rows_one_by_one(pairs, held):
    metric = ec.load_metric()
    for row in held(pairs):
        metric.add(prediction=row, reference=row)
    assert metric.compute() == metric.compute(predictions=pairs, references=held(pairs))


def test_data_to_score_is_the_same(pairs, held):
    rows = pairs.select([0])
    assert open_source(held(rows)).manifest.splits == open_source(rows).manifest.splits


def test_words_and_the_pair_are_the_same(pairs, held):
    rows = pairs.select([1])
    for add in (ec.with_text, ec.with_questions):
        assert list(plain_rows(add(held(rows)))) == list(plain_rows(add(rows)))
    pair, expected = ec.pair_from_row(next(iter(held(rows)))), ec.pair_from_row(rows[0])
    assert repr((pair.seeds, pair.edits)) == repr((expected.seeds, expected.edits))


def test_the_camera_is_the_same(pairs, images, held):
    for rows in (pairs, images):
        found, expected = camera_matrices(next(iter(held(rows)))), camera_matrices(rows[0])
        assert np.array_equal(found.intrinsics, expected.intrinsics)
        assert np.allclose(found.pose, expected.pose, atol=1e-6)


def test_a_mask_shows_its_objects_and_cannot_become_a_jpeg(pairs):
    row = pairs[0]
    mask = plain_picture(row["mask_before"])
    colors = np.unique(np.asarray(mask.convert("RGB")).reshape(-1, 3), axis=0)
    assert (
        len(colors) == len(row["objects_before"]) + 1
        and (colors.max(axis=1) > 100).sum() == len(colors) - 1
    )
    with pytest.raises(OSError, match="cannot write mode P as JPEG"):
        mask.save(io.BytesIO(), "JPEG")  # so the Hub's viewer falls back to PNG
    assert np.unique(mask).tolist() == list(range(len(colors)))
    assert pairs.with_format("torch")[0]["mask_before"].shape == (1, 240, 320)
