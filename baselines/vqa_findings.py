"""Print the tables of docs/vqa_study.md and draw its plots, from the stored runs.

Unlike `ec.report` and `ec.compare`, this joins runs on builds whose pixels differ in the last bit.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np

import editclevr_hf as ec
from editclevr_hf.reports import vqa_plots
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.text import markdown_table, with_interval
from editclevr_hf.stats.intervals import Table, percentile_interval, resampled_means
from editclevr_hf.tasks.vqa.questions import COOD_SUITE

STORED = Path(__file__).parent / "results" / "vqa"
PICTURES = Path(__file__).parent.parent / "docs" / "pictures"
VARIANTS = ("super_easy", "medium", "super_hard")
MODELS = {
    "oracle-4": "Oracle",
    "dinosaurv2-4": "Slots",
    "dinov2-4-1x": "Dense, equal FLOPs",
    "dinov2-4-4x": "Dense, four times",
    "dinov2-4-8x": "Dense, eight times",
    "question-only-4": "Question only",
}
COMPARED = ("dinosaurv2-4", "dinov2-4-1x", "dinov2-4-4x")


@cache
def stored(variant: str) -> dict[str, ec.Result]:
    """Load the runs that were made, by model."""
    paths = {model: STORED / f"{variant}-{model}.json" for model in MODELS}
    return {model: ec.Result.load(path) for model, path in paths.items() if path.exists()}


def title(variant: str) -> str:
    return variant.replace("_", " ").capitalize()


def accuracies(runs: list[ec.Result], suite: str) -> Table:
    """Return [1 + resamples, runs]: as measured, and then on resamples of their shared images."""
    scored = [ScoredSuite(run, suite) for run in runs]
    scenes = {(*run.ids, *run.column("questions")) for run in scored}
    if len(scenes) > 1:
        raise ValueError(f"the runs were not tested on the same scenes of {suite}")
    right = np.array([run.column("right") for run in scored], float).T
    asked = np.array([run.column("questions") for run in scored], float).T
    seed = int(suite == COOD_SUITE)  # the two suites are resampled independently
    return np.vstack([right.sum(0) / asked.sum(0), resampled_means(right, asked, seed)])


def slope(known: Table, new: Table) -> Table:
    """Return the slope of the least-squares line of COOD on ID accuracy, for each row."""
    known = known - known.mean(axis=1, keepdims=True)
    return np.asarray((known * new).sum(axis=1) / (known**2).sum(axis=1))


def estimate(values: Table, form: str) -> str:
    """Write the first value, as measured, with the interval of the others, its resamples."""
    low, high = percentile_interval(values[1:])
    return f"{values[0]:{form}} [{low:{form}}, {high:{form}}]"


def findings(variant: str) -> dict[str, str]:
    runs = [stored(variant)[model] for model in COMPARED]
    known, new = (accuracies(runs, suite) for suite in (f"clevrtex_{variant}", COOD_SUITE))
    points = [point for run in runs for point in run["details"]["curve"]]
    r = np.corrcoef([[point[f"{role}_accuracy"] for point in points] for role in ("id", "cood")])
    return {
        f"Correlation of ID and COOD, over {len(points)} checkpoints": f"{r[0, 1]:.2f}",
        "COOD gained for each point of ID": estimate(slope(known, new), ".2f"),
        **{
            f"Slots' lead on {role}, {budget}": estimate(scores[:, 0] - scores[:, dense], "+.3f")
            for role, scores in (("ID", known), ("COOD", new))
            for dense, budget in enumerate(("at equal FLOPs", "against four times"), start=1)
        },
    }


def findings_table() -> str:
    columns = [findings(variant) for variant in VARIANTS]
    rows = [[row, *(column[row] for column in columns)] for row in columns[0]]
    return markdown_table([["", *map(title, VARIANTS)], *rows])


def accuracy(variant: str, model: str, role: str) -> str:
    if model not in stored(variant):
        return "not measured"
    suite = COOD_SUITE if role == "COOD" else f"clevrtex_{variant}"
    return with_interval(vqa_plots.accuracy(stored(variant)[model], suite))


def accuracy_table(role: str) -> str:
    rows = [[name, *(accuracy(v, model, role) for v in VARIANTS)] for model, name in MODELS.items()]
    return markdown_table([[f"{role} accuracy", *map(title, VARIANTS)], *rows])


def tables() -> list[str]:
    return [accuracy_table("ID"), accuracy_table("COOD"), findings_table()]


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(*tables(), sep="\n\n")
    panels = {f"clevrtex_{v}": list(stored(v).values()) for v in VARIANTS}
    for draw in (vqa_plots.id_against_cood, vqa_plots.accuracy_against_compute):
        draw(panels).savefig(PICTURES / f"vqa_{draw.__name__}.png", dpi=80)
