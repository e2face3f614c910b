"""Chosen figures of many results, as one table for a paper."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, stdev

from editclevr_hf.arguments import as_list, one_of
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import logger
from editclevr_hf.reports.footnotes import comparability_footnotes, paper_footnote, setting_notes
from editclevr_hf.reports.formats import FORMATS, Cell, Column, Row, Table
from editclevr_hf.reports.published import published
from editclevr_hf.results.leads import leaders
from editclevr_hf.results.printing import trivial_figures_note
from editclevr_hf.results.readouts import is_ceiling, marked_name
from editclevr_hf.results.registry import metrics_of, task_of
from editclevr_hf.results.result import Result, headline_suites, load_current, suites_beyond_paper
from editclevr_hf.results.seeds import SeedGroup, group_by_seed
from editclevr_hf.results.text import printable
from editclevr_hf.results.thresholds import thresholds_of
from editclevr_hf.stats.psychometric import Threshold
from editclevr_hf.stats.threshold_difference import THRESHOLD


def table(
    results: Sequence[Result | StrPath] | Result | StrPath,
    format: str = "latex",
    *,
    suites: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    paper: bool = False,
) -> str:
    """Make a table with a row for each model, and each clear lead in bold.

    Results that differ only in their seed become one row, with their mean and standard deviation.
    Figures that are not comparable with the others get a footnote. Ceilings come last, are
    marked, and are never bold.

    Args:
        results: Results, or their files.
        format: "latex" (for the package booktabs), "markdown" or "csv".
        suites: By default the paper's ID and OOD-core, and every suite that it lacks.
        metrics: By default SGIA (all), SGIA and ΔSGIA; or for replies, their main figures. A
            graded suite also shows its "threshold".
        paper: Whether to add the rows that the EditCLEVR paper reports. They are never bold.

    Returns:
        The table's text.
    """
    write = FORMATS[one_of("format", str(format).lower(), FORMATS)]
    loaded = load_current(results)
    if not loaded:
        raise InputError("a table needs at least one result")
    columns, models = _columns(loaded, suites, metrics), group_by_seed(loaded)
    models.sort(key=lambda model: is_ceiling(model.results[0]))
    for model in models:
        model.name = marked_name(model.name, model.results[0])
    _make_names_distinct(models)
    _warn_of_misleading_figures(models)
    paper_rows = _paper_rows(loaded, columns) if paper else []
    rows = _rows(models, columns, beside_paper=bool(paper_rows))

    notes = setting_notes(models)
    if paper_rows:
        notes.append(
            "The paper's rows are of its own data, with strict matching unless they say soft."
        )
    if trivial := _trivial_columns_note(loaded, columns):
        notes.append(trivial)
    if any(cell.is_amount for row in rows for cell in row.cells.values()):
        notes.append(THRESHOLD.definition)
    return write(Table(columns, _titles(loaded, columns), rows, paper_rows, notes))


def _titles(results: Sequence[Result], columns: Sequence[Column]) -> dict[Column, str]:
    """Title each column by its metric, and a threshold's also by its unit."""
    metrics = metrics_of(results)
    titles = {(suite, name): metrics[name].title for suite, name in columns if name in metrics}
    for result in results:
        for suite, threshold in thresholds_of(result).items():
            titles.setdefault((suite, THRESHOLD.name), f"threshold ({threshold.unit})")
    return titles


def _rows(models: Sequence[SeedGroup], columns: Sequence[Column], beside_paper: bool) -> list[Row]:
    cells: dict[SeedGroup, dict[Column, Cell]] = {model: {} for model in models}
    for suite, metric in columns:
        scored = [model for model in models if model.means(suite, metric)]
        leading = leaders(scored, suite, metric)
        not_comparable = comparability_footnotes(scored, suite)
        for model in scored:
            if model.suites[suite][0].is_threshold(metric):
                cell = _threshold_cell([thresholds_of(seed)[suite].fit for seed in model.results])
            else:
                cell = _mean_cell(model.means(suite, metric))
            footnotes = [not_comparable.get(model)]
            if beside_paper:
                footnotes.append(paper_footnote(model, suite))
            cell.footnotes += [footnote for footnote in footnotes if footnote]
            cell.leads = model in leading
            cells[model][suite, metric] = cell
    return [
        Row(model.name, cells[model], model.results[0].get("matching", ""), len(model.results))
        for model in models
    ]


def _mean_cell(means: Sequence[float]) -> Cell:
    return Cell(fmean(means), spread=stdev(means) if len(means) > 1 else None)


