"""Whether one model beats another, by a bootstrap over the pairs that both were scored on."""

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.metrics.intervals import Estimate, resample, table_of
from editclevr_hf.scoring.objects.summary import METRICS
from editclevr_hf.scoring.results import Result, as_result


def compare(first: Result | StrPath, second: Result | StrPath) -> dict[str, dict[str, Estimate]]:
    """For each suite and metric, the second's mean less the first's, with a paired interval.

    Args:
        first: A result of pairs, or its file.
        second: Another. Each split that both scored must have the same rows in both.
    """
    results = as_result(first), as_result(second)
    if {result["benchmark"] for result in results} != {"editclevr"}:
        raise InputError("compare takes two EditCLEVR results")
    _require_same_data(*results)
    if results[0]["protocol"] != results[1]["protocol"]:
        raise InputError(
            "the results cannot be compared: their protocol is "
            f"{results[0]['protocol']} in one and {results[1]['protocol']} in the other"
        )
    old, new = ({row["pair_id"]: row for row in result.rows} for result in results)
    differences = {}
    for suite in results[0].suites:
        shared = [
            n for n in old if n in new and suite in set(old[n]["suites"]) & set(new[n]["suites"])
        ]
        before, after = (table_of([rows[name] for name in shared], METRICS) for rows in (old, new))
        if found := resample(after - before, METRICS):
            differences[suite] = {name: one.estimate_difference() for name, one in found.items()}
    if not differences:
        raise InputError("the results have no test pairs in common")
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
