"""Edits of any kinds go into one pair that is made by hand."""

import pytest
from support import EDITCLEVR

import editclevr_hf as ec

SPEC = EDITCLEVR.changed(resolution=[96, 72])
CUBE = {"color": "blue", "material": "rubber", "size": "small", "shape": "cube"}
SCENE = SPEC.scene(
    [
        CUBE | {"x": -2, "y": -2},
        CUBE | {"shape": "sphere", "x": 0, "y": 0},
        CUBE | {"shape": "cylinder", "x": 2, "y": 2},
    ]
)


def test_every_kind_together_is_recorded_worded_and_restored():
    edits = (
        ec.SetAttribute(0, "color", "gray"),
        ec.Move(1, 1.5, -2),
        ec.Add(7, CUBE | {"color": "yellow"}, -2, 1),
        ec.Remove(2),
        ec.MoveCamera(SCENE.studio.camera.orbited(-20).position),
    )
    rows = ec.render_pairs([ec.Pair(SCENE, edits)], SPEC)
    [row] = ec.with_text(rows)
    assert [edit["amount"] for edit in row["edits"]] == pytest.approx([0, 2.5, 0, 0, 20], abs=1e-4)
    assert ec.pair_from_row(row).records() == ec.Pair(SCENE, edits).records()
    for words in ("gray", "sphere", "yellow", "cylinder", "20 degrees to the left"):
        assert words in row["instruction"] and words in row["change_caption"]
    assert "nothing" not in row["change_caption"]
    assert ec.load_metric().compute(predictions=rows, references=rows)["sgia_all"] == 1


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([ec.Move(1, 0, 0)], "changes nothing"),
        ([ec.SetAttribute(0, "color", "blue")], "changes nothing"),
        ([ec.Add(1, CUBE, 1, -2)], "same id"),
        ([ec.Add(5, {"color": "red"}, 1, -2)], "None is no material"),
        ([ec.Remove(0), ec.Remove(1), ec.Remove(2)], "must leave 1 to 12 objects"),
        (["remove"], "expected an edit"),
    ],
)
def test_an_edit_that_makes_no_pair_is_refused(edits, cause):
    with pytest.raises(ec.InputError, match=f"pair 0: .*{cause}"):
        ec.render_pairs([ec.Pair(SCENE, tuple(edits))], SPEC)
