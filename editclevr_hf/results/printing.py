"""A result as tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from editclevr_hf.results.text import TITLES, plain_table, printable, with_interval

_PAIR_TABLES = (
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


def pair_blocks(result: Content) -> Iterator[str]:
    yield from _suite_tables(result, _PAIR_TABLES)
    if covered := [
        f"{figures['sgia']['n']} of {suite}"
        for suite, figures in result["suites"].items()
        if "sgia" in figures and figures["sgia"]["n"] < figures["sgia_all"]["n"]
    ]:
        yield f"SGIA and ΔSGIA count only the pairs that are covered: {', '.join(covered)}."
    yield from _gaps(result, _PAIR_TABLES[0][:3])
    further = {f" of {split}": one for split, one in result.get("further_probes", {}).items()}
    for whose, probes in ({"": result} | further).items():
        if shares := [
            f"{factor} {share:.3f}" for factor, share in probes["probe_accuracy"].items()
        ]:
            yield f"Probes{whose} on val: {', '.join(shares)}"
    if result["left_out"]:
        yield f"Pairs left out for suspect masks: {len(result['left_out'])}"
    if warning := mask_warning(result):
        yield f"Warning: {warning}"


def mask_warning(result: Content) -> str | None:
    """Masks that fill the frame cover every object, and so pass every gate."""
    for figures in (one for one in result["suites"].values() if "match_bo" in one):
        metric = "mbo" if "mbo" in figures else "match_iou"  # the first release had no mBO
        covered, tight = figures["match_bo"]["mean"], figures[metric]["mean"]
        if tight < _LOOSE_MASKS * covered:
            return (
                f"the masks are far larger than the objects: MatchBO is {covered:.2f}, and "
                f"{TITLES[metric]} {tight:.2f}. Coverage and MatchBO do not penalise that, so they "
                "do not show that the objects were found."
            )
    return None


def change_blocks(result: Content) -> Iterator[str]:
    yield from _suite_tables(result, _CHANGE_TABLES)
    yield from _gaps(result, ["change_exact"])


def invalid_count(result: Content, suite: str) -> str:
    """Results of the first release have only the total, which settles a suite's if it is 0."""
    invalid = result["invalid"]
    return str(
        invalid.get("by_suite", {}).get(suite, f"up to {invalid['n']}" if invalid["n"] else 0)
    )


def answer_blocks(result: Content) -> Iterator[str]:
    invalid = {suite: invalid_count(result, suite) for suite in result["suites"]}
    rows = _suite_rows(result, ["accuracy"])
    yield plain_table(
        [["suite", "questions", "accuracy", "invalid"], *([*row, invalid[row[0]]] for row in rows)]
    )
    yield from _gaps(result, ["accuracy"])
    suites = {suite: by["family"] for suite, by in result["breakdowns"].items()}
    rows = [
        [family, *(with_interval(one.get(family, {}).get("accuracy")) for one in suites.values())]
        for family in dict.fromkeys(family for one in suites.values() for family in one)
    ]
    yield plain_table(
        [["family", *suites], *rows, ["invalid, of all", *map(invalid.__getitem__, suites)]]
    )
    if count := result["invalid"]["n"]:
        examples = ", ".join(f"{a!r} ({n})" for a, n in result["invalid"]["commonest"].items())
        yield printable(
            f"Invalid, with no answer or several, counted as wrong: {count}: {examples}"
        )


def _suite_tables(result: Content, tables: Sequence[Sequence[str]]) -> Iterator[str]:
    present = {metric for figures in result["suites"].values() for metric in figures}
    for metrics in ([metric for metric in table if metric in present] for table in tables):
        if rows := _suite_rows(result, metrics):
            yield plain_table([["suite", "pairs", *(TITLES[metric] for metric in metrics)], *rows])


def _suite_rows(result: Content, metrics: Sequence[str]) -> list[list[str]]:
    return [
        [suite, str(max(one["n"] for one in figures.values()))]
        + [with_interval(figures.get(metric)) for metric in metrics]
        for suite, figures in result["suites"].items()
        if any(metric in figures for metric in metrics)
    ]


def _gaps(result: Content, metrics: Sequence[str]) -> Iterator[str]:
    rows = [
        [name, *(with_interval(gap.get(metric), "+") for metric in metrics)]
        for name, gap in result["gaps"].items()
    ]
    if rows:
        yield plain_table([["gap", *(TITLES[metric] for metric in metrics)], *rows])


BLOCKS = {"objects": pair_blocks, "changes": change_blocks, "answers": answer_blocks}
