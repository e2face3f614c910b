"""Bring stored results up to the current format. No other module knows the earlier ones."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from editclevr_hf.data.manifest import dataset_digest
from editclevr_hf.progress import logger
from editclevr_hf.results.local_paths import public_name, without_paths
from editclevr_hf.results.old_replies import with_current_figures

# 2 always has `task`, `task_version`, `noise`, `seed`, `fitted_on` and `suite_splits`. It holds
# no local path, and calls the task of questions `vqa`.
FORMAT_VERSION = 2

Stored = dict[str, Any]
Digests = Mapping[str, str]  # by split

# The built-in suites of format 1 that are not named after their split.
_SPLIT_OF_SUITE = {
    "atomic_id": "test_id",
    "no_edit": "test_noop",
    "hard_distractor": "test_hard",
    "cogent_ood": "test_cogent",
}
_MOST_UNSCORED_SPLITS = 8  # every subset of them is tried


def upgraded(stored: Stored) -> Stored:
    """Return a result in the current format. Its figures stay as they are."""
    is_current = stored["format_version"] == FORMAT_VERSION
    return with_current_figures(stored if is_current else _from_format_1(stored))


def _from_format_1(stored: Stored) -> Stored:
    defaults: Stored = {
        "task": "vqa" if stored["benchmark"] == "clevrtex" else "objects",
        "task_version": 1,
        "noise": "fresh",
        "seed": None,
        "split_settings": {split: {"engine": stored["engine"]} for split in stored["split_sizes"]},
        "split_digests": _unknown_digests(stored),
    }
    result = stored | {key: value for key, value in defaults.items() if key not in stored}
    if result["task"] == "answers":
        result["task"] = "vqa"
    if result["task"] == "objects":
        result["probe_on"] = "train"
    result.setdefault("fitted_on", _fitted_on(result))
    result["suite_splits"] = {suite: _splits_of(suite, result) for suite in result["suites"]}
    if "invalid" in result:
        result["invalid"] = {"by_suite": _invalid_by_suite(result)} | result["invalid"]
    return result | {
        "format_version": FORMAT_VERSION,
        "dataset": public_name(result["dataset"], result["dataset_digest"]),
        "model": without_paths(result["model"]),
        "details": without_paths(result["details"]),
    }


def with_split_digests(result: Stored, datasets: Iterable[Digests]) -> Stored:
    """Fill in the splits' digests of a result that has only that of its whole dataset.

    The first release stored no others. They are found among the splits of `datasets`, which may be
    later states of that dataset.
    """
    if dataset_digest(result.get("split_digests", {})) == result["dataset_digest"]:
        return result
    candidates = (subset for digests in datasets for subset in _earlier_states(digests, result))
    matches = (
        subset for subset in candidates if dataset_digest(subset) == result["dataset_digest"]
    )
    digests = next(matches, _unknown_digests(result))
    fitted_on = {
        split: facts | {"digest": digests.get(split, facts["digest"])}
        for split, facts in result["fitted_on"].items()
    }
    return result | {"split_digests": digests, "fitted_on": fitted_on}


def without_superseded(results: Sequence[Any]) -> list[Any]:
    """Leave out each file `NAME.earlier-N.json` whose successor `NAME.json` is also given.

    Earlier releases kept superseded results under such names, where `runs/*.json` finds them.
    """
    paths = {Path(result) for result in results if isinstance(result, str | os.PathLike)}
    kept = []
    for result in results:
        if isinstance(result, str | os.PathLike):
            successor = Path(re.sub(r"\.earlier-\d+(?=\.json$)", "", os.fspath(result)))
            if successor != Path(result) and successor in paths:
                logger.info(f"{result} is left out, since {successor.name} supersedes it.")
                continue
        kept.append(result)
    return kept


def _unknown_digest(result: Stored) -> str:
    """Stand in for a split's digest. This equals another's only if their whole datasets agree."""
    return f"part of {result['dataset_digest']}"


def _unknown_digests(result: Stored) -> dict[str, str]:
    return dict.fromkeys(result["split_sizes"], _unknown_digest(result))


def _earlier_states(digests: Digests, result: Stored) -> Iterator[dict[str, str]]:
    """Yield the sets of these splits that the result's dataset may have had."""
    yield dict(digests)
    sizes = {split: size for split, size in result["split_sizes"].items() if split in digests}
    scored = [split for split, size in sizes.items() if size]
    unscored = [split for split, size in sizes.items() if not size][:_MOST_UNSCORED_SPLITS]
    for count in range(len(unscored) + 1):
        for others in itertools.combinations(unscored, count):
            yield {split: digests[split] for split in (*scored, *others)}


def _fitted_on(result: Stored) -> dict[str, Any]:
    """Take the probes to be of the scored dataset's training splits, as they are by default."""
    if result["task"] != "objects":
        return {}
    return {
        split: {
            "digest": result["split_digests"].get(split, _unknown_digest(result)),
            "pairs": size,
            "also_tested": 0,
        }
        for split, size in result["split_sizes"].items()
        if size and split.rpartition("_")[2] == "train" and split not in result["suites"]
    }


def _splits_of(suite: str, result: Stored) -> dict[str, Any]:
    sizes = result["split_sizes"]
    tested = [
        split
        for split, size in sizes.items()
        if size and split != "val" and split not in result["fitted_on"]
    ]
    own_splits = result.get("spec", {}).get("splits", {})
    candidates = []
    for name in (suite, suite.removesuffix("_core")):
        named = [split for split, table in own_splits.items() if table.get("suite") == name]
        candidates += [f"{name}_test", *named, _SPLIT_OF_SUITE.get(name), name]
    found = [split for split in candidates if split in tested]
    return {
        "test": found[:1] or tested,
        "train": "tex_id_train" if suite.startswith("tex_") else "train",
    }


def _invalid_by_suite(result: Stored) -> dict[str, int | str]:
    """Bound each suite's invalid answers by their total, which is all that was stored."""
    total = result["invalid"]["n"]
    return dict.fromkeys(result["suites"], f"up to {total}" if total else 0)
