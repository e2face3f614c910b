"""Group results that differ in a recorded seed alone."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger
from editclevr_hf.results.comparability import why_not_comparable
from editclevr_hf.results.result import Result
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.text import printable

# As in "mine-seed0" or "mine (seed 0)", but not in "SEED-8B" or "Seed-1.5".
_SEED_IN_NAME = re.compile(r"[-_ ,]*\(?(?<![a-z])seed[-_ =]?(\d+)(?![a-z]|\.?\d)\)?", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"[-_ ]?(\d+)$")
_HASH = re.compile(r"[0-9a-f]+")
# Details that follow from a seed, or that change no figure.
_VARYING = {"seed", "curve", "flops_per_step", "digest", "digests", "device"}


@dataclass(eq=False)
class SeedGroup:
    """One model, with a result for each of its seeds."""

    name: str
    results: list[Result]

    @cached_property
    def suites(self) -> dict[str, list[ScoredSuite]]:
        """The suites that every seed was scored on."""
        return {
            name: [ScoredSuite(result, name) for result in self.results]
            for name in self.results[0].suites
            if all(name in result.suites for result in self.results)
        }

    def means(self, suite: str, metric: str) -> list[float]:
        """List each seed's figure; or none if one lacks it, since the lucky ones would flatter."""
        estimates = [result.estimate(suite, metric) for result in self.results]
        means = [estimate["mean"] for estimate in estimates if estimate]
        return means if len(means) == len(estimates) else []


def group_by_seed(results: Sequence[Result]) -> list[SeedGroup]:
    """Group the comparable results of each model, if each has a recorded seed of its own."""
    by_model: dict[tuple[str, str], list[list[Result]]] = defaultdict(list)
    for result in results:
        details = json.dumps(_without_seeds(result["details"]), sort_keys=True)
        candidates = by_model[_name_without_seed(result), details]
        for members in candidates:
            if not any(_why_not_scored_alike(result, member) for member in members):
                members.append(result)
                break
        else:
            candidates.append([result])

    groups = []
    for (name, _), candidates in by_model.items():
        for members in candidates:
            if len(members) > 1 and _have_distinct_seeds(members):
                groups.append(SeedGroup(name, members))
            else:
                groups += [SeedGroup(result["model"], [result]) for result in members]
    _explain_unmerged(groups)
    return groups


def as_seeds(results: Sequence[Result]) -> SeedGroup:
    """Take results that a user gives as one model's seeds, and refuse them if they are not."""
    if not results:
        raise InputError("a list of seeds needs at least one result")
    for first, second in itertools.combinations(results, 2):
        if reason := _why_not_seeds(first, second):
            both = f"{first['model']} and {second['model']}"
            raise InputError(printable(f"{both} are not two seeds of one model: {reason}"))
    names = {result["model"] for result in results}
    name = names.pop() if len(names) == 1 else _name_without_any_seed(results[0])
    return SeedGroup(name, list(results))


def _why_not_seeds(first: Result, second: Result) -> str | None:
    same_name = first["model"] == second["model"]
    if not same_name and _name_without_any_seed(first) != _name_without_any_seed(second):
        return "their names must be the same, but for a part such as -seed0"
    ours, theirs = _without_seeds(first["details"]), _without_seeds(second["details"])
    differing = sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key))
    if differing:
        return f"their details differ in {', '.join(differing)}"
    if reason := _why_not_scored_alike(first, second):
        return reason
    if first["columns"] == second["columns"] and not _have_distinct_seeds([first, second]):
        return "one repeats the other, which would hide the spread between seeds"
    return None


def _name_without_any_seed(result: Result) -> str:
    """Drop from a name any part such as `-seed0`, and a last number that is a recorded seed."""
    name = _SEED_IN_NAME.sub("", result["model"]).strip("-_ ")
    number = _LAST_NUMBER.search(name)
    if number and name == result["model"] and int(number[1]) in _recorded_seeds(result).values():
        return name[: number.start()]
    return name


def _recorded_seeds(result: Result) -> dict[str, Any]:
    """Collect the seeds of the run, the model's details and the dataset, by where each stands."""
    seeds = _seeds_within(result["details"], "details")
    if result["seed"] is not None:
        seeds["run"] = result["seed"]
    for name in result.suites:
        data_seeds = ScoredSuite(result, name).data_seeds
        seeds |= {f"split {split}": seed for split, seed in data_seeds.items()}
    return seeds


def _seeds_within(details: Mapping[str, Any], place: str) -> dict[str, Any]:
    seeds: dict[str, Any] = {}
    for key, value in details.items():
        if isinstance(value, Mapping):
            seeds |= _seeds_within(value, f"{place}.{key}")
        elif key == "seed" and value is not None:
            seeds[place] = value
    return seeds


def _name_without_seed(result: Result) -> str:
    recorded = {str(seed) for seed in _recorded_seeds(result).values()}

    def drop_if_recorded(match: re.Match[str]) -> str:
        return "" if str(int(match[1])) in recorded else match[0]

    return _SEED_IN_NAME.sub(drop_if_recorded, result["model"]).strip("-_ ") or result["model"]


def _without_seeds(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {
        key: _without_seeds(item)
        for key, item in value.items()
        if key not in _VARYING and not (key == "weights" and _HASH.fullmatch(str(item)))
    }


def _why_not_scored_alike(first: Result, second: Result) -> str | None:
    if first.used_splits.keys() != second.used_splits.keys():
        return "they were scored on other splits"
    for name in sorted(first.suites.keys() & second.suites.keys()):
        ours, theirs = ScoredSuite(first, name), ScoredSuite(second, name)
        if reason := why_not_comparable(ours, theirs, across_data_seeds=True):
            return reason
    return None


def _have_distinct_seeds(results: Sequence[Result]) -> bool:
    """Say whether every two differ in a seed that both record."""
    return all(
        any(first[place] != second[place] for place in first.keys() & second.keys())
        for first, second in itertools.combinations(map(_recorded_seeds, results), 2)
    )


def _explain_unmerged(groups: Sequence[SeedGroup]) -> None:
    """Tell the user how to merge rows whose names alone speak of seeds."""
    by_name = defaultdict(set)
    for group in groups:
        by_name[_SEED_IN_NAME.sub("", group.name)].add(group.name)
    for names in by_name.values():
        if len(names) > 1:
            logger.info(
                f"{printable(', '.join(sorted(names)))} keep a row each. Rows are merged only if "
                "they are comparable and record the seed in their name: give the encoder "
                'details = {"seed": N}.'
            )
