"""Decide whether a model really leads, for bold type, stars and rankings."""

from collections.abc import Sequence
from statistics import fmean

from editclevr_hf.results.comparability import why_seeds_not_comparable
from editclevr_hf.results.compare import paired_differences
from editclevr_hf.results.readouts import is_ceiling
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.seeds import SeedGroup
from editclevr_hf.results.thresholds import amount_text
from editclevr_hf.stats.intervals import Estimate

# With fewer pairs or images, a percentile bootstrap's intervals are too narrow.
LEAST_ROWS = 30


def leaders(models: Sequence[SeedGroup], suite: str, metric: str) -> list[SeedGroup]:
    """Return the models that have a comparable rival, and a clear lead over each such rival.

    A ceiling neither leads nor is a rival.
    """
    ranked = [model for model in models if not is_ceiling(model.results[0])]
    scored = [model for model in ranked if model.means(suite, metric)]
    if not scored:
        return []
    first = scored[0].suites[suite][0]
    sign = first.metric(metric).sign

    def as_in_a_table(mean: float) -> float:
        """Round a figure, since a bold one must not look like a tie."""
        return float(amount_text(mean)) if first.is_threshold(metric) else round(mean, 3)

    merit = {model: sign * as_in_a_table(fmean(model.means(suite, metric))) for model in scored}

    def beats(model: SeedGroup, rival: SeedGroup) -> bool:
        ours, theirs = model.suites[suite], rival.suites[suite]
        if not all(seed.ranks(metric) for seed in (*ours, *theirs)):
            return False
        lead = paired_differences(theirs, ours, [metric]).get(metric)
        if lead is None or not is_clear(lead, ours, theirs):
            return False
        return sign * lead["ci_low"] > 0  # both ends have one sign, and the mean may be unknown

    found = []
    for model in scored:
        rivals = [
            rival
            for rival in sorted(scored, key=merit.__getitem__, reverse=True)
            if rival is not model
            and not why_seeds_not_comparable(model.suites[suite], rival.suites[suite])
        ]
        is_ahead = bool(rivals) and merit[model] > merit[rivals[0]]
        if is_ahead and all(beats(model, rival) for rival in rivals):
            found.append(model)
    return found


def is_clear(
    difference: Estimate, firsts: Sequence[ScoredSuite], seconds: Sequence[ScoredSuite]
) -> bool:
    """Say whether a paired interval excludes zero, and rests on enough rows to be trusted."""
    ours = {row for seed in firsts for row in seed.ids}
    theirs = {row for seed in seconds for row in seed.ids}
    # `n` is the smaller where a metric skips pairs, and the larger where it counts questions.
    rows = min(difference["n"], len(ours & theirs))
    return rows >= LEAST_ROWS and (difference["ci_low"] > 0 or difference["ci_high"] < 0)
