"""A result as the `.eval_results` file that puts a model on a Hub dataset's leaderboard."""

import huggingface_hub
import yaml

from editclevr_hf.errors import InputError
from editclevr_hf.hub.download import is_hub_id
from editclevr_hf.results.benchmark import reduced_splits, why_not_the_benchmark
from editclevr_hf.results.comparability import why_invalid
from editclevr_hf.results.readouts import is_ceiling
from editclevr_hf.results.registry import task_of
from editclevr_hf.results.result import Result
from editclevr_hf.results.scored_suite import ScoredSuite


def eval_results(result: Result, dataset: str | None = None) -> str:
    """Write an entry for each suite, whose task id is SUITE_METRIC.

    Limits or another protocol lengthen that id, so that such figures never share a leaderboard
    with those of the defaults.
    """
    if is_ceiling(result):
        raise InputError(
            "the result is a ceiling, whose probes saw the held-out combinations, so it belongs on "
            "no leaderboard; score the model with --probe-on train"
        )
    if not hasattr(huggingface_hub, "EvalResultEntry"):
        raise InputError(
            f"huggingface_hub {huggingface_hub.__version__} knows no leaderboards; upgrade it"
        )
    scored_on_hub = result["dataset"] if result["dataset_revision"] else None
    dataset = dataset or scored_on_hub
    if not dataset:
        raise InputError("the result is of a folder; name its dataset on the Hub with --dataset")
    if not is_hub_id(dataset):
        raise InputError(f"{dataset} is not a Hub id such as owner/editclevr")
    task, entries = task_of(result), []
    for name, figures in result.suites.items():
        metric = task.ranked_by
        # A leaderboard needs a number from every model, which a threshold is not.
        if metric not in figures and task.threshold_score and name in result.thresholds:
            metric = task.threshold_score
        if metric not in figures:
            continue
        suite, estimate = ScoredSuite(result, name), figures[metric]
        # A Hub dataset's own spec is right for that dataset's own leaderboard.
        is_own = dataset == scored_on_hub and not suite.has_foreign_probes
        if reason := why_invalid(suite) if is_own else why_not_the_benchmark(suite):
            raise InputError(f"the result cannot stand for {name} of {dataset}: {reason}")
        entries.append(
            huggingface_hub.EvalResultEntry(
                dataset_id=dataset,
                task_id="_".join([name, metric, *_departures(suite)]),
                value=round(estimate["mean"], 4),
                dataset_revision=result["dataset_revision"] if dataset == scored_on_hub else None,
                notes=f"{result.setting}; n = {estimate['n']}; "
                f"95% interval {estimate['ci_low']:.3f} to {estimate['ci_high']:.3f}; "
                f"{result.data}",
            )
        )
    return yaml.safe_dump(huggingface_hub.eval_result_entries_to_yaml(entries), sort_keys=False)


def _departures(suite: ScoredSuite) -> list[str]:
    """Name each way in which the suite was not scored whole, or not by the default protocol."""
    result, words = suite.result, suite.task.departures(suite)
    limited = [split for split in reduced_splits(suite) if result["limits"].get(split) is not None]
    if limited or result["limits"].get(suite.name) is not None:
        words.append("limited")
    return words
