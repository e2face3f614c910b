"""The one rule for whether two results can be set against each other."""

from collections.abc import Iterable, Sequence
from typing import Any

from editclevr_hf.results.scored_suite import ScoredSuite

# What must agree, by its name in a message. None stands for "does not apply" or "not recorded".
Conditions = dict[str, Any]
_PROBE_DATA: dict[str | None, str] = {
    "train": "the training split",
    "all": "all combinations, as a ceiling,",
}


def why_not_comparable(
    first: ScoredSuite,
    second: ScoredSuite,
    *,
    on_shared_rows: bool = False,
    across_data_seeds: bool = False,
) -> str | None:
    """Say why a difference between two results on a suite might not be the models' own.

    Args:
        first: The suite in one result.
        second: The same suite in another.
        on_shared_rows: Whether only the rows that both have will be used, so that their limits on
            the test split may differ.
        across_data_seeds: Whether datasets may differ that were built alike from other seeds.

    Returns:
        The reason, or None if they are comparable.
    """
    for suite in (first, second):
        if fault := why_invalid(suite):
            return fault
    if reason := _first_difference(_protocol(first), _protocol(second), first):
        return reason
    if across_data_seeds and _have_other_data_seeds(first, second):
        return _first_difference(_recipe(first), _recipe(second), first)
    if reason := _first_difference(_content(first), _content(second), first):
        return reason
    if on_shared_rows or first.ids == second.ids or set(first.ids) == set(second.ids):
        return None
    return (
        f"they were scored on other {first.task.row_noun} of {first.name}, "
        f"{len(first.ids):,} in one and {len(second.ids):,} in the other"
    )


def why_invalid(suite: ScoredSuite) -> str | None:
    """Say why a result's figures on a suite are comparable with no others at all."""
    tested = sum(facts["also_tested"] for facts in suite.fitted_on.values())
    if tested:
        return f"the probes of {suite.result['model']} were fitted on {tested:,} of its test pairs"
    return None


def why_seeds_not_comparable(
    firsts: Sequence[ScoredSuite], seconds: Sequence[ScoredSuite]
) -> str | None:
    """Apply the rule to two models' seeds. Each seed needs a comparable one of the other model."""
    for first in firsts:
        if all(why_not_comparable(first, second) for second in seconds):
            return why_not_comparable(first, seconds[0])
    for second in seconds:
        if all(why_not_comparable(first, second) for first in firsts):
            return why_not_comparable(firsts[0], second)
    return None


def _protocol(suite: ScoredSuite) -> Conditions:
    result = suite.result
    # No probe reads a graded pair, so the kind that was asked for changes nothing there.
    probes = {} if suite.is_graded and not suite.fitted_on else result
    return {
        "their task": result["task"],
        "their task's version": result["task_version"],
        "their prompt version": result["details"].get("prompt_version"),
        "their prompt": _prompt(suite),
        "their protocol": result.get("protocol"),
        "their matching": suite.matching,
        "their probe": probes.get("probe"),
        "what the probes saw": _PROBE_DATA.get(probes.get("probe_on")),
        "the number of held-out pairs that the probes saw": _listed(
            f"{facts.get('held_out_pairs', 0):,}" for facts in suite.fitted_on.values()
        ),
        "the number of training pairs": _listed(
            f"{facts['pairs']:,}" for facts in suite.fitted_on.values()
        ),
        "the probes' C": _listed(f"{c:g}" for c in suite.probe_cs),
    }


def _prompt(suite: ScoredSuite) -> str | None:
    """Name the prompt. A user's own file of replies does not say what was asked."""
    if own := suite.result.get("prompt"):
        return f"a user's own ({own['digest']})"
    return "the task's own" if "prompt_version" in suite.result["details"] else None


def _content(suite: ScoredSuite) -> Conditions:
    digests = suite.result["split_digests"]
    conditions: Conditions = {
        "the digest of {split}": _listed(digests[split] for split in suite.test_splits),
        "the digest of the probes' training split": _listed(
            facts["digest"] for facts in suite.fitted_on.values()
        ),
    }
    return conditions | suite.task.conditions(suite)


def _recipe(suite: ScoredSuite) -> Conditions:
    """Describe how the suite's data was built, but for its seed."""
    result, recipes = suite.result, []
    for split in (*suite.test_splits, *suite.fitted_on):
        settings = result["split_settings"].get(split, {})
        recipes.append({key: value for key, value in settings.items() if key != "seed"})
    foreign = [facts["digest"] for facts in suite.fitted_on.values() if suite.has_foreign_probes]
    return {
        "the way {split} was built": recipes,
        "the size of {split}": [result["split_sizes"][split] for split in suite.test_splits],
        "the probes' other dataset": _listed(foreign),
    }


def _have_other_data_seeds(first: ScoredSuite, second: ScoredSuite) -> bool:
    return first.data_seeds.keys() == second.data_seeds.keys() and (
        first.data_seeds != second.data_seeds
    )


def _listed(values: Iterable[str]) -> str:
    return " + ".join(sorted(values)) or "none"


def _first_difference(ours: Conditions, theirs: Conditions, suite: ScoredSuite) -> str | None:
    for condition, value in ours.items():
        other = theirs.get(condition)
        if value is not None and other is not None and value != other:
            subject = condition.replace("{split}", _listed(suite.test_splits))
            return f"{subject} is {value} in one and {other} in the other"
    return None
