"""The HTML report. It loads nothing from elsewhere, and runs no script."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2

from editclevr_hf.data.source import Source
from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.progress import logger
from editclevr_hf.reports.definitions import CAUSE_TITLES, DEFINITIONS
from editclevr_hf.reports.gallery import illustrated
from editclevr_hf.reports.paper_tables import figure
from editclevr_hf.results.printing import mask_warning
from editclevr_hf.results.result import RANKED_BY, Result
from editclevr_hf.results.text import TITLES, mean_of
from editclevr_hf.specs.spec import PAIRS
from editclevr_hf.tasks.pairs.tags import TAGS


def page(groups: Sequence[Sequence[Result]], data: Data | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("editclevr_hf.reports"), autoescape=True, trim_blocks=True
    )

    @cache
    def source_of(name: str, revision: str | None) -> Source:
        return open_source(name, revision) if data is None else open_source(data)

    def failures(result: Result) -> list[dict[str, Any]]:
        try:
            source = source_of(result["dataset"], result["dataset_revision"])
            digests = source.manifest.digests(PAIRS)
            scored = result.scored_digests([digests]) or {}
            if any(
                scored.get(one["split"], "") != digests.get(one["split"])
                for one in result["gallery"]
            ):
                raise InputError(f"{source.name} has other rows")
        except EditCLEVRError as error:
            logger.warning(
                f"The gallery has no pictures for dataset {result['dataset_digest']}; "
                f"name it with --data. ({error})"
            )
            return list(result["gallery"])
        return [illustrated(x, source, result.task == "objects") for x in result["gallery"]]

    return environment.get_template("report.html").render(
        groups=groups,
        failures=failures,
        figure=figure,
        mean_of=mean_of,
        mask_warning=mask_warning,
        titles=TITLES,
        definitions=DEFINITIONS,
        causes=CAUSE_TITLES,
        tags=TAGS,
        ranked_by=RANKED_BY,
    )
