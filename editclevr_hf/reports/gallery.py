"""The pictures of a failed pair, for the HTML report."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.edit_columns import describe_object, sites_of
from editclevr_hf.data.sheets import describe_pair, pair_labels, pair_objects, with_edits_boxed
from editclevr_hf.data.source import Source
from editclevr_hf.files import decode_image
from editclevr_hf.scenes.edits import FRAMES

# Masks are told apart by number, in shades of one pink that no object has.
_SHADES = np.array([(255, 214, 231), (244, 154, 193), (255, 184, 213), (232, 125, 174)], np.uint8)
_BACKGROUND, _INK = (34, 34, 38), (20, 20, 20)


def illustrated(entry: dict[str, Any], source: Source, with_masks: bool) -> dict[str, Any]:
    spec = source.spec_of(entry["split"])
    row = decode_row(next(source.rows_with_ids(entry["split"], [entry["pair_id"]])))
    pictures = {
        f: _data_url(with_edits_boxed(row[f"image_{f}"], spec, row, f), "jpeg") for f in FRAMES
    }
    if with_masks:
        for frame in FRAMES:
            true_masks = _numbered(pair_labels(row, frame))
            pictures[f"true masks, {frame}"] = _data_url(true_masks, "png")
    for frame in FRAMES:
        if f"matched_{frame}" not in entry:
            continue
        labels = np.asarray(decode_image(base64.b64decode(entry[f"matched_{frame}"])))
        pictures[f"matched masks, {frame}"] = _data_url(
            _numbered(pair_labels(row, frame, labels)), "png"
        )
    edited = {id for id, _ in sites_of(spec, row)}
    legend = [
        (describe_object(spec, thing), id in edited) for id, thing in pair_objects(row).items()
    ]
    return entry | {
        "pictures": pictures,
        "edit": describe_pair(spec, row),
        "legend": legend if with_masks else [],
    }


def _numbered(labels: NDArray[Any]) -> Image.Image:
    inner = ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)
    painted = np.where(
        (inner & (labels > 0))[..., None], _SHADES[labels % len(_SHADES)], _BACKGROUND
    )
    picture = Image.fromarray(painted.astype(np.uint8))
    font = ImageFont.load_default(max(10, picture.width // 19))
    for label in np.unique(labels[labels > 0]).tolist():
        depth = ndimage.distance_transform_edt(np.pad(labels == label, 1))
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        style: Any = {
            "anchor": "mm",
            "stroke_width": 2,
            "stroke_fill": tuple(_SHADES[label % len(_SHADES)]),
        }
        ImageDraw.Draw(picture).text((int(x) - 1, int(y) - 1), str(label - 1), _INK, font, **style)
    return picture


def _data_url(picture: Image.Image, kind: str) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
