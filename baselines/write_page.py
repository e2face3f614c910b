"""Generate docs/baseline_results.md from the result files in baselines/results."""

import argparse
import fnmatch
import json
from pathlib import Path

import jinja2

import editclevr_hf as ec
from editclevr_hf.reports.published import ID, OOD, published
from editclevr_hf.results.layers import best_layer
from editclevr_hf.results.registry import metrics_of, task_of
from editclevr_hf.results.text import markdown_table, mean_of, with_interval
from editclevr_hf.results.thresholds import thresholds_of
from editclevr_hf.tasks.vqa.questions import COOD_SUITE

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "baseline_results.md"
RESULTS = {
    path.relative_to(HERE / "results").with_suffix("").as_posix(): ec.Result.load(path)
    for folder in (".", "readouts", "further", "challenge", "minimal_pairs", "replies")
    for path in sorted((HERE / "results" / folder).glob("*.json"))
}
READOUTS = ("linear", "additive", "ceiling")
METRICS = metrics_of(RESULTS.values())
# The CPU recipes stand beside the paper's models, whose backbone is DINO.
IN_THE_PAPER = {
    "dinosaur-cpu": "dinosaur",
    "dinosaur-mask-cpu": "dinosaur-mask-dino",
    "slot-attention-cpu": "slot-attention",
}
SUITES = {"ID": ID, "OOD": OOD}
SHORT_NAMES = SUITES | {"COOD": COOD_SUITE}


def paper_figures(name: str) -> dict[tuple[str, str], float]:
    """Look up the paper's figures for the model and setting that a result's file is named after."""
    model, setting = name, "linear"
    if name.endswith(("-mlp", "-soft")):
        model, _, setting = name.rpartition("-")
    model = model.partition("-seed")[0]
    return published(setting).get(IN_THE_PAPER.get(model, model), {})


def table(names: list[str] | dict[str, str], *columns: str) -> str:
    """Lay out a row for each result, with the paper's figures.

    `names` may give each result a label. A column is "SUITE METRIC".
    """
    labels = names if isinstance(names, dict) else {name: name for name in names}
    titled = [column.split() for column in columns]
    rows = [["Model", *(f"{suite} {METRICS[metric].title}" for suite, metric in titled)]]
    for name, label in labels.items():
        paper, cells = paper_figures(name), []
        for title, metric in titled:
            suite = SHORT_NAMES.get(title, title)
            cell = with_interval(RESULTS[name].estimate(suite, metric))
            if (suite, metric) in paper:
                cell += f"<br>paper: {paper[suite, metric]:.3f}"
            cells.append(cell)
        rows.append([label, *cells])
    return markdown_table(rows)


def challenge(titles: dict[str, str]) -> str:
    """Lay out each model's SGIA on `mixed`, and its threshold on each graded suite."""
    results = {title: RESULTS[f"challenge/{name}"] for name, title in titles.items()}
    graded = thresholds_of(next(iter(results.values())))
    units = (f"`{suite}`, in {threshold.unit}" for suite, threshold in graded.items())
    rows = [["Model", "`mixed`, SGIA (all)", *units]]
    for title, result in results.items():
        cells = [with_interval(result.estimate("mixed", "sgia_all"))]
        for suite, threshold in thresholds_of(result).items():
            picked = mean_of(result.estimate(suite, "which_object"))
            cells.append(f"{threshold.in_brief()}<br>picked: {picked}")
        rows.append([title, *cells])
    return markdown_table(rows)


def suites_of(name: str, suites: list[str]) -> str:
    """Lay out one result's main figures, with a row for each suite."""
    result = RESULTS[name]
    metrics = task_of(result).main_metrics
    rows = [["Suite", "Pairs", *(METRICS[metric].title for metric in metrics)]]
    for suite in suites:
        figures = result.suites[suite]
        cells = [with_interval(figures[metric]) for metric in metrics]
        rows.append([suite, str(figures[metrics[0]]["n"]), *cells])
    return markdown_table(rows)


