"""Contact sheets: rows of pictures, each under a caption."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from editclevr_hf.data.edit_columns import describe_object, objects_by_id, sites_of
from editclevr_hf.data.schema import Row
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.scenes.edits import FRAMES, SCENE_EDITS, VIEWPOINT
from editclevr_hf.scenes.studio import Camera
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
_GAP, _LINE, _TILE, _CHARACTER_WIDTH = 4, 19, 480, 7
_PANEL_WIDTH, _ANSWER_WIDTH, _PANEL_CHARACTERS = 900, 120, 118


def paint_labels(labels: NDArray[Any]) -> Pixels:
    return np.asarray(_PALETTE[np.where(labels > 0, (labels - 1) % (len(_PALETTE) - 1) + 1, 0)])


def pair_objects(row: Row) -> dict[int, Row]:
    """By id: the before frame's objects, and then any that are added."""
    before = objects_by_id(row, "before")
    return before | objects_by_id(row, "after") | before


def pair_labels(row: Row, frame: str, labels: NDArray[Any] | None = None) -> NDArray[Any]:
    """A frame's label map, numbered so that an object has one label in both frames."""
    order = list(pair_objects(row))
    numbers = np.array([0, *(order.index(id) + 1 for id in objects_by_id(row, frame))])
    return np.asarray(numbers[row[f"mask_{frame}"] if labels is None else labels])


def contact_sheet(strips: Sequence[tuple[str, Sequence[Pixels]]]) -> Image.Image:
    """Stack strips, each a caption (of one or more lines) over its pictures."""
    font = ImageFont.load_default(14)
    heights = [
        _LINE * len(caption.splitlines()) + max(len(tile) for tile in tiles) + 2 * _GAP
        for caption, tiles in strips
    ]
    width = max(sum(tile.shape[1] + _GAP for tile in tiles) for _, tiles in strips) + _GAP
    lines = [line for caption, _ in strips for line in caption.split("\n")]
    width = max(width, *(round(font.getlength(line)) + 2 * _GAP for line in lines))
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


def describe_pair(spec: Spec, row: Row) -> str:
    before, after = (objects_by_id(row, frame) for frame in FRAMES)

    def describe(id: int, what: str) -> str:
        if what == VIEWPOINT:
            start, end = (Camera(tuple(row[f"camera_{frame}"])).azimuth for frame in FRAMES)
            return f"the camera orbits by {end - start:+.0f} degrees"
        name = describe_object(spec, before.get(id) or after[id])
        if what in SCENE_EDITS:
            return f"{what} the {name}"
        old, new = (spec.factors[what][objects[id][what]] for objects in (before, after))
        return f"{what} of the {name}: {old} to {new}"

    return "; ".join(describe(*site) for site in sites_of(spec, row)) or "no edit"


def with_edits_boxed(pixels: Pixels, spec: Spec, row: Row, frame: str) -> Image.Image:
    picture, objects = Image.fromarray(pixels), objects_by_id(row, frame)
    for id in {id for id, _ in sites_of(spec, row)} & set(objects):
        box = np.add(objects[id]["bbox"], (-3, -3, 2, 2))
        ImageDraw.Draw(picture).rectangle(box.tolist(), outline="white")
    return picture


def draw_rows(rows: Sequence[tuple[Spec, Row]]) -> Image.Image:
    paired = rows[0][0].task == "objects"
    return _draw_pairs(rows) if paired else _draw_images([row for _, row in rows])


def _draw_pairs(rows: Sequence[tuple[Spec, Row]]) -> Image.Image:
    """Before, after, both masks with the edited objects boxed, and the after frame's passes."""
    strips = []
    for spec, row in rows:
        masks = [with_edits_boxed(paint_labels(pair_labels(row, f)), spec, row, f) for f in FRAMES]
        passes = [_paint_pass(name, row[f"{name}_after"]) for name in PASSES if name in spec.passes]
        tiles = [
            *(Image.fromarray(row[f"image_{f}"]) for f in FRAMES),
            *masks,
            *map(Image.fromarray, passes),
        ]
        for tile in tiles:
            tile.thumbnail((_TILE, _TILE))
        caption = f"{row['pair_id']}  |  {row['suite']}  |  {describe_pair(spec, row)}"
        width = sum(tile.width for tile in tiles) // _CHARACTER_WIDTH
        strips.append((textwrap.fill(caption, max(width, 80)), list(map(np.asarray, tiles))))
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
