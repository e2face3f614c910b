"""Rows of the earlier formats are read as current ones, and keep their checksums."""

import math
import shutil
from dataclasses import replace

import pytest
from datasets import load_dataset
from released.samples import RELEASED
from support import stored_rows

import editclevr_hf as ec
from editclevr_hf.builder.chunks import SplitRequest
from editclevr_hf.builder.folder import Folder
from editclevr_hf.data.checksums import checksum
from editclevr_hf.data.converting import converted
from editclevr_hf.data.schema import ROW_FORMAT, features_of
from editclevr_hf.hub.download import open_source

FORMAT_1 = RELEASED / "2f3115f/shared-noise", "train"
FORMAT_2 = RELEASED / "2f3115f/own-spec", "mixed"
both_formats = pytest.mark.parametrize(("folder", "split"), [FORMAT_1, FORMAT_2])


@both_formats
def test_a_stored_row_is_read_with_the_current_columns_and_its_own_checksum(folder, split):
    features = features_of(open_source(folder).spec_of(split))
    for row in stored_rows(folder, split):
        assert row.keys() == features.keys()
        assert row["objects_after"][0].keys() == features["objects_after"].feature.keys()
        assert row["edits"][0].keys() == features["edits"].feature.keys()
        assert checksum(row) == row["checksum"]


def test_amounts_are_measured_in_the_frames():
    rows = {row["edits"][0]["kind"]: row for row in stored_rows(*FORMAT_2)}
    [move], [orbit] = rows["move"]["edits"], rows["viewpoint"]["edits"]
    places = [map(float, move[value].split(",")) for value in ("old_value", "new_value")]
    assert move["amount"] == pytest.approx(math.dist(*places), abs=0.01)
    degrees = float(orbit["new_value"]) - float(orbit["old_value"])
    assert orbit["amount"] == pytest.approx(abs(degrees), abs=0.01)


@both_formats
def test_loaded_rows_give_the_text_and_the_pairs_of_current_ones(folder, split):
    loaded, current = load_dataset(str(folder), split=split), stored_rows(folder, split)
    for old, new in zip(ec.with_text(loaded), ec.with_text(current), strict=True):
        assert old["instruction"] == new["instruction"]
        assert ec.pair_from_row(old).edits == ec.pair_from_row(new).edits


@both_formats
def test_a_split_converts_to_the_current_format_and_back(folder, split, tmp_path):
    old = open_source(folder)
    new = converted(old, split, ROW_FORMAT, tmp_path)
    back = converted(new, split, old.manifest.splits[split].row_format, tmp_path)
    assert list(old.rows(split)) == list(new.rows(split)) == list(back.rows(split))
    assert new.manifest.splits[split].shards != old.manifest.splits[split].shards


def test_a_build_that_was_begun_in_an_earlier_format_is_finished_in_it(tiny_original, tmp_path):
    source = open_source(tiny_original)
    settings = source.manifest.splits["val"].settings
    request = SplitRequest(source.spec_of("val"), "val", 2, settings)
    first_row = next(source.rows("val"))
    Folder(tmp_path).save(replace(request, row_format=1), 0, [first_row], "the fast engine")
    ec.build(tmp_path, scale=0.002, splits=["val"], workers=1)
    assert "edits" not in load_dataset(str(tmp_path), split="val").features
    assert (
        open_source(tmp_path).manifest.splits["val"].digest == source.manifest.splits["val"].digest
    )
    assert ec.validate(tmp_path) == []


@pytest.mark.slow
def test_only_a_folder_with_the_column_edits_takes_a_split_of_moves(tiny, tmp_path):
    spec = ec.Spec.load("editclevr")
    spec = spec.changed(splits=spec.to_dict()["splits"] | {"moves": {"size": 1, "edits": "move"}})
    old = shutil.copytree(FORMAT_1[0], tmp_path / "old")
    with pytest.raises(ec.InputError, match="the edits of moves need the column `edits`"):
        ec.build(old, spec=spec, splits=["moves"])
    ec.build(tiny, spec=spec, splits=["moves"], workers=1)
    assert ec.validate(tiny, splits=["moves"]) == []
