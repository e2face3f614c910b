"""The difference between two models, by a bootstrap over the pairs that both were scored on."""

from collections.abc import Sequence

import pandas as pd

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import logger
from editclevr_hf.results.comparability import why_not_comparable
from editclevr_hf.results.result import Result, load_together
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.text import printable
from editclevr_hf.stats.intervals import Estimate, ratio_of_totals, resample, with_seed_spread


def compare(first: Result | StrPath, second: Result | StrPath) -> dict[str, dict[str, Estimate]]:
    """For each suite and metric, the second's mean less the first's, with a paired interval.

    A suite on which the two are not comparable is left out. If that leaves none, they are refused.

    Args:
        first: A result, or its file.
        second: Another of the same task and protocol, whose probes were fitted on the same pairs.

    Returns:
        By suite and metric, the `mean` of the difference, `ci_low`, `ci_high` and `n`.
    """
    first, second = load_together([first, second])
    differences, refusals = {}, {}
    for name in first.suites:
        if name not in second.suites:
            continue
        ours, theirs = ScoredSuite(first, name), ScoredSuite(second, name)
        if reason := why_not_comparable(ours, theirs, on_shared_rows=True):
            refusals[name] = printable(reason)
        elif found := paired_differences([ours], [theirs], list(ours.figures)):
            differences[name] = found
    if not differences:
        reason = next(iter(refusals.values()), "they have no test pairs or images in common")
        raise InputError(f"the results cannot be compared: {reason}")
    for name, reason in refusals.items():
        logger.warning(f"{printable(name)} is left out, since {reason}.")
    return differences


def paired_differences(
    firsts: Sequence[ScoredSuite], seconds: Sequence[ScoredSuite], metrics: Sequence[str]
) -> dict[str, Estimate]:
    """Estimate the second model's means less the first's, on the rows that both have.

    Each model comes as one suite for each of its seeds, whose spread widens the intervals.
    """
    of_images = firsts[0].is_of_images
    columns = ["right", "questions"] if of_images else list(metrics)
    before, after = _mean_over_seeds(firsts, columns), _mean_over_seeds(seconds, columns)
    shared = before.index[before.index.isin(after.index)]
    if shared.empty:
        return {}
    change = after.loc[shared] - before.loc[shared]
    if of_images:
        questions = before.loc[shared, "questions"].to_numpy()
        means = {"accuracy": ratio_of_totals("accuracy", change["right"].to_numpy(), questions)}
    else:
        means = resample(change.to_numpy(), metrics)
    return {
        metric: with_seed_spread(
            mean.estimate_difference(), _seed_means(firsts, metric), _seed_means(seconds, metric)
        )
        for metric, mean in means.items()
    }


def _mean_over_seeds(seeds: Sequence[ScoredSuite], columns: Sequence[str]) -> pd.DataFrame:
    frames = [
        pd.DataFrame({name: seed.column(name) for name in columns}, index=seed.ids, dtype=float)
        for seed in seeds
    ]
    return pd.concat(frames).groupby(level=0, sort=False).mean()


def _seed_means(seeds: Sequence[ScoredSuite], metric: str) -> list[float]:
    return [seed.figures[metric]["mean"] for seed in seeds if metric in seed.figures]
