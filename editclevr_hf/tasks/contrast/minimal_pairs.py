"""The test pairs of a dataset that have a caption for each frame."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from PIL.Image import Image

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import decode_image
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.pairs.selection import Selection
from editclevr_hf.tasks.pairs.texts import captions_of_all


@dataclass(frozen=True)
class MinimalPair:
    """Two frames and their captions, both in the order before, after."""

    pair_id: str
    images: list[Image]
    captions: list[str]


class MinimalPairs:
    """The chosen test pairs whose edit words can tell.

    Attributes:
        selection: All the chosen pairs, with their labels.
        captions: The two captions of each pair that has them, by its id.
    """

    def __init__(self, source: Source, limits: Limits | None) -> None:
        self.selection = Selection(source, limits, masks=False)
        pairs = list(self.selection.askable.values())
        self.captions = {
            pair.pair_id: list(captions)
            for pair, captions in zip(pairs, captions_of_all(pairs, source), strict=True)
            if all(captions)
        }
        if not self.captions:
            raise InputError(
                f"{source.name} has no test pair with captions, within the limits. A pair has "
                "them if words can tell its two frames apart"
            )

    def count_without_captions(self) -> dict[str, int]:
        """Count the chosen test pairs that have no captions, by split."""
        askable = self.selection.askable
        return dict(Counter(askable[name].split for name in askable if name not in self.captions))

    def split_of(self, pair_id: str) -> str:
        """Return the split that a pair is in."""
        return self.selection.askable[pair_id].split

    def read(self, ids: Collection[str]) -> Iterator[MinimalPair]:
        """Yield these pairs in stored order, reading a few rows' pictures at a time."""
        ids_by_split: dict[str, set[str]] = {}
        for pair_id in self.captions:
            if pair_id in ids:
                ids_by_split.setdefault(self.split_of(pair_id), set()).add(pair_id)
        image_columns = [f"image_{frame}" for frame in FRAMES]
        for split, wanted in ids_by_split.items():
            rows = self.selection.source.rows_with_ids(split, wanted, ["pair_id", *image_columns])
            for row in rows:
                images = [decode_image(row[column]["bytes"]).copy() for column in image_columns]
                yield MinimalPair(row["pair_id"], images, self.captions[row["pair_id"]])
