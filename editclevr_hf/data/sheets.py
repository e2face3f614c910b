"""Contact sheets: rows of pictures, each under a caption."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from editclevr_hf.data.pair_rows import sites_of
from editclevr_hf.data.schema import Row
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.spec import PASSES, Spec

Pixels = NDArray[np.uint8]

# Black for the background, then the Okabe-Ito colours, which colour-blind readers tell apart,
# and five more for crowded scenes.
_PALETTE = np.frombuffer(
    bytes.fromhex(
        "141414 E69F00 56B4E9 009E73 F0E442 0072B2 D55E00 CC79A7 DDDDDD 882255 999933 332288 AAFFDD"
    ),
    np.uint8,
).reshape(-1, 3)
_GAP, _LINE, _TILE = 4, 19, 480
_PANEL_WIDTH, _ANSWER_WIDTH, _PANEL_CHARACTERS = 900, 120, 118


def paint_labels(labels: NDArray[Any]) -> Pixels:
    return np.asarray(_PALETTE[np.where(labels > 0, (labels - 1) % (len(_PALETTE) - 1) + 1, 0)])


def contact_sheet(strips: Sequence[tuple[str, Sequence[Pixels]]]) -> Image.Image:
    """Stack strips, each a caption (of one or more lines) over its pictures."""
    font = ImageFont.load_default(14)
    heights = [
        _LINE * len(caption.splitlines()) + max(len(tile) for tile in tiles) + 2 * _GAP
        for caption, tiles in strips
    ]
    width = max(sum(tile.shape[1] + _GAP for tile in tiles) for _, tiles in strips) + _GAP
    width = max(width, *(round(font.getlength(caption)) + 2 * _GAP for caption, _ in strips))
    sheet = Image.new("RGB", (width, sum(heights) + _GAP), "white")
    draw, top = ImageDraw.Draw(sheet), 0
    for (caption, tiles), height in zip(strips, heights, strict=True):
        for number, line in enumerate(caption.splitlines()):
            draw.text((_GAP, top + 2 * _GAP + number * _LINE), line, "black", font)
        left, top = _GAP, top + height
        for tile in tiles:
            sheet.paste(Image.fromarray(tile), (left, top - len(tile)))
            left += tile.shape[1] + _GAP
    return sheet


def describe_object(spec: Spec, stored: Row) -> str:
    kind = spec.vocabulary.attributes_of(stored)
    return " ".join(
        kind[factor] for factor in sorted(kind, key=lambda f: (f != "size", f == "shape"))
    )


def describe_pair(spec: Spec, row: Row) -> str:
    before, after = (row[f"objects_{frame}"] for frame in FRAMES)
    edits = (
        f"{factor} of the {describe_object(spec, before[i])}: "
        + " to ".join(spec.factors[factor][objects[i][factor]] for objects in (before, after))
        for i, factor in sites_of(spec, row)
    )
    return "; ".join(edits) or "no edit"


def draw_rows(spec: Spec, rows: Sequence[Row]) -> Image.Image:
    return _draw_pairs(spec, rows) if spec.task == "objects" else _draw_images(rows)


def _draw_pairs(spec: Spec, rows: Sequence[Row]) -> Image.Image:
    """Before, after, both masks with the edited objects boxed, and the after frame's passes."""
    strips = []
    for row in rows:
        masks = [Image.fromarray(paint_labels(row[f"mask_{frame}"])) for frame in FRAMES]
        for frame, mask in zip(FRAMES, masks, strict=True):
            for index, _ in sites_of(spec, row):
                box = np.add(row[f"objects_{frame}"][index]["bbox"], (-3, -3, 2, 2))
                ImageDraw.Draw(mask).rectangle(box.tolist(), outline="white")
        passes = [_paint_pass(name, row[f"{name}_after"]) for name in PASSES if name in spec.passes]
        tiles = [
            *(Image.fromarray(row[f"image_{f}"]) for f in FRAMES),
            *masks,
            *map(Image.fromarray, passes),
        ]
        for tile in tiles:
            tile.thumbnail((_TILE, _TILE))
        caption = f"{row['pair_id']}  |  {row['suite']}  |  {describe_pair(spec, row)}"
        strips.append((caption, list(map(np.asarray, tiles))))
    return contact_sheet(strips)


def _paint_pass(name: str, values: NDArray[Any]) -> Pixels:
    if name == "depth":  # near is bright
        return np.dstack([np.interp(values, (0, 1, 6000, 20_000), (0, 255, 255, 0))] * 3).astype(
            np.uint8
        )
    if name == "amodal":  # where objects overlap, their colours mix
        planes = (values[..., None] >> np.arange(len(_PALETTE) - 1)) & 1
        return np.asarray(
            planes @ _PALETTE[1:] // planes.sum(axis=2, keepdims=True).clip(1), np.uint8
        )
    return values


def _draw_images(rows: Sequence[Row]) -> Image.Image:
    """Each image and its mask, beside its first questions and their answers."""
    strips, font = [], ImageFont.load_default(14)
    for row in rows:
        panel = Image.new("RGB", (_PANEL_WIDTH, len(row["image"])), "white")
        draw, top = ImageDraw.Draw(panel), 0
        for one in row["questions"]:
            lines = textwrap.wrap(one["question"], _PANEL_CHARACTERS, subsequent_indent="  ")
            if top + _LINE * len(lines) > panel.height:
                break
            draw.text((_GAP, top), ANSWERS[one["answer"]], "#0072B2", font)
            for line in lines:
                draw.text((_ANSWER_WIDTH, top), line, "black", font)
                top += _LINE
        tiles = [row["image"], paint_labels(row["mask"]), np.asarray(panel)]
        strips.append((f"{row['image_id']}  |  {len(row['questions'])} questions", tiles))
    return contact_sheet(strips)
