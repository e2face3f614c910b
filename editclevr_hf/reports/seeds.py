"""Group results that differ in their seed alone."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from editclevr_hf.progress import logger
from editclevr_hf.results.result import Result

_SEED_IN_NAME = re.compile(r"[-_ ,]?\(?(?<![a-z])seed[-_ =]?(\d+)(?!\.?\d)\)?", re.IGNORECASE)
_HASH = re.compile(r"[0-9a-f]+")
# Details that follow from a seed, or that change no figure.
_VARYING = {"seed", "curve", "flops_per_step", "digest", "digests", "device"}


def by_seed(results: Sequence[Result]) -> list[tuple[str, list[Result]]]:
    """A seed may stand in the model's name, in its `details`, or in the dataset's settings."""
    alike = defaultdict(list)
    for result in results:
        name = _SEED_IN_NAME.sub("", result["model"]).strip("-_ ") or result["model"]
        rest = result.setting, _without_seeds(result["details"]), data_of(result)
        alike[name, json.dumps(rest, sort_keys=True)].append(result)
    groups = []
    for (name, _), members in alike.items():
        seeds = [_seeds(one) for one in members]
        stated_alike = len({str([len(place) for place in own]) for own in seeds}) == 1
        if members[1:] and stated_alike and len(set(map(str, seeds))) == len(members):
            groups.append((name, members))
            continue
        if members[1:]:
            logger.info(
                f"The results of {name} stay apart, since not each has a seed of its own. "
                'Name them as in "model-seed0", or give the encoder details = {"seed": 0}.'
            )
        groups += [(one["model"], [one]) for one in members]
    return groups


def data_of(result: Result) -> Any:
    """What its data is, but for the seed that it was built with."""
    sizes = {split: size for split, size in sorted(result["split_sizes"].items()) if size}
    settings = [result.get("split_settings", {}).get(split) for split in sizes]
    if all(one and one["engine"] != "authors" for one in settings):
        return sizes, list(map(_without_seeds, settings))
    return sizes, result.scored_digests() or result["dataset_digest"]


def _without_seeds(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {
        key: _without_seeds(item)
        for key, item in value.items()
        if key not in _VARYING and not (key == "weights" and _HASH.fullmatch(str(item)))
    }


def _seeds(result: Result) -> list[Any]:
    def within(value: Any) -> list[Any]:
        if not isinstance(value, Mapping):
            return []
        own = [value["seed"]] if "seed" in value else []
        return [*own, *(seed for item in value.values() for seed in within(item))]

    settings = result.get("split_settings", {})
    scored = [settings.get(split) for split, size in sorted(result["split_sizes"].items()) if size]
    return [_SEED_IN_NAME.findall(result["model"]), within(result["details"]), *map(within, scored)]
