"""Chosen figures of many results, as one table for a paper."""

import json
from collections import Counter
from collections.abc import Sequence
from statistics import fmean, stdev

from editclevr_hf.arguments import as_list
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import logger
from editclevr_hf.reports.published import published
from editclevr_hf.reports.seeds import by_seed, data_of
from editclevr_hf.reports.table_formats import FORMATS, Cell, Column, TableRow
from editclevr_hf.results.printing import mask_warning
from editclevr_hf.results.result import Result, as_result, headline_suites
from editclevr_hf.results.text import printable
from editclevr_hf.specs.tables import one_of

_USUAL_METRICS = {
    "objects": ("sgia_all", "sgia", "delta_sgia"),
    "changes": ("change_exact", "false_alarm"),
    "answers": ("accuracy",),
}
_LOWER_IS_BETTER = {"position_error", "unparsed"}
_NEVER_BEST = {
    *("invariance", "uop", "nfp", "ned", "false_alarm"),  # a model that never sees a change wins
    *("coverage", "match_bo", "low_confidence"),  # masks that fill the frame win
}


def table(
    results: Sequence[Result | StrPath] | Result | StrPath,
    format: str = "latex",
    *,
    suites: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    paper: bool = False,
) -> str:
    """A table with a row for each model, and the best of each column in bold.

    Results that differ only in their seed become one row, with their mean and standard deviation.

    Args:
        results: Results, or their files.
        format: "latex" (for the package booktabs), "markdown" or "csv".
        suites: By default the paper's ID and OOD-core, and every suite that it lacks.
        metrics: By default SGIA (all), SGIA and ΔSGIA; or for replies, their main figures.
        paper: Whether to add the rows that the EditCLEVR paper reports. They are never bold.

    Returns:
        The table's text.
    """
    write = FORMATS[one_of("format", str(format).lower(), FORMATS)]
    if not (loaded := [as_result(result) for result in as_list(results)]):
        raise InputError("a table needs at least one result")
    columns, groups = _columns(loaded, suites, metrics), by_seed(loaded)
    for task in {result.task for result in loaded}:
        if len({_basis(members) for _, members in groups if members[0].task == task}) > 1:
            logger.warning("The table sets results of different data or protocols side by side.")
    for name, members in groups:
        if warning := next(filter(None, map(mask_warning, members)), None):
            logger.warning(f"{printable(name)}: {warning}")
    rows = [
        TableRow(name, len(members), {c: cell for c in columns if (cell := _cell(members, *c))})
        for name, (_, members) in zip(_distinct_names(groups), groups, strict=True)
    ]
    for column in (column for column in columns if column[1] not in _NEVER_BEST):
        cells = [row.cells[column] for row in rows if column in row.cells]
        best = (min if column[1] in _LOWER_IS_BETTER else max)(round(x.mean, 3) for x in cells)
        for cell in cells:
            cell.best = len(cells) > 1 and round(cell.mean, 3) == best
    return write(columns, rows, _papers_rows(loaded, columns) if paper else [])


def _basis(members: Sequence[Result]) -> str:
    """What a row was scored on, and how."""
    digests = {json.dumps(one.scored_digests() or one["dataset_digest"]) for one in members}
    return json.dumps([members[0].setting, data_of(members[0]), sorted(digests)])


def _columns(
    results: Sequence[Result], suites: Sequence[str] | None, metrics: Sequence[str] | None
) -> list[Column]:
    present = {
        (s, m): None for one in results for s, figures in one.suites.items() for m in figures
    }
    known_suites, known_metrics = (dict.fromkeys(names) for names in zip(*present, strict=True))
    if suites is None:
        usual = [s for one in results for s in headline_suites(one.suites) or one.suites]
        suites = [*usual, *(suite for suite, metric in present if metric == "false_alarm")]
        if metrics is not None:  # such as NED, which no headline suite has
            lacking = [m for m in as_list(metrics) if not any((s, m) in present for s in suites)]
            suites += [suite for suite, metric in present if metric in lacking]
    if metrics is None:
        metrics = [m for one in results for m in _USUAL_METRICS[one.task] if m in known_metrics]
    suites = [one_of("suite", name, known_suites) for name in dict.fromkeys(as_list(suites))]
    metrics = [one_of("metric", name, known_metrics) for name in dict.fromkeys(as_list(metrics))]
    if not (columns := [(s, m) for s in suites for m in metrics if (s, m) in present]):
        raise InputError(f"no result has those metrics on {', '.join(suites)}; name others")
    return columns


def _cell(members: Sequence[Result], suite: str, metric: str) -> Cell | None:
    """Absent unless every seed has the figure: the mean of the lucky ones would flatter."""
    figures = [one.suites.get(suite, {}).get(metric) for one in members]
    means = [figure["mean"] for figure in figures if figure]
    if len(means) < len(members):
        return None
    return Cell(fmean(means), stdev(means) if means[1:] else None)


def _distinct_names(groups: Sequence[tuple[str, list[Result]]]) -> list[str]:
    names, seen = [], Counter[str]()
    for name, members in groups:
        if len({others[0].setting for other, others in groups if other == name}) > 1:
            name = f"{name} ({members[0].setting})"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _papers_rows(results: Sequence[Result], columns: Sequence[Column]) -> list[TableRow]:
    settings = {
        "mlp" if one["probe"] == "mlp" else "soft" if one["matching"] == "soft" else "linear"
        for one in results
        if one.task == "objects"
    }
    rows = [
        TableRow(f"{model} (paper{'' if setting == 'linear' else f', {setting}'})", 1, cells)
        for setting in sorted(settings)
        for model, figures in published(setting).items()
        if (cells := {column: Cell(figures[column]) for column in columns if column in figures})
    ]
    if not rows:
        logger.warning("The paper reports none of these columns.")
    return rows
