"""A result as tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from editclevr_hf.scoring.tables import TITLES, plain_table, printable, with_interval

_PAIR_TABLES = (
    ("sgia", "delta_sgia", "sgia_all", "coverage"),
    ("tfa", "eoa", "cls", "ned"),
    ("fg_ari", "match_bo", "match_iou", "low_confidence"),
)

Content = Mapping[str, Any]


def pair_blocks(result: Content) -> Iterator[str]:
    for metrics in _PAIR_TABLES:
        yield from _suites(result, "pairs", metrics)
    yield from _gaps(result, _PAIR_TABLES[0][:3])
    if accuracy := result["probe_accuracy"].items():
        yield "Probes on val: " + ", ".join(f"{factor} {share:.3f}" for factor, share in accuracy)
    if result["left_out"]:
        yield f"Pairs left out for suspect masks: {len(result['left_out'])}"


def answer_blocks(result: Content) -> Iterator[str]:
    yield from _suites(result, "questions", ["accuracy"])
    yield from _gaps(result, ["accuracy"])
    suites = {suite: by["family"] for suite, by in result["breakdowns"].items()}
    rows = [
        [family, *(with_interval(one.get(family, {}).get("accuracy")) for one in suites.values())]
        for family in dict.fromkeys(family for one in suites.values() for family in one)
    ]
    yield plain_table([["family", *suites], *rows])
    if count := result["invalid"]["n"]:
        examples = ", ".join(f"{a!r} ({n})" for a, n in result["invalid"]["commonest"].items())
        yield printable(f"Answers outside the 28 names, counted as wrong: {count}: {examples}")


def _suites(result: Content, unit: str, metrics: Sequence[str]) -> Iterator[str]:
    rows = [
        [suite, str(max(one["n"] for one in figures.values()))]
        + [with_interval(figures.get(metric)) for metric in metrics]
        for suite, figures in result["suites"].items()
        if any(metric in figures for metric in metrics)
    ]
    if rows:
        yield plain_table([["suite", unit, *(TITLES[metric] for metric in metrics)], *rows])


def _gaps(result: Content, metrics: Sequence[str]) -> Iterator[str]:
    rows = [
        [name, *(with_interval(gap.get(metric), "+") for metric in metrics)]
        for name, gap in result["gaps"].items()
    ]
    if rows:
        yield plain_table([["gap", *(TITLES[metric] for metric in metrics)], *rows])
