"""A batch has the width that its benchmark promises, and serves as the metric's references."""

import pytest
from datasets import load_dataset
from released.samples import RELEASED
from support import EDITCLEVR
from torch.utils.data import default_collate

import editclevr_hf as ec

REFERENCES = ["objects_before", "objects_after", "edited_object", "edit_factor"]


def by_name(row):
    """Return a row's own objects as a prediction that names their values."""
    return {
        column: [EDITCLEVR.vocabulary.attributes_of(thing) for thing in row[column]]
        for column in ("objects_before", "objects_after")
    }


@pytest.fixture(params=["current", "released"])
def main_rows(request, tiny_original):
    folder = tiny_original if request.param == "current" else RELEASED / "2f3115f/shared-noise"
    return load_dataset(str(folder), split="train")


@pytest.fixture
def own_rows():
    """Rows of a changed copy, whose column `world` is that of the main benchmark."""
    return list(ec.fresh_pairs(spec=EDITCLEVR.changed(objects=[3, 4])).take(2))


def test_the_main_benchmark_is_six_wide_whatever_columns_are_kept(main_rows):
    for rows in (main_rows, main_rows.select_columns(REFERENCES), main_rows.with_format("torch")):
        batch = ec.collate([rows[0], rows[1]])
        assert batch["objects_before"]["color"].shape == (2, 6)


def test_any_other_spec_is_twelve_wide_whatever_columns_are_kept(own_rows):
    for rows in (own_rows, [{name: row[name] for name in REFERENCES} for row in own_rows]):
        assert ec.collate(rows)["objects_before"]["color"].shape == (2, 12)


def test_four_columns_of_the_main_benchmark_tell_the_names_of_its_values(main_rows):
    metric, row = ec.load_metric(), main_rows.select_columns(REFERENCES)[0]
    for references in ([row], ec.collate([row]), default_collate([row])):
        assert metric.compute(predictions=[by_name(row)], references=references)["sgia"] == 1


def test_four_columns_of_another_spec_do_not(own_rows):
    row = {name: own_rows[0][name] for name in REFERENCES}
    with pytest.raises(ec.InputError, match="`world`"):
        ec.load_metric().compute(predictions=[by_name(row)], references=[row])


def test_torchs_default_collate_serves_with_and_without_an_edit(tiny_original):
    for split in ("test_id", "test_noop"):
        rows = load_dataset(str(tiny_original), split=split).with_format("torch")
        batch = default_collate([rows[0], rows[0]])
        assert ec.load_metric().compute(predictions=batch, references=batch)["sgia_all"] == 1


def test_a_program_may_undo_an_edit_and_leave_the_column_edits(main_rows):
    row = main_rows[0]
    row |= {"objects_after": row["objects_before"], "edit_factor": "none", "edited_object": -1}
    assert ec.load_metric().compute(predictions=[row], references=[row])["invariance"] == 1
