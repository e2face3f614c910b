"""Time the planning of every pair of EditCLEVR, in one process."""

from measuring import against, no_arguments, seconds

import editclevr_hf as ec
from editclevr_hf.specs.pairs import plan_pair

EDITCLEVR = ec.Spec.load("editclevr")


def plan_all() -> None:
    """Plan the pairs of every split, without rendering them."""
    for name, split in EDITCLEVR.splits.items():
        for index in range(split.size):
            plan_pair(EDITCLEVR, name, index)


no_arguments()
against("seconds to plan 20,000 pairs", seconds(plan_all), most=120)
