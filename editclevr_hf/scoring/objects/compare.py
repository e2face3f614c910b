"""Whether one model beats another, by a bootstrap over the pairs that both were scored on."""

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.metrics.intervals import Estimate, resample, table_of
from editclevr_hf.scoring.objects.summary import METRICS, SUITES
from editclevr_hf.scoring.results import Result, as_result


def compare(first: Result | StrPath, second: Result | StrPath) -> dict[str, dict[str, Estimate]]:
    """For each suite and metric, the second's mean less the first's, with a paired interval."""
    results = as_result(first), as_result(second)
    if {result["benchmark"] for result in results} != {"editclevr"}:
        raise InputError("compare takes two EditCLEVR results")
    for key in ("dataset_digest", "protocol"):
        if results[0][key] != results[1][key]:
            raise InputError(
                f"the results cannot be compared: their {key.replace('_', ' ')} is "
                f"{results[0][key]} in one and {results[1][key]} in the other"
            )
    old, new = ({row["pair_id"]: row for row in result.rows} for result in results)
    differences = {}
    for suite in SUITES:
        shared = [
            n for n in old if n in new and suite in set(old[n]["suites"]) & set(new[n]["suites"])
        ]
        before, after = (table_of([rows[name] for name in shared], METRICS) for rows in (old, new))
        if found := resample(after - before, METRICS):
            differences[suite] = {name: one.estimate_difference() for name, one in found.items()}
    if not differences:
        raise InputError("the results have no test pairs in common")
    return differences
