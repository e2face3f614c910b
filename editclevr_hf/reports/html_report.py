"""The HTML report. It loads nothing from elsewhere, and runs no script."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from editclevr_hf.data.source import Source
from editclevr_hf.errors import EditCLEVRError
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.hub.register import DATASET_NAME
from editclevr_hf.progress import logger
from editclevr_hf.reports.causes import CAUSE_TITLES
from editclevr_hf.reports.footnotes import representative
from editclevr_hf.reports.gallery import illustrated
from editclevr_hf.reports.sections import leads_in_words
from editclevr_hf.results.local_paths import known_folders
from editclevr_hf.results.printing import trivial_figures_note, warnings_about
from editclevr_hf.results.result import RANKED_BY, Result
from editclevr_hf.results.text import mean_of
from editclevr_hf.results.upgrade import with_split_digests
from editclevr_hf.specs.spec import PAIRS
from editclevr_hf.stats.catalog import METRICS
from editclevr_hf.tasks.pairs.tags import TAGS


def page(sections: Sequence[Sequence[Result]], data: Data | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("editclevr_hf.reports"), autoescape=True, trim_blocks=True
    )

    @cache
    def open_place(place: str | None, revision: str | None) -> Source:
        """Open a dataset by name, or with None the one that the caller gave."""
        named = data if place is None else place
        assert named is not None
        return open_source(named, revision)

    def failures(result: Result) -> list[dict[str, Any]]:
        """Return the result's gallery, with pictures if its dataset can be found."""
        if not result["gallery"]:
            return []
        places = _likely_places(result) if data is None else [(None, None)]
        problem = "it is not where it was scored"
        for place in places:
            try:
                source = open_place(*place)
            except EditCLEVRError as error:
                problem = str(error)
                continue
            if _has_gallery_rows(source, result):
                with_masks = result.task == "objects"
                return [illustrated(entry, source, with_masks) for entry in result["gallery"]]
            problem = f"{source.name} has other rows"
        logger.warning(
            f"The gallery has no pictures for dataset {result['dataset_digest']}; "
            f"name it with --data. ({problem})"
        )
        return list(result["gallery"])

    return environment.get_template("report.html").render(
        sections=sections,
        representative=representative,
        leads_in_words=leads_in_words,
        trivial_figures_note=trivial_figures_note,
        warnings_about=warnings_about,
        failures=failures,
        mean_of=mean_of,
        metrics=METRICS,
        causes=CAUSE_TITLES,
        tags=TAGS,
        ranked_by=RANKED_BY,
    )


def _likely_places(result: Result) -> Sequence[tuple[str | None, str | None]]:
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
    digests = source.manifest.digests(PAIRS)
    scored = with_split_digests(result, [digests])["split_digests"]
    return all(scored[entry["split"]] == digests.get(entry["split"]) for entry in result["gallery"])
