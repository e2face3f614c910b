"""Whether one model beats another, by a bootstrap over the pairs that both were scored on."""

from collections import defaultdict

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.results.result import Result, as_result
from editclevr_hf.stats.intervals import Estimate, ratio_of_totals, resample, table_of


def compare(first: Result | StrPath, second: Result | StrPath) -> dict[str, dict[str, Estimate]]:
    """For each suite and metric, the second's mean less the first's, with a paired interval.

    Args:
        first: A result, or its file.
        second: Another of the same task. A split that both scored must have the same rows.

    Returns:
        By suite and metric, the `mean` of the difference, `ci_low`, `ci_high` and `n`.
    """
    results = as_result(first), as_result(second)
    if results[0].task != results[1].task:
        raise InputError(
            f"the results cannot be compared: their task is {results[0].task} in one and "
            f"{results[1].task} in the other"
        )
    _require_same_data(*results)
    if results[0].get("protocol") != results[1].get("protocol"):
        raise InputError(
            "the results cannot be compared: their protocol is "
            f"{results[0]['protocol']} in one and {results[1]['protocol']} in the other"
        )
    differences = (_of_images if results[0].task == "answers" else _of_pairs)(*results)
    if not differences:
        raise InputError("the results have no test pairs or images in common")
    return differences


def _of_images(first: Result, second: Result) -> dict[str, dict[str, Estimate]]:
    earlier, suites = {row["image_id"]: row["right"] for row in first.rows}, defaultdict(list)
    for row in (row for row in second.rows if row["image_id"] in earlier):
        suites[row["suite"]].append((row["right"] - earlier[row["image_id"]], row["questions"]))
    return {
        suite: {"accuracy": ratio_of_totals("accuracy", *np.array(rows).T).estimate_difference()}
        for suite, rows in suites.items()
    }


def _of_pairs(*results: Result) -> dict[str, dict[str, Estimate]]:
    old, new = ({row["pair_id"]: row for row in result.rows} for result in results)
    differences = {}
    for suite in results[0].suites:
        metrics = list(results[0].suites[suite])
        shared = [
            n for n in old if n in new and suite in set(old[n]["suites"]) & set(new[n]["suites"])
        ]
        before, after = (table_of([rows[name] for name in shared], metrics) for rows in (old, new))
        if found := resample(after - before, metrics):
            differences[suite] = {name: one.estimate_difference() for name, one in found.items()}
    return differences


def _require_same_data(first: Result, second: Result) -> None:
    if first["dataset_digest"] == second["dataset_digest"]:
        return
    known = [result.get("split_digests", {}) for result in (first, second)]
    old, new = first.scored_digests(known), second.scored_digests(known)
    if old is None or new is None:
        old, new = ({"dataset": result["dataset_digest"]} for result in (first, second))
    for name in (name for name in old if new.get(name, old[name]) != old[name]):
        raise InputError(
            f"the results cannot be compared: the digest of {name} is {old[name]} in one and "
            f"{new[name]} in the other"
        )
