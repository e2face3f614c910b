"""The HTML report. It loads nothing from elsewhere, and runs no script."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from editclevr_hf.data.source import Source
from editclevr_hf.errors import EditCLEVRError
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.hub.register import DATASET_NAME
from editclevr_hf.progress import logger
from editclevr_hf.reports.footnotes import representative
from editclevr_hf.reports.gallery import illustrated
from editclevr_hf.reports.overview import Overview
from editclevr_hf.reports.sections import leads_in_words, metrics_on
from editclevr_hf.results.local_paths import known_folders
from editclevr_hf.results.printing import trivial_figures_note, warnings_about
from editclevr_hf.results.readouts import CEILING_NOTE, is_ceiling
from editclevr_hf.results.registry import metrics_of, task_of
from editclevr_hf.results.result import Result
from editclevr_hf.results.text import mean_of
from editclevr_hf.results.upgrade import with_split_digests
from editclevr_hf.stats.metric import Metric

# A dataset's name and revision. No name stands for the dataset that the caller gave.
_Place = tuple[str | None, str | None]


def page(
    overviews: Sequence[Overview],
    sections: Sequence[Sequence[Result]],
    figures: Mapping[str, bytes],
    data: Data | None,
) -> str:
    """Render the page. The galleries' frames come from `data`, or from where each was scored."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("editclevr_hf.reports"), autoescape=True, trim_blocks=True
    )
    return environment.get_template("report.html").render(
        overviews=overviews,
        picture_of=lambda overview: base64.b64encode(figures[f"{overview.file_name}.png"]).decode(),
        sections=sections,
        is_ceiling=is_ceiling,
        ceiling_note=CEILING_NOTE,
        representative=representative,
        task_of=task_of,
        metrics_of=metrics_of,
        metrics_on=metrics_on,
        leading_metrics=_leading_metrics,
        pairs_in=_pairs_in,
        place_of=_place_of,
        broken_down_suites=_broken_down_suites,
        breakdown_values=_breakdown_values,
        leads_in_words=leads_in_words,
        trivial_figures_note=trivial_figures_note,
        warnings_about=warnings_about,
        failures=_Galleries(data).failures,
        mean_of=mean_of,
    )


def _leading_metrics(result: Result) -> dict[str, Metric]:
    """Pick the one metric that stands for each suite: a main one, or else the first headline."""
    task = task_of(result)
    candidates = [task.metric(name) for name in task.main_metrics]
    candidates += [metric for metric in task.metrics if metric.headline]
    leading = {}
    for suite, figures in result.suites.items():
        present = [metric for metric in candidates if metric.name in figures]
        if present:
            leading[suite] = present[0]
    return leading


def _pairs_in(result: Result, suite: str) -> int:
    return max((estimate["n"] for estimate in result.suites[suite].values()), default=0)


def _place_of(value: float, metric: Metric) -> str:
    """Return where a value lies between the metric's bounds, as a percentage."""
    least, greatest = metric.bounds
    return f"{100 * (value - least) / (greatest - least):.2f}%"


def _broken_down_suites(result: Result) -> list[str]:
    """List the suites whose failures were counted; or else all that have the ranking metric."""
    suites = result.get("failures") or result["breakdowns"]
    return [suite for suite in suites if result.estimate(suite, task_of(result).ranked_by)]


def _breakdown_values(result: Result, tag: str) -> list[str]:
    """List a tag's values that have the ranking metric, but for the many combinations of edits."""
    values = set()
    for suite in _broken_down_suites(result):
        for value, figures in result["breakdowns"][suite].get(tag, {}).items():
            if task_of(result).ranked_by in figures and "+" not in value:
                values.add(value)
    return sorted(values)


class _Galleries:
    """Finds the frames of results' failures, and opens each dataset once."""

    def __init__(self, data: Data | None) -> None:
        self._data = data
        self._sources: dict[_Place, Source] = {}

    def failures(self, result: Result) -> list[dict[str, Any]]:
        """Return the result's gallery, with pictures if its dataset can be found."""
        if not result.get("gallery"):
            return []
        places = _likely_places(result) if self._data is None else [(None, None)]
        problem = "it is not where it was scored"
        for place in places:
            try:
                source = self._open(place)
            except EditCLEVRError as error:
                problem = str(error)
                continue
            if _has_gallery_rows(source, result):
                with_masks = "masks" in result
                return [illustrated(entry, source, with_masks) for entry in result["gallery"]]
            problem = f"{source.name} has other rows"
        logger.warning(
            f"The gallery has no pictures for dataset {result['dataset_digest']}; "
            f"name it with --data. ({problem})"
        )
        return list(result["gallery"])

    def _open(self, place: _Place) -> Source:
        if place not in self._sources:
            name, revision = place
            data = self._data if name is None else name
            assert data is not None
            self._sources[place] = open_source(data, revision)
        return self._sources[place]


def _likely_places(result: Result) -> Sequence[_Place]:
    """List the names and revisions under which the result's dataset may be found."""
    name = result["dataset"]
    if result["dataset_revision"]:
        return [(name, result["dataset_revision"])]
    folders = [*known_folders(result["dataset_digest"]), Path(name)]
    names = [str(folder) for folder in folders if folder.is_dir()]
    if name == DATASET_NAME:  # which may stand for the registered build
        names.append(name)
    return [(name, None) for name in names]


def _has_gallery_rows(source: Source, result: Result) -> bool:
    digests = source.manifest.digests(task_of(result).benchmark)
    scored = with_split_digests(result, [digests])["split_digests"]
    return all(scored[entry["split"]] == digests.get(entry["split"]) for entry in result["gallery"])
