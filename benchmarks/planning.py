"""Plan every pair of EditCLEVR, in one process."""

from measuring import against, no_arguments, seconds

from editclevr_hf.specs.pairs import SPLITS, plan_pair

no_arguments()
took = seconds(lambda: [plan_pair(s, i).seeds for s in SPLITS.values() for i in range(s.size)])
against("seconds to plan 20,000 pairs", took, most=120)
