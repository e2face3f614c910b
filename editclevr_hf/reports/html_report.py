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

from editclevr_hf.data.columns import attributes_of, decode_row
from editclevr_hf.data.sheets import describe_pair, paint_labels
from editclevr_hf.data.source import Source, open_source
from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.files import StrPath, decode_image
from editclevr_hf.metrics.outcomes import CAUSES
from editclevr_hf.progress import logger
from editclevr_hf.reports.paper_tables import ID, OOD, figure
from editclevr_hf.scenes.clevr import CLEVR
from editclevr_hf.scoring.results import Result
from editclevr_hf.scoring.tables import TITLES, mean_of
from editclevr_hf.specs.pairs import FRAMES


def page(groups: Sequence[Sequence[Result]], data: StrPath | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("editclevr_hf.reports"), autoescape=True, trim_blocks=True
    )

    @cache
    def source_of(name: str, revision: str | None, digest: str) -> Source | None:
        try:
            source = open_source(name, revision) if data is None else open_source(data)
            if source.manifest.digest("editclevr") != digest:
                raise InputError(f"{source.name} is not dataset {digest}")
        except EditCLEVRError as error:
            logger.warning(
                f"The gallery has no pictures for dataset {digest}; name it with --data. ({error})"
            )
            return None
        return source

    def failures(result: Result) -> list[dict[str, Any]]:
        place = result["dataset"], result["dataset_revision"], result["dataset_digest"]
        return [_illustrated(entry, source_of(*place)) for entry in result["gallery"]]

    return environment.get_template("report.html").render(
        groups=groups,
        failures=failures,
        figure=figure,
        mean_of=mean_of,
        titles=TITLES,
        causes=CAUSES,
        ID=ID,
        OOD=OOD,
    )


def _illustrated(entry: dict[str, Any], source: Source | None) -> dict[str, Any]:
    if source is None:
        return entry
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
            " ".join(attributes_of(CLEVR, one).values()),
        )
        for label, one in enumerate(row["objects_before"], start=1)
    ]
    return entry | {"pictures": pictures, "edit": describe_pair(row), "legend": legend}


def _data_url(pixels: NDArray[Any], kind: str) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
