"""The pictures of a failed pair, for the HTML report."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.references import named_objects, read_truth
from editclevr_hf.data.sheets import describe_pair, pair_labels, with_edits_boxed
from editclevr_hf.data.source import Source
from editclevr_hf.files import decode_image
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.world import name_of

# Masks are told apart by number, in shades of one pink that no object has.
_SHADES = np.array([(255, 214, 231), (244, 154, 193), (255, 184, 213), (232, 125, 174)], np.uint8)
_BACKGROUND, _INK = (34, 34, 38), (20, 20, 20)


def illustrated(entry: dict[str, Any], source: Source, with_masks: bool) -> dict[str, Any]:
    """Add to a result's entry for a pair its pictures, its edit in words, and a legend."""
    vocabulary = source.spec_of(entry["split"]).vocabulary
    row = decode_row(next(source.rows_with_ids(entry["split"], [entry["pair_id"]])))
    truth = read_truth(row, vocabulary)
    pictures, label_maps = {}, {}
    for frame in FRAMES:
        boxed = with_edits_boxed(row[f"image_{frame}"], row, truth, frame)
        pictures[frame] = _data_url(boxed, "jpeg")
        if with_masks:
            label_maps["true masks", frame] = row[f"mask_{frame}"]
    for frame in FRAMES:
        if f"matched_{frame}" in entry:
            png = base64.b64decode(entry[f"matched_{frame}"])
            label_maps["matched masks", frame] = np.asarray(decode_image(png))
    for (title, frame), labels in label_maps.items():
        numbered = _numbered(pair_labels(truth, frame, labels))
        pictures[f"{title}, {frame}"] = _data_url(numbered, "png")
    objects, _ = named_objects(truth, vocabulary)
    legend = list(zip(map(name_of, objects), truth.edited.tolist(), strict=True))
    return entry | {
        "pictures": pictures,
        "edit": describe_pair(truth, vocabulary),
        "legend": legend if with_masks else [],
    }


def _numbered(labels: NDArray[Any]) -> Image.Image:
    """Paint a label map, with each mask's number at its deepest point."""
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
