"""Contact sheets: rows of pictures, each under a caption."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from editclevr_hf.data.columns import Row, attributes_of
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.scenes.clevr import CLEVR
from editclevr_hf.specs.pairs import EDIT_FACTORS, FRAMES

Pixels = NDArray[np.uint8]

# Black for the background, then the Okabe-Ito colours, which colour-blind readers tell apart.
_PALETTE = np.frombuffer(
    bytes.fromhex("141414 E69F00 56B4E9 009E73 F0E442 0072B2 D55E00 CC79A7"), np.uint8
).reshape(-1, 3)
_GAP, _LINE = 4, 19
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


def describe_pair(row: Row) -> str:
    if row["edited_object"] < 0:
        return "no edit"
    kind = attributes_of(CLEVR, row["objects_before"][row["edited_object"]])
    return (
        f"{EDIT_FACTORS[row['edit_factor']]} of the {kind['size']} {kind['color']} "
        f"{kind['material']} {kind['shape']}: {row['old_value']} to {row['new_value']}"
    )


def draw_pairs(rows: Sequence[Row]) -> Image.Image:
    """Before, after, and both masks, with the edited object boxed in the masks."""
    strips = []
    for row in rows:
        masks = [Image.fromarray(paint_labels(row[f"mask_{frame}"])) for frame in FRAMES]
        for frame, mask in zip(FRAMES, masks, strict=True):
            if row["edited_object"] >= 0:
                box = np.add(row[f"objects_{frame}"][row["edited_object"]]["bbox"], (-3, -3, 2, 2))
                ImageDraw.Draw(mask).rectangle(box.tolist(), outline="white")
        tiles = [row["image_before"], row["image_after"], *map(np.asarray, masks)]
        strips.append((f"{row['pair_id']}  |  {row['suite']}  |  {describe_pair(row)}", tiles))
    return contact_sheet(strips)


def draw_images(rows: Sequence[Row]) -> Image.Image:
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
