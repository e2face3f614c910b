"""The HTML report. It loads nothing from elsewhere, and runs no script."""

import base64
import io
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.edit_columns import describe_object
from editclevr_hf.data.sheets import describe_pair, paint_labels
from editclevr_hf.data.source import Source
from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.files import decode_image
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.metrics.outcomes import CAUSES
from editclevr_hf.progress import logger
from editclevr_hf.reports.paper_tables import ID, OOD, figure, has_papers_suites
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scoring.results import Result, headline_suites
from editclevr_hf.scoring.tables import TITLES, mean_of
from editclevr_hf.specs.spec import PAIRS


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
        return [_illustrated(entry, source) for entry in result["gallery"]]

    return environment.get_template("report.html").render(
        groups=groups,
        failures=failures,
        figure=figure,
        mean_of=mean_of,
        titles=TITLES,
        causes=CAUSES,
        has_papers_suites=has_papers_suites,
        headline_suites=headline_suites,
        ID=ID,
        OOD=OOD,
    )


def _illustrated(entry: dict[str, Any], source: Source) -> dict[str, Any]:
    spec = source.spec_of(entry["split"])
    row = decode_row(next(source.rows_with_ids(entry["split"], [entry["pair_id"]])))
    pictures = {frame: _data_url(row[f"image_{frame}"], "jpeg") for frame in FRAMES}
    for frame in FRAMES:
        pictures[f"true masks, {frame}"] = _data_url(paint_labels(row[f"mask_{frame}"]), "png")
    for frame in (frame for frame in FRAMES if f"matched_{frame}" in entry):
        labels = np.asarray(decode_image(base64.b64decode(entry[f"matched_{frame}"])))
        pictures[f"matched masks, {frame}"] = _data_url(paint_labels(labels), "png")
    legend = [
        (
            paint_labels(np.array(label)).tobytes().hex(),
            describe_object(spec, one),
        )
        for label, one in enumerate(row["objects_before"], start=1)
    ]
    return entry | {"pictures": pictures, "edit": describe_pair(spec, row), "legend": legend}


def _data_url(pixels: NDArray[Any], kind: str) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
