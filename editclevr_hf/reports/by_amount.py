"""A report's part on graded suites: each model's psychometric curves and thresholds."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from editclevr_hf.reports.figures import COLORS, MARKERS, WIDTH, short_name
from editclevr_hf.reports.footnotes import representative
from editclevr_hf.reports.formats import suite_title
from editclevr_hf.reports.overview import Overview
from editclevr_hf.reports.sections import comparable_sections
from editclevr_hf.results.leads import leaders
from editclevr_hf.results.readouts import ModelResults, layer_of
from editclevr_hf.results.result import Result
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.seeds import group_by_seed
from editclevr_hf.results.text import ABSENT, printable
from editclevr_hf.results.thresholds import SuiteThreshold, amount_text, thresholds_of
from editclevr_hf.stats.psychometric import HALFWAY, Trials
from editclevr_hf.stats.threshold_difference import THRESHOLD

_MOST_BINS, _LEAST_PAIRS_IN_A_BIN = 8, 10
_METHOD = (
    "In a graded pair, one object changes by an amount, and the question is which. A threshold is "
    "the amount at which a model is halfway from chance to perfect, so lower is better. Lines are "
    "the fitted curves, and dots the mean of the pairs in a band of amounts. The bar on the "
    "halfway line is the threshold's 95% interval."
)
_BOUNDS = (
    'A dashed line and "none" mean that the pairs do not show the model to get halfway. "≤" means '
    "that it is past halfway at the faintest amount. Nothing is extrapolated."
)


def threshold_overviews(
    results: Sequence[Result], models: Sequence[ModelResults]
) -> list[Overview]:
    """Make an overview of each set of comparable thresholds, or several if it has many models."""
    graded = [
        Result(result, suites={suite: result.suites[suite] for suite in result.thresholds})
        for result in _one_readout_each(results, models)
        if result.thresholds
    ]
    sections = comparable_sections(graded, same_suites=False)
    overviews: list[Overview] = []
    for section in sections:
        suites = list(dict.fromkeys(suite for result in section for suite in result.suites))
        ordered = _keenest_first(section, suites)
        title = "Thresholds"
        if len(sections) > 1:
            title += f": {representative(section).setting}"
        for start in range(0, len(ordered), len(COLORS)):
            shown, number = ordered[start : start + len(COLORS)], len(overviews) + 1
            is_first = start == 0
            overviews.append(
                Overview(
                    title=title if is_first else f"{title}, continued",
                    sentences=_sentences(section, suites) if is_first else (),
                    file_name="thresholds" if number == 1 else f"thresholds_{number}",
                    figure=_figure(shown, suites),
                    table=_table(shown, suites),
                    shows_table=True,
                )
            )
    return overviews


def _one_readout_each(results: Sequence[Result], models: Sequence[ModelResults]) -> list[Result]:
    """Leave out results that read the same vectors with other probes. No threshold needs any."""
    repeats = set()
    for model in models:
        first_by_layer: dict[int | None, Result] = {}
        for result in model.results:
            if first_by_layer.setdefault(layer_of(result), result) is not result:
                repeats.add(id(result))
    return [result for result in results if id(result) not in repeats]


def _keenest_first(section: Sequence[Result], suites: Sequence[str]) -> list[Result]:
    def amounts(result: Result) -> list[float]:
        estimates = [result.estimate(suite, THRESHOLD.name) for suite in suites]
        return [estimate["mean"] if estimate else math.inf for estimate in estimates]

    return sorted(section, key=amounts)


def _sentences(section: Sequence[Result], suites: Sequence[str]) -> list[str]:
    sentences = [_METHOD]
    fits = [found.fit for result in section for found in thresholds_of(result).values()]
    if not all(fit.is_measured for fit in fits):
        sentences.append(_BOUNDS)
    models = group_by_seed(section)
    suites_led = defaultdict(list)
    for suite in suites:
        for model in leaders(models, suite, THRESHOLD.name):
            suites_led[model.name].append(suite)
    if suites_led:
        leads = "; ".join(f"{name} on {', '.join(led)}" for name, led in suites_led.items())
        sentences.append(f"Clear leads: {leads}. The order of the rows shows no other lead.")
    elif len(models) > 1:
        sentences.append("No model has a clear lead, so the order of the rows is no ranking.")
    return sentences


def _first_of_each(results: Sequence[Result], suites: Sequence[str]) -> dict[str, SuiteThreshold]:
    """Return one threshold for each of the suites that any result has, for its unit and range."""
    found: dict[str, SuiteThreshold] = {}
    for result in results:
        found = thresholds_of(result) | found
    return {suite: found[suite] for suite in suites if suite in found}


def _table(results: Sequence[Result], suites: Sequence[str]) -> list[list[str]]:
    columns = _first_of_each(results, suites)
    rows = [["Model", *(f"{suite} ({found.unit})" for suite, found in columns.items())]]
    for result in results:
        own = thresholds_of(result)
        cells = [own[suite].in_brief() if suite in own else ABSENT for suite in columns]
        rows.append([result["model"], *cells])
    return rows


def _figure(results: Sequence[Result], suites: Sequence[str]) -> Figure:
    panels = _first_of_each(results, suites)
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    figure = Figure((WIDTH, 0.6 + 2.3 * rows), layout="constrained")
    for number, (suite, example) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, number + 1)
        _draw_frame(axes, suite, example)
        if number % columns == 0:
            axes.set_ylabel("finds the changed object")
        for style, result in enumerate(results):
            if suite in result.thresholds:
                _draw_model(axes, ScoredSuite(result, suite), style)
        # Scaled to its curves alone, a panel would make a weak model look as good as a strong one.
        bottom, top = axes.get_ylim()
        axes.set_ylim(min(bottom, -0.05), max(top, 1.05))
    handles = [
        Line2D([], [], color=COLORS[style], marker=MARKERS[style], markersize=3, linewidth=1)
        for style in range(len(results))
    ]
    names = [textwrap.fill(short_name(result, 60), 22) for result in results]
    figure.legend(handles, names, loc="outside lower center", ncols=min(len(results), 4))
    return figure


def _draw_frame(axes: Axes, suite: str, example: SuiteThreshold) -> None:
    title = f"{suite_title(suite)}, n = {example.fit.pairs:,}"
    axes.set(xscale="log", xlabel=printable(example.unit), title=title)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda amount, _: amount_text(amount)))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yticks([0, HALFWAY, 1], ["chance", "halfway", "perfect"])
    axes.grid(axis="y", color="#cfcfcf", linewidth=0.5)


def _draw_model(axes: Axes, suite: ScoredSuite, style: int) -> None:
    fit, color = thresholds_of(suite.result)[suite.name].fit, COLORS[style]
    amounts = np.geomspace(fit.faintest, fit.strongest, 100)
    line = "-" if fit.is_reached else "--"
    axes.plot(amounts, fit.curve.skill(amounts), line, color=color, linewidth=1)
    _, trials = suite.trials()
    axes.plot(*_binned(trials), MARKERS[style], color=color, markersize=3, alpha=0.8)
    if fit.is_measured:
        ends = [max(fit.low, fit.faintest), fit.high]
        axes.plot(ends, [HALFWAY] * 2, color=color, linewidth=4, alpha=0.45, solid_capstyle="butt")


def _binned(trials: Trials) -> tuple[list[float], list[float]]:
    """Return the geometric mean amount and the mean skill of bands with equally many pairs."""
    count = min(max(len(trials) // _LEAST_PAIRS_IN_A_BIN, 1), _MOST_BINS)
    bins = np.array_split(np.argsort(trials.amounts), count)
    amounts = [math.exp(np.log(trials.amounts[pairs]).mean()) for pairs in bins]
    return amounts, [float(trials.skills[pairs].mean()) for pairs in bins]