def _threshold_cell(seeds: Sequence[Threshold]) -> Cell:
    """Average the seeds' thresholds. If one is missing or only a bound, so is their mean."""
    amounts = [seed.amount for seed in seeds]
    if all(seed.is_measured for seed in seeds):
        return replace(_mean_cell(amounts), is_amount=True)

    def who(count: int) -> str:
        return "the model" if len(seeds) == 1 else f"{count} of its {len(seeds)} seeds"

    missing = sum(not seed.is_reached for seed in seeds)
    if missing:
        footnote = f"No threshold: the pairs do not show {who(missing)} to get halfway."
    else:
        below = sum(seed.is_below_range for seed in seeds)
        footnote = f"An upper bound: the faintest amount tested puts {who(below)} past halfway."
    return Cell(fmean(amounts), footnotes=[footnote], is_amount=True, is_upper_bound=not missing)


def _columns(
    results: Sequence[Result], suites: Sequence[str] | None, metrics: Sequence[str] | None
) -> list[Column]:
    present = [
        (suite, metric)
        for result in results
        for suite, figures in result.figures.items()
        for metric in figures
    ]
    known_suites = dict.fromkeys(suite for suite, _ in present)
    known_metrics = dict.fromkeys(metric for _, metric in present)
    if suites is None:
        suites = _default_suites(results, present, [] if metrics is None else as_list(metrics))
    if metrics is None:
        defaults = [metric for result in results for metric in task_of(result).main_metrics]
        metrics = [metric for metric in (*defaults, THRESHOLD.name) if metric in known_metrics]
    suites = [one_of("suite", name, known_suites) for name in dict.fromkeys(as_list(suites))]
    metrics = [one_of("metric", name, known_metrics) for name in dict.fromkeys(as_list(metrics))]
    columns = [
        (suite, metric) for suite in suites for metric in metrics if (suite, metric) in present
    ]
    if not columns:
        raise InputError(f"no result has those metrics on {', '.join(suites)}; name others")
    return columns


def _default_suites(
    results: Sequence[Result], present: Sequence[Column], metrics: Sequence[str]
) -> list[str]:
    """List the headline suites, and those with a wanted metric that they lack, such as NED."""
    suites = []
    for result in results:
        suites += headline_suites(result.suites) or list(result.suites)
    for result in results:  # such as the suite without edits, where only a false alarm can count
        in_paper = set(suites) - set(suites_beyond_paper(suites))
        in_table = {name for suite in in_paper for name in result.suites.get(suite, ())}
        missing = set(task_of(result).also_shown) - in_table
        suites += [suite for suite, figures in result.suites.items() if missing & figures.keys()]
    shown = {metric for suite, metric in present if suite in suites}
    return suites + [suite for suite, metric in present if metric in set(metrics) - shown]


def _make_names_distinct(models: Sequence[SeedGroup]) -> None:
    """Add to a name that repeats its probe or else its setting, and lastly a number."""
    probes = {(model.name, model.results[0].get("probe")) for model in models}
    probes_by_name = Counter(name for name, probe in probes if probe)
    for model in models:
        if probes_by_name[model.name] > 1 and "probe" in model.results[0]:
            model.name += f" ({model.results[0]['probe']})"
    settings = {(model.name, model.results[0].setting) for model in models}
    settings_by_name = Counter(name for name, _ in settings)
    seen = Counter[str]()
    for model in models:
        if settings_by_name[model.name] > 1:
            model.name += f" ({model.results[0].setting})"
        seen[model.name] += 1
        if seen[model.name] > 1:
            model.name += f" ({seen[model.name]})"


def _warn_of_misleading_figures(models: Sequence[SeedGroup]) -> None:
    for model in models:
        warnings = []
        for result in model.results:
            warnings += task_of(result).warnings(result)
        if warnings:
            logger.warning(f"{printable(model.name)}: {warnings[0]}")


def _trivial_columns_note(results: Sequence[Result], columns: Sequence[Column]) -> str | None:
    suites = {suite for suite, _ in columns}
    shown = [
        result | {"suites": {name: row for name, row in result.suites.items() if name in suites}}
        for result in results
    ]
    declared = metrics_of(results)
    metrics = dict.fromkeys(metric for _, metric in columns if metric in declared)
    return trivial_figures_note(shown, list(metrics))


def _paper_rows(results: Sequence[Result], columns: Sequence[Column]) -> list[Row]:
    settings = {_paper_setting(result) for result in results if task_of(result).in_paper}
    rows = []
    for setting in sorted(settings):
        source = "paper" if setting == "linear" else f"paper, {setting}"
        matching = "soft" if setting == "soft" else "strict"
        for model, figures in published(setting).items():
            cells = {column: Cell(figures[column]) for column in columns if column in figures}
            if cells:
                rows.append(Row(f"{model} ({source})", cells, matching))
    if not rows:
        logger.warning("The paper reports none of these columns.")
    return rows


def _paper_setting(result: Result) -> str:
    """Name the paper's table that is nearest to how a result was scored."""
    if result["probe"] == "mlp":
        return "mlp"
    if result["matching"] == "soft" and result["masks"] == "predicted":
        return "soft"
    return "linear"
