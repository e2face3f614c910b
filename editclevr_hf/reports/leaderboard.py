"""A result as the `.eval_results` file that puts a model on a Hub dataset's leaderboard."""

import huggingface_hub
import yaml

from editclevr_hf.errors import InputError
from editclevr_hf.hub.download import is_hub_id
from editclevr_hf.results.result import RANKED_BY, Result


def eval_results(result: Result, dataset: str | None = None) -> str:
    """An entry for each suite, whose task id is SUITE_METRIC."""
    if not hasattr(huggingface_hub, "EvalResultEntry"):
        raise InputError(
            f"huggingface_hub {huggingface_hub.__version__} knows no leaderboards; upgrade it"
        )
    if not (dataset or result["dataset_revision"]):
        raise InputError("the result is of a folder; name its dataset on the Hub with --dataset")
    if not is_hub_id(dataset := dataset or result["dataset"]):
        raise InputError(f"{dataset} is not a Hub id such as owner/editclevr")
    metric = RANKED_BY[result.task]
    entries = [
        huggingface_hub.EvalResultEntry(
            dataset_id=dataset,
            task_id=f"{suite}_{metric}",
            value=round(one["mean"], 4),
            dataset_revision=result["dataset_revision"] if dataset == result["dataset"] else None,
            notes=f"{result.setting}; n = {one['n']}; "
            f"95% interval {one['ci_low']:.3f} to {one['ci_high']:.3f}; "
            f"dataset digest {result['dataset_digest']}",
        )
        for suite, figures in result.suites.items()
        if (one := figures.get(metric))
    ]
    return yaml.safe_dump(huggingface_hub.eval_result_entries_to_yaml(entries), sort_keys=False)
