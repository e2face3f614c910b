"""The validator holds each kind of edit to its own rule."""

import itertools

from support import stored_rows

import editclevr_hf as ec
from editclevr_hf.builder.validate.pair_rules import check_row
from editclevr_hf.hub.download import open_source

PLUS = ec.Spec.load("editclevr_plus")


def test_each_suite_is_held_to_its_own_rule(plus_and_tex):
    def broken(split, row):
        settings = open_source(plus_and_tex).manifest.splits[split].settings
        return {rule for rule, _ in check_row(PLUS, split, row, settings)}

    rows = {split: stored_rows(plus_and_tex, split) for split in PLUS.splits}
    for split, other in itertools.permutations(set(PLUS.splits) - {"multi_edit", "swap"}, 2):
        assert {"edits", "object id"} & broken(split, rows[other][0])
    assert "edits" in broken("swap", next(r for r in rows["multi_edit"] if len(r["edits"]) == 2))
    moved, turned = rows["move"][0], rows["viewpoint"][0]
    x, y, z = moved["objects_before"][moved["edited_object"]]["position"]
    moved["objects_after"][moved["edited_object"]]["position"] = [x + 0.01, y, z]
    turned["camera_after"] = [*turned["camera_before"][:2], 9.0]
    assert "move" in broken("move", moved) and "viewpoint" in broken("viewpoint", turned)