def table_by_suite(models: dict[str, str], **rows_by_benchmark: list[str]) -> str:
    """Lay out a column for each of `models`, under its title. Each row is "SUITE METRIC"."""
    rows = [["Suite", "Metric", *models.values()]]
    for benchmark, wanted in rows_by_benchmark.items():
        results = [RESULTS[f"further/{model}-{benchmark}"] for model in models]
        for suite, metric in map(str.split, wanted):
            cells = (with_interval(result.estimate(suite, metric)) for result in results)
            rows.append([suite, METRICS[metric].title, *cells])
    return markdown_table(rows)


def sizes() -> str:
    """Lay out the sizes of the runs by the paper's matchings. The page's text has the others'."""
    rows = [["Run", "Training pairs", "Test pairs", "Precision", "Noise"]]
    for name, result in RESULTS.items():
        is_another_scoring = name.endswith(("-mlp", "-soft"))
        if not is_another_scoring and Path(name).parent.name in ("", "further"):
            counts = result["split_sizes"].items()
            train = sum(size for split, size in counts if split.endswith("train"))
            tests = {
                suite: max(estimate["n"] for estimate in figures.values())
                for suite, figures in result.suites.items()
            }
            listed = ", ".join(f"{s} {n:,}" for s, n in tests.items() if s != "atomic_id_core")
            recipe = result["details"].get("precision", "–"), result["noise"]
            rows.append([Path(name).name, f"{train:,}", listed, *recipe])
    return markdown_table(rows)


def readouts(titles: dict[str, str], suites: dict[str, str] = SUITES) -> str:
    """Lay out each model's kept layers, with each suite under each readout."""
    columns = [(suite, readout) for suite in suites for readout in READOUTS]
    rows = [["Model", *(f"{suite}, {readout}" for suite, readout in columns)]]
    for name, title in titles.items():
        for label, stem in _layers_of(name, title).items():
            cells = []
            for suite, readout in columns:
                result = RESULTS[f"readouts/{stem}-{readout}"]
                cells.append(with_interval(result.estimate(suites[suite], "sgia_all")))
            rows.append([label, *cells])
    return markdown_table(rows)


def _layers_of(name: str, title: str) -> dict[str, str]:
    """Return the start of the file names of each kept layer of a model, by the layer's label."""
    results = [RESULTS[key] for key in fnmatch.filter(RESULTS, f"readouts/{name}-layer*-linear")]
    if not results:
        return {title: name}
    layers = sorted(result["details"]["layer"] for result in results)
    notes = {layers[-1]: " (last)", best_layer(results): " (best)"}
    return {f"{title}, layer {n}{notes.get(n, '')}": f"{name}-layer{n}" for n in layers}


def new_look(titles: dict[str, str]) -> str:
    """Lay out how many pairs of each other dataset pass, by SGIA (all), under two readouts."""
    rows = [["Frames", "Pairs that pass, linear", "Additive"]]
    for name, title in titles.items():
        cells = []
        for readout in ("linear", "additive"):
            scores = RESULTS[f"readouts/{name}-{readout}"]["columns"]["sgia_all"]
            cells.append(f"{sum(scores):.0f} of {len(scores)}")
        rows.append([title, *cells])
    return markdown_table(rows)


def overfit(titles: dict[str, str]) -> str:
    rows = [["Model and frames", "Steps", "FG-ARI", "With another frame's masks"]]
    for name, title in titles.items():
        stored = json.loads((HERE / "results" / "overfit" / f"{name}.json").read_bytes())
        scores = (f"{stored[score]:.2f}" for score in ("fg_ari", "on_other_frames"))
        rows.append([title, f"{stored['steps']:,}", *scores])
    return markdown_table(rows)


def page() -> str:
    text = (HERE / "results_page.md").read_text("utf-8")
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["figure"] = lambda name, metric: RESULTS[name].suites[ID][metric]["mean"]
    template = environment.from_string(text)
    parts = {"table": table, "sizes": sizes, "readouts": readouts, "interval": with_interval}
    parts |= {"table_by_suite": table_by_suite, "overfit": overfit}
    parts |= {"new_look": new_look, "challenge": challenge, "suites_of": suites_of}
    return str(template.render(results=RESULTS, **parts))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    PAGE.write_text(page(), "utf-8")
