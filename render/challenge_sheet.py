"""Draw three pairs of each suite of EditCLEVR-Challenge, from faint to obvious."""

import argparse

import numpy as np

import editclevr_hf as ec
from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.references import read_truth
from editclevr_hf.data.sheets import Pixels, contact_sheet, with_edits_boxed
from editclevr_hf.edits.graded import in_figures
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.pairs import plan_pair

SPEC = ec.Spec.load("editclevr_challenge")
ROWS_SEARCHED = 150
SHARES_OF_THE_LARGEST_AMOUNT = (0.04, 0.25, 1)
NUMBERS_OF_EDITS = (0, 2, 4)
GAP = np.full((240, 12, 3), 255, np.uint8)  # between two pairs


def tiles_of(pairs: list[ec.Pair]) -> list[Pixels]:
    """Render the pairs side by side, with a box around each edited object."""
    tiles = []
    for stored in ec.render_pairs(pairs, SPEC).data.to_pylist():
        row = decode_row(stored)
        truth = read_truth(row, SPEC.vocabulary)
        for frame in FRAMES:
            tiles.append(np.asarray(with_edits_boxed(row[f"image_{frame}"], row, truth, frame)))
        tiles.append(GAP)
    return tiles[:-1]


def edits_a_large_object(pair: ec.Pair) -> bool:
    """Tell whether the pair's first edit is of a large object."""
    return pair.before.object_with(pair.edits[0].object).attributes["size"] == "large"


def graded_strip(split: str) -> tuple[str, list[Pixels]]:
    """Return the caption and the frames of a graded suite's pairs."""
    [edit] = SPEC.edits_of(split)
    kind = SPEC.kind_of(edit)
    _, largest = kind.amount_range(SPEC.plan_of(split))
    pairs = [plan_pair(SPEC, split, index) for index in range(ROWS_SEARCHED)]
    pairs = [pair for pair in pairs if edits_a_large_object(pair)]  # the picture is shown small
    amounts = np.array([abs(pair.records()[0].amount) for pair in pairs])
    chosen = [abs(amounts - share * largest).argmin() for share in SHARES_OF_THE_LARGEST_AMOUNT]
    listed = ", ".join(in_figures(amounts[index]) for index in chosen)
    return f"{split}: {listed} {kind.unit}", tiles_of([pairs[index] for index in chosen])


def mixed_strip() -> tuple[str, list[Pixels]]:
    """Return the caption and the frames of the pairs of `mixed`."""
    pairs = [plan_pair(SPEC, "mixed", index) for index in range(10)]
    by_number = {len(pair.edits) - 1: pair for pair in pairs}  # the last edit is the orbit
    listed = ", ".join(map(str, NUMBERS_OF_EDITS))
    return f"mixed: {listed} edits", tiles_of([by_number[number] for number in NUMBERS_OF_EDITS])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", help="such as docs/pictures/challenge.jpg")
output = parser.parse_args().output
strips = [graded_strip(split) for split in SPEC.splits if SPEC.asks_which_object(split)]
contact_sheet([*strips, mixed_strip()]).save(output, quality=75)
