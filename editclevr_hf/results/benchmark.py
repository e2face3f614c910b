"""Tell whether a result's figures are those of a built-in benchmark."""

from editclevr_hf.results.comparability import why_invalid
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.specs.spec import BUILT_IN, built_in


def why_not_the_benchmark(suite: ScoredSuite) -> str | None:
    """Say why a suite's data is not what the built-in suite of that name is drawn from."""
    settings = suite.result["split_settings"]
    if any(split not in settings for split in suite.test_splits):
        return "it was scored on a Dataset in memory, which may hold any rows"
    if fault := why_invalid(suite):
        return fault
    if suite.has_foreign_probes:
        return "its probes were fitted on another dataset"
    if any(settings[split].get("spec") for split in (*suite.test_splits, *suite.fitted_on)):
        return "its data comes from a changed spec"
    return None


def reduced_splits(suite: ScoredSuite) -> list[str]:
    """List the splits behind a suite of which fewer rows were used than the benchmark has."""
    result = suite.result
    full_sizes = {
        name: split.size
        for benchmark in BUILT_IN
        for name, split in built_in(benchmark).splits.items()
    }
    left_out = len(result.get("left_out", ()))
    return [
        split
        for split in (*suite.test_splits, *suite.fitted_on)
        if result["split_sizes"][split] + left_out < full_sizes.get(split, 0)
    ]
