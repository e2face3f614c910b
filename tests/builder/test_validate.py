import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import editclevr, stored_rows

import editclevr_hf as ec
from editclevr_hf.data.columns import encode_row


def rewrite(folder, split, spoil):
    """Spoil a split's first row, and give it a checksum to match, so only the rules can tell."""
    rows, path = stored_rows(folder, split), next(folder.glob(f"data/{split}/*.parquet"))
    spoil(rows[0])
    pq.write_table(pa.Table.from_pylist(list(map(encode_row, rows)), pq.read_schema(path)), path)
    return rows[0]


def change_a_bystander(row):
    row["objects_after"][row["edited_object"] - 1]["material"] ^= 1


def break_the_palette(row):
    row["objects_before"][0] |= {"shape": 0, "color": 1}


def crowd(row):
    for frame in ("before", "after"):
        row[f"objects_{frame}"][0]["position"] = row[f"objects_{frame}"][1]["position"]


SPOILERS = {
    "edits": change_a_bystander,
    "excluded type": break_the_palette,
    "spacing": crowd,
    "render seed": lambda row: row.update(image_after=row["image_before"]),
    "blank image": lambda row: row.update(image_after=0 * row["image_after"]),
    "pixel colour": lambda row: row.update(image_after=255 - row["image_after"]),
    "mask geometry": lambda row: row.update(mask_after=np.roll(row["mask_after"], 4, axis=1)),
    "mask labels": lambda row: row.update(mask_after=row["mask_after"] * 9),
    "visibility": lambda row: row.update(mask_after=row["mask_after"] * (row["mask_after"] != 1)),
    "derived column": lambda row: row.update(old_value="mauve"),
    "same layout": lambda row: row.update(camera_after=[7.0, -6.0, 5.0]),
}


@pytest.mark.slow
def test_a_fresh_build_is_sound(built, capsys):
    assert editclevr("validate", built) == 0
    assert "every rule holds" in capsys.readouterr().out


@pytest.mark.parametrize("rule", SPOILERS)
@pytest.mark.slow
def test_a_broken_rule_is_named_with_its_pair(tiny, rule):
    row = rewrite(tiny, "test_hard", SPOILERS[rule])
    problems = ec.validate(tiny, splits=["test_hard"])
    assert (row["pair_id"], rule) in {(problem.subject, problem.rule) for problem in problems}


def test_changed_rows_are_not_scored(tiny):
    rewrite(tiny, "test_id", change_a_bystander)
    with pytest.raises(ec.InputError, match=r"test_id/.* has changed"):
        ec.run(ec.baseline("ground-truth"), tiny)


def test_a_row_changed_under_its_old_checksum_is_not_scored(tiny):
    submission = ec.encode(ec.baseline("ground-truth"), tiny, tiny.parent / "truth")
    path = next(tiny.glob("data/test_id/*.parquet"))
    rows = (table := pq.read_table(path)).to_pylist()
    rows[0]["mask_after"] = rows[1]["mask_after"]
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    with pytest.raises(ec.InputError, match=r"test_id/.* has changed"):
        ec.score(submission, tiny)


def test_lost_and_truncated_files_are_named(tiny, capsys):
    lost, cut = (next(tiny.glob(f"data/{split}/*.parquet")) for split in ("val", "test_id"))
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:5000])
    assert editclevr("validate", tiny) == 1
    printed = capsys.readouterr().out
    assert f"{lost.name}: file: it is missing" in printed and f"{cut.name} is truncated" in printed
