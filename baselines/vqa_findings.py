"""Print the tables of docs/vqa_study.md and draw its plot, from the stored runs."""

import argparse
from pathlib import Path

import editclevr_hf as ec
from editclevr_hf.reports import vqa_plots
from editclevr_hf.results.text import markdown_table, with_interval
from editclevr_hf.tasks.vqa.questions import COOD_SUITE

STORED = Path(__file__).parent / "results" / "vqa"
PICTURE = Path(__file__).parent.parent / "docs" / "pictures" / "vqa_accuracy_against_compute.png"
SUITES = {"ID": "clevrtex_super_hard", "COOD": COOD_SUITE}
MODELS = {
    "Oracle": "oracle-4",
    "Slots": "dinosaurv2-4",
    "Dense, equal FLOPs": "dinov2-4-1x",
    "Dense, four times the FLOPs": "dinov2-4-4x",
    "Question only": "question-only-4",
}
RIVALS = ("Dense, equal FLOPs", "Dense, four times the FLOPs", "Question only")

RUNS = {title: ec.Result.load(STORED / f"super_hard-{name}.json") for title, name in MODELS.items()}


def accuracy_table() -> str:
    """Lay out each model's accuracy on both suites."""
    rows = [["Accuracy", *SUITES]]
    for title, run in RUNS.items():
        estimates = [run.estimate(suite, "accuracy") for suite in SUITES.values()]
        rows.append([title, *map(with_interval, estimates)])
    return markdown_table(rows)


def lead_table() -> str:
    """Lay out by how much the model on slots leads each rival, paired by image."""
    rows = [["The slots' lead over", *SUITES]]
    for title in RIVALS:
        leads = ec.compare(RUNS[title], RUNS["Slots"])
        estimates = [leads[suite]["accuracy"] for suite in SUITES.values()]
        rows.append([title, *map(with_interval, estimates)])
    return markdown_table(rows)


def tables() -> list[str]:
    return [accuracy_table(), lead_table()]


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(*tables(), sep="\n\n")
    figure = vqa_plots.accuracy_against_compute({SUITES["ID"]: list(RUNS.values())})
    figure.savefig(PICTURE, dpi=80)
