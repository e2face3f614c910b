"""The VQA report: a table for each variant and the paper's two plots, or one of a user's suites."""

import io
from collections.abc import Iterator, Sequence

from editclevr_hf.reports import vqa_plots
from editclevr_hf.reports.sections import comparable_sections, leads_in_words
from editclevr_hf.results.printing import warnings_about
from editclevr_hf.results.result import Result
from editclevr_hf.results.text import ABSENT, markdown_table, markdown_text, with_interval
from editclevr_hf.specs.spec import CLEVRTEX, built_in
from editclevr_hf.tasks.vqa.questions import COOD_SUITE

_HEADER = [
    "Model",
    "ID",
    "COOD",
    "Gap",
    "ID invalid",
    "COOD invalid",
    "ID CE",
    "COOD CE",
    "Steps",
    "GFLOPs a step",
]


def vqa_files(results: Sequence[Result], signature: str) -> dict[str, bytes]:
    """Make `vqa.md` and its pictures, by name. Each section holds comparable results."""
    title = "CLEVRTex compositional VQA" if any(map(_is_clevrtex, results)) else "VQA"
    blocks, files = [f"# {title} results"], {}
    for number, section in enumerate(comparable_sections(results, same_suites=False), start=1):
        blocks += _introduction(section)
        blocks += _table_of_own_suites(section)
        if not _is_clevrtex(section[0]):
            continue
        panels = _by_variant(section)
        for suite, members in panels.items():
            blocks += _table(suite, members, suite)
        cood_only = [result for result in section if list(result.suites) == [COOD_SUITE]]
        if cood_only:
            blocks += _table("COOD alone", cood_only, None)

        drawings = {"id_against_cood": vqa_plots.id_against_cood} if panels else {}
        if any(result["details"].get("curve") for result in section):
            drawings["accuracy_against_compute"] = vqa_plots.accuracy_against_compute
        for name, draw in drawings.items():
            file = f"{name}.png" if number == 1 else f"{name}_{number}.png"
            buffer = io.BytesIO()
            draw(panels).savefig(buffer, dpi=100, metadata={"Comment": signature})
            files[file] = buffer.getvalue()
            blocks.append(f"![{name.replace('_', ' ')}]({file})")
    return {"vqa.md": "\n\n".join([*blocks, signature]).encode(), **files}


def _is_clevrtex(result: Result) -> bool:
    """Tell whether a result is of CLEVRTex, perhaps with splits that a user has added."""
    return "spec" not in result or bool(result["spec"].get("standard"))


def _table_of_own_suites(results: Sequence[Result]) -> Iterator[str]:
    """Yield a table of the suites that are not CLEVRTex's, with their gaps, if there are any."""
    known = built_in(CLEVRTEX).suites if _is_clevrtex(results[0]) else []
    scored = dict.fromkeys(suite for result in results for suite in result.suites)
    suites = [suite for suite in scored if suite not in known]
    if not suites:
        return
    all_gaps = dict.fromkeys(gap for result in results for gap in result["gaps"])
    gaps = [gap for gap in all_gaps if gap.partition(" to ")[0] in suites]
    rows = [["Model", *suites, *(f"Gap, {gap}" for gap in gaps), "Invalid"]]
    for result in results:
        accuracies = [with_interval(result.estimate(suite, "accuracy")) for suite in suites]
        estimates = [result["gaps"].get(gap, {}).get("accuracy") for gap in gaps]
        differences = [with_interval(estimate, "+") for estimate in estimates]
        invalid = sum(result["invalid"]["by_suite"].get(suite, 0) for suite in suites)
        rows.append([result["model"], *accuracies, *differences, str(invalid)])
    yield f"### {markdown_text(results[0]['benchmark'])}"
    yield markdown_table(rows)
    if leads := leads_in_words(results, suites):
        yield markdown_text(leads)


def _by_variant(results: Sequence[Result]) -> dict[str, list[Result]]:
    panels = {}
    for suite in built_in(CLEVRTEX).suites:
        members = [result for result in results if suite in result.suites]
        if members and suite != COOD_SUITE:
            panels[suite] = members
    return panels


def _introduction(results: Sequence[Result]) -> Iterator[str]:
    digests = list(dict.fromkeys(result["dataset_digest"] for result in results))
    engines = dict.fromkeys(result["engine"] for result in results)
    sizes = sorted({size for result in results for size in result.used_splits.values()})
    heading = "Datasets" if len(digests) > 1 else "Dataset"
    yield f"## {heading} {markdown_text(', '.join(digests))}"
    yield (
        f"Engine {markdown_text(' or '.join(engines))}, {' or '.join(map(str, sizes))} images a "
        "split. Accuracy has its 95% interval, resampled by image. Invalid replies hold no "
        "answer or several, and count as wrong."
        + (" CE is cross-entropy." if _is_clevrtex(results[0]) else "")
    )
    unchecked = [result["model"] for result in results if result["tied_by"] != "digest"]
    if unchecked:
        names = markdown_text(", ".join(unchecked))
        yield f"Checked against the data by question ids alone: {names}."
    for result in results:
        for warning in warnings_about(result):
            yield f"**Warning on {markdown_text(result['model'])}:** {markdown_text(warning)}"


def _table(title: str, results: Sequence[Result], id_suite: str | None) -> Iterator[str]:
    yield f"### {title}"
    yield markdown_table([_HEADER, *(_row(result, id_suite or "") for result in results)])
    if leads := leads_in_words(results, [id_suite, COOD_SUITE] if id_suite else [COOD_SUITE]):
        yield markdown_text(leads)


def _row(result: Result, id_suite: str) -> list[str]:
    suites = id_suite, COOD_SUITE
    accuracies = [with_interval(result.estimate(suite, "accuracy")) for suite in suites]
    gap = result["gaps"].get(f"{id_suite} to {COOD_SUITE}", {}).get("accuracy")
    invalid = [str(result["invalid"]["by_suite"].get(suite, ABSENT)) for suite in suites]
    training = [ABSENT] * 4
    if curve := result["details"].get("curve"):
        training = [f"{curve[-1][f'{role}_cross_entropy']:.3f}" for role in ("id", "cood")]
        training += [f"{curve[-1]['step']:,}", f"{result['details']['flops_per_step'] / 1e9:.1f}"]
    return [result["model"], *accuracies, with_interval(gap, "+"), *invalid, *training]
