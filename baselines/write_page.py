"""Generate docs/baseline_results.md from the result files in baselines/results."""

import argparse
import tomllib
from pathlib import Path

import jinja2

import editclevr_hf as ec
from editclevr_hf.reports.paper_tables import ID, OOD, figure
from editclevr_hf.scoring.tables import TITLES, markdown_table, with_interval

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "baseline_results.md"
PAPER = tomllib.loads((HERE / "paper.toml").read_text("utf-8"))
RESULTS = {path.stem: ec.Result.load(path) for path in sorted(HERE.glob("results/*.json"))}

# DINO's weights were out of reach, so these stand beside the paper's models on DINO.
OURS = {
    "dinosaur": "dinosaur-dinov2-small-anchored",
    "dinosaur-mask-dino": "dinosaur-mask-dinov2-small-anchored",
}
_SGIA = [(suite, metric) for suite in (ID, OOD) for metric in ("sgia", "delta_sgia")]
COLUMNS = {
    **dict.fromkeys(("linear", "mlp", "soft"), _SGIA),
    "localization": [(ID, "eoa"), (ID, "cls"), (OOD, "tfa"), ("no_edit", "ned")],
    "discovery": [(ID, m) for m in ("fg_ari", "match_bo", "match_iou", "low_confidence")],
    "geometry": [(ID, "delta_sgia"), (OOD, "delta_sgia"), (ID, "eoa"), (ID, "cls")],
    "gates": [(suite, metric) for suite in (ID, OOD) for metric in ("coverage", "sgia_all")],
}
_PREFIXES = {ID: "ID ", OOD: "OOD ", "no_edit": ""}


def table(kind: str, *further: str) -> str:
    """The paper's models of this table, each with its figure under ours, then `further` ones."""
    columns, published = COLUMNS[kind], PAPER.get(kind, {})
    rows = [["Model", *(_PREFIXES[suite] + TITLES[metric] for suite, metric in columns)]]
    for name in [*published, *further]:
        ours = OURS.get(name, name)
        result = RESULTS.get(f"{ours}-{kind}" if kind in ("mlp", "soft") else ours)
        cells = [with_interval(figure(result, *c)) if result else "not measured" for c in columns]
        if name in published:
            label = "paper" if ours == name else "paper, on DINO"
            cells = [
                f"{a}<br>{label}: {b:.3f}" for a, b in zip(cells, published[name], strict=True)
            ]
        rows.append([ours, *cells])
    return markdown_table(rows)


def sizes() -> str:
    rows = [["Model", "Probe frames", "ID", "OOD", "No-edit", "Precision", "Steps", "Data"]]
    for stem, result in RESULTS.items():
        if not stem.endswith(("-mlp", "-soft")):
            tests = (
                figure(result, s, m) for s, m in ((ID, "eoa"), (OOD, "eoa"), ("no_edit", "ned"))
            )
            counts = [result["split_sizes"]["train"], *(one["n"] if one else 0 for one in tests)]
            steps = result["details"].get("training", {}).get("steps_done")
            recipe = result["details"].get("precision", "–"), "–" if steps is None else f"{steps:,}"
            digest = f"`{result['dataset_digest']}`"
            rows.append([stem, *(f"{count:,}" for count in counts), *recipe, digest])
    return markdown_table(rows)


def page() -> str:
    text = (HERE / "results_page.md").read_text("utf-8")
    template = jinja2.Template(text, undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    return str(template.render(table=table, sizes=sizes, interval=with_interval, results=RESULTS))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    PAGE.write_text(page(), "utf-8")
