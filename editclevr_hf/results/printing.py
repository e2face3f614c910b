"""A result as tables for the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from editclevr_hf.results.comparability import why_invalid
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.text import plain_table, printable, with_interval
from editclevr_hf.stats.catalog import METRICS

_OBJECT_TABLES = (
    ("sgia", "delta_sgia", "sgia_all", "coverage"),
    ("tfa", "eoa", "cls", "ned"),
    ("invariance", "position_error", "relation_accuracy"),
    ("fg_ari", "mbo", "miou"),
    ("match_bo", "match_iou", "low_confidence"),
)
_CHANGE_TABLES = (
    ("change_exact", "false_alarm", "unparsed"),
    ("change_detected", "change_object", "change_factor", "change_value"),
)
_LOOSE_MASKS = 0.25

Content = Mapping[str, Any]


def object_blocks(result: Content) -> Iterator[str]:
    yield from _suite_tables(result, _OBJECT_TABLES)
    covered = [
        f"{figures['sgia']['n']} of {suite}"
        for suite, figures in result["suites"].items()
        if "sgia" in figures and figures["sgia"]["n"] < figures["sgia_all"]["n"]
    ]
    if covered:
        yield f"SGIA and ΔSGIA count only the pairs that are covered: {', '.join(covered)}."
    yield from _gaps(result, ["sgia", "delta_sgia", "sgia_all"])
    yield from _probe_accuracy("Probes", result)
    for split, probes in result.get("further_probes", {}).items():
        yield from _probe_accuracy(f"Probes of {split}", probes)
    if result["left_out"]:
        yield f"Pairs left out for suspect masks: {len(result['left_out'])}"
    for warning in warnings_about(result):
        yield printable(f"Warning: {warning}")


def change_blocks(result: Content) -> Iterator[str]:
    yield from _suite_tables(result, _CHANGE_TABLES)
    yield from _gaps(result, ["change_exact"])


def answer_blocks(result: Content) -> Iterator[str]:
    invalid = {suite: str(count) for suite, count in result["invalid"]["by_suite"].items()}
    rows = [[*row, invalid[row[0]]] for row in _suite_rows(result, ["accuracy"])]
    yield plain_table([["suite", "questions", "accuracy", "invalid"], *rows])
    yield from _gaps(result, ["accuracy"])

    by_family = {suite: tags["family"] for suite, tags in result["breakdowns"].items()}
    rows = [["family", *by_family]]
    for family in dict.fromkeys(family for families in by_family.values() for family in families):
        estimates = [families.get(family, {}).get("accuracy") for families in by_family.values()]
        rows.append([family, *map(with_interval, estimates)])
    rows.append(["invalid, of all", *(invalid[suite] for suite in by_family)])
    yield plain_table(rows)

    if count := result["invalid"]["n"]:
        commonest = result["invalid"]["commonest"].items()
        examples = ", ".join(f"{answer!r} ({times})" for answer, times in commonest)
        yield printable(
            f"Invalid, with no answer or several, counted as wrong: {count}: {examples}"
        )


BLOCKS = {"objects": object_blocks, "changes": change_blocks, "answers": answer_blocks}


def warnings_about(result: Content) -> list[str]:
    """List what would mislead a reader of this result's figures."""
    faults = [why_invalid(ScoredSuite(result, suite)) for suite in result["suites"]]
    warnings = [
        f"{fault}, so its figures are too high." for fault in dict.fromkeys(faults) if fault
    ]
    if loose := mask_warning(result):
        warnings.append(loose)
    return warnings


def mask_warning(result: Content) -> str | None:
    """Warn of masks that fill the frame, which cover every object and so pass every gate."""
    for figures in result["suites"].values():
        if "match_bo" not in figures:
            continue
        ious = {name: figures[name]["mean"] for name in ("mbo", "match_iou") if name in figures}
        best = max(ious, key=ious.__getitem__)
        covered = figures["match_bo"]["mean"]
        if ious[best] < _LOOSE_MASKS * covered:
            return (
                f"the masks are far larger than the objects: MatchBO is {covered:.2f}, and "
                f"{METRICS[best].title} {ious[best]:.2f}. Coverage and MatchBO do not penalise "
                "that, so they do not show that the objects were found."
            )
    return None


def trivial_figures_note(results: Sequence[Content], metrics: Sequence[str]) -> str | None:
    """Name the suites on which one of `metrics`, which ranks elsewhere, rewards a trivial model."""
    suites_by_metric: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(suite for result in results for suite in result["suites"]):
        suites = [ScoredSuite(result, name) for result in results if name in result["suites"]]
        for metric in metrics:
            scored = [suite for suite in suites if metric in suite.figures]
            if METRICS[metric].trivial_on and not all(suite.ranks(metric) for suite in scored):
                suites_by_metric[metric].append(name)
    if not suites_by_metric:
        return None
    figures = "; ".join(
        f"{METRICS[metric].title} on {', '.join(suites)}"
        for metric, suites in suites_by_metric.items()
    )
    return f"A trivial model can win these, so they rank nothing: {figures}."


def _probe_accuracy(title: str, probes: Content) -> Iterator[str]:
    shares = [f"{factor} {share:.3f}" for factor, share in probes["probe_accuracy"].items()]
    if shares:
        yield f"{title} on val: {', '.join(shares)}"


def _suite_tables(result: Content, tables: Sequence[Sequence[str]]) -> Iterator[str]:
    present = {metric for figures in result["suites"].values() for metric in figures}
    shown = []
    for table in tables:
        metrics = [metric for metric in table if metric in present]
        if metrics:
            header = ["suite", "pairs", *(METRICS[metric].title for metric in metrics)]
            yield plain_table([header, *_suite_rows(result, metrics)])
            shown += metrics
    if note := trivial_figures_note([result], shown):
        yield note


def _suite_rows(result: Content, metrics: Sequence[str]) -> list[list[str]]:
    rows = []
    for suite, figures in result["suites"].items():
        if any(metric in figures for metric in metrics):
            count = max(estimate["n"] for estimate in figures.values())
            cells = [with_interval(figures.get(metric)) for metric in metrics]
            rows.append([suite, str(count), *cells])
    return rows


def _gaps(result: Content, metrics: Sequence[str]) -> Iterator[str]:
    rows = [
        [name, *(with_interval(gap.get(metric), "+") for metric in metrics)]
        for name, gap in result["gaps"].items()
    ]
    if rows:
        yield plain_table([["gap", *(METRICS[metric].title for metric in metrics)], *rows])
