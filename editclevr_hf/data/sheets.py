"""Contact sheets: rows of pictures, each under a caption."""

import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from editclevr_hf.data.columns import bounding_box
from editclevr_hf.data.label_colors import PALETTE, paint_labels
from editclevr_hf.data.references import named_objects, read_truth
from editclevr_hf.data.schema import Row
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.registry import kind_named
from editclevr_hf.language.programs import choices_of
from editclevr_hf.scenes.edits import FRAMES, NO_EDIT, NO_OBJECT, EditRecord
from editclevr_hf.scenes.world import name_of
from editclevr_hf.specs.spec import PASSES, Spec
from editclevr_hf.specs.worlds import Vocabulary

Pixels = NDArray[np.uint8]

# In pixels:
_GAP = 4
_LINE = 19
_TILE = 480
_CHARACTER_WIDTH = 7
_BOX_MARGINS = (-3, -3, 2, 2)
_PANEL_WIDTH = 900
_ANSWER_WIDTH = 120
# In characters to a line:
_LEAST_CHARACTERS = 80
_PANEL_CHARACTERS = 118


@cache
def _font() -> ImageFont.FreeTypeFont:
    """Return matplotlib's font. Pillow's own lacks the accents that a user's values may have."""
    import matplotlib  # slow to import, so only once a sheet is drawn

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)


def pair_labels(truth: Truth, frame: str, labels: NDArray[Any]) -> NDArray[Any]:
    """Number a frame's label map by the pair's objects, so that each has one label in both."""
    return np.asarray(np.array([0, *(index + 1 for index in _indices_in(truth, frame))])[labels])


def _indices_in(truth: Truth, frame: str) -> list[int]:
    """Return where each object of a frame is among the pair's objects."""
    return list(range(len(truth.before))) if frame == "before" else truth.numbers_after


def contact_sheet(strips: Sequence[tuple[str, Sequence[Pixels]]]) -> Image.Image:
    """Stack strips, each a caption (of one or more lines) over its pictures."""
    font = _font()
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


def describe_pair(truth: Truth, vocabulary: Vocabulary) -> str:
    """Describe a pair's edits in a few words each."""
    objects, _ = named_objects(truth, vocabulary)
    phrases = []
    for edit in truth.edits or [EditRecord(NO_EDIT)]:
        object_name = "" if edit.object == NO_OBJECT else name_of(objects[edit.object])
        phrases.append(kind_named(edit.kind).describe(edit, object_name))
    return "; ".join(phrases)


def with_edits_boxed(pixels: Pixels, row: Row, truth: Truth, frame: str) -> Image.Image:
    """Draw a box around each edited object of a frame."""
    picture = Image.fromarray(pixels)
    for place, index in enumerate(_indices_in(truth, frame)):
        if truth.edited[index]:
            box = np.add(bounding_box(row[f"mask_{frame}"] == place + 1), _BOX_MARGINS)
            ImageDraw.Draw(picture).rectangle(box.tolist(), outline="white")
    return picture


def draw_rows(rows: Sequence[tuple[Spec, Row]]) -> Image.Image:
    """Draw a sheet of decoded rows, which are all pairs or all images with questions."""
    first_spec, _ = rows[0]
    if first_spec.has_pairs:
        return contact_sheet([_pair_strip(spec, row) for spec, row in rows])
    return _draw_images([row for _, row in rows])


def _pair_strip(spec: Spec, row: Row) -> tuple[str, list[Pixels]]:
    """Caption both frames, both masks with the edits boxed, and the after frame's passes."""
    truth = read_truth(row, spec.vocabulary)
    tiles = [Image.fromarray(row[f"image_{frame}"]) for frame in FRAMES]
    for frame in FRAMES:
        painted = paint_labels(pair_labels(truth, frame, row[f"mask_{frame}"]))
        tiles.append(with_edits_boxed(painted, row, truth, frame))
    for name in PASSES:
        if name in spec.passes:
            tiles.append(Image.fromarray(_paint_pass(name, row[f"{name}_after"])))
    for tile in tiles:
        tile.thumbnail((_TILE, _TILE))
    caption = f"{row['pair_id']}  |  {row['suite']}  |  {describe_pair(truth, spec.vocabulary)}"
    characters = max(sum(tile.width for tile in tiles) // _CHARACTER_WIDTH, _LEAST_CHARACTERS)
    return textwrap.fill(caption, characters), [np.asarray(tile) for tile in tiles]


def _paint_pass(name: str, values: NDArray[Any]) -> Pixels:
    if name == "depth":  # in millimetres; near is bright, and 0 is nothing
        brightness = np.interp(values, (0, 1, 6000, 20_000), (0, 255, 255, 0))
        return np.dstack([brightness] * 3).astype(np.uint8)
    if name == "amodal":  # where objects overlap, their colours mix
        planes = (values[..., None] >> np.arange(len(PALETTE) - 1)) & 1
        overlapping = planes.sum(axis=2, keepdims=True).clip(1)
        return np.asarray(planes @ PALETTE[1:] // overlapping, np.uint8)
    return values


def _draw_images(rows: Sequence[Row]) -> Image.Image:
    """Draw each image and its mask, beside its first questions and their answers."""
    strips, font = [], _font()
    for row in rows:
        panel = Image.new("RGB", (_PANEL_WIDTH, len(row["image"])), "white")
        draw, top = ImageDraw.Draw(panel), 0
        for question in row["questions"]:
            lines = textwrap.wrap(question["question"], _PANEL_CHARACTERS, subsequent_indent="  ")
            if top + _LINE * len(lines) > panel.height:
                break
            draw.text((_GAP, top), choices_of(question)[question["answer"]], "#0072B2", font)
            for line in lines:
                draw.text((_ANSWER_WIDTH, top), line, "black", font)
                top += _LINE
        tiles = [row["image"], paint_labels(row["mask"]), np.asarray(panel)]
        strips.append((f"{row['image_id']}  |  {len(row['questions'])} questions", tiles))
    return contact_sheet(strips)
