"""Write the samples that pin a release. Run it at the release's commit, and never again for it.

    PYTHONPATH=tests python tests/released/pin.py tests/released/COMMIT

First add a sample of whatever the release stores that the last one did not. The tests find the
new folder, and read from its `expected.json` what it holds.
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import datasets
from released import pin_checkpoints, pin_datasets, pin_scores, plans
from released.metric_inputs import metric_figures

import editclevr_hf as ec

# The dataset, config and split on which each metric script is tried.
METRIC_INPUTS = [
    ("editclevr_sgia", "shared-noise", "atomic_id", "test"),
    ("editclevr_sgia", "own-spec", "default", "recolor"),
    ("editclevr_sgia", "plus-and-tex", "swap", "test"),
    ("editclevr_changes", "own-spec", "default", "recolor"),
    ("editclevr_changes", "shared-noise", "no_edit", "test"),
    ("clevrtex_vqa", "clevrtex", "clevrtex_cood", "test"),
]
NOISE_OF_PLANS = {
    "editclevr": "shared",
    "editclevr_plus": "shared",
    "editclevr_tex": "shared",
    "own-spec.toml": "fresh",
    "changed-copy.toml": "fresh",
}


def write_metric_scripts():
    with tempfile.TemporaryDirectory() as cache:
        with mock.patch.object(datasets.config, "HF_MODULES_CACHE", cache):
            ec.register()
        for script in Path(cache).rglob("*.py"):
            shutil.copyfile(script, script.name)
    expected = []
    for name, data, config, split in METRIC_INPUTS:
        figures = metric_figures(ec.load_metric(name), name, data, config, split)
        expected.append(
            {"script": name, "data": data, "config": config, "split": split, "figures": figures}
        )
    return expected


def record_plans():
    return {
        spec: {"noise": noise, "pairs": plans.planned_pairs(spec, noise)}
        for spec, noise in NOISE_OF_PLANS.items()
    }


def write_samples():
    """Fill the current folder."""
    expected = {
        "datasets": pin_datasets.write_datasets(),
        "results": pin_scores.write_results(),
        "scorers": pin_scores.write_scorers(),
        "models": pin_checkpoints.write_checkpoints(),
        "metrics": write_metric_scripts(),
        "plans": record_plans(),
        "images": plans.planned_images(),
        "answers": plans.answer_names(),
        "growth": pin_datasets.record_growth(),
    }
    Path("expected.json").write_text(json.dumps(expected) + "\n", "utf-8")
    for lock in Path().glob(".*.lock"):
        lock.unlink()


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    if target.exists():
        sys.exit(f"{target} exists, and a release is pinned only once")
    print(f"Pinning the package in {Path(ec.__file__).parent}")
    # A result may record where its dataset was, which must not be a path of one's own.
    with tempfile.TemporaryDirectory() as draft:
        with contextlib.chdir(draft):
            write_samples()
        shutil.copytree(draft, target)
