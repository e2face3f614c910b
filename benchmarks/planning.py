"""Plan every pair of EditCLEVR, in one process."""

from measuring import against, no_arguments, seconds

import editclevr_hf as ec
from editclevr_hf.specs.pairs import plan_pair

EDITCLEVR = ec.Spec.load("editclevr")

no_arguments()
took = seconds(
    lambda: [
        plan_pair(EDITCLEVR, k, i).seeds for k, s in EDITCLEVR.splits.items() for i in range(s.size)
    ]
)
against("seconds to plan 20,000 pairs", took, most=120)
