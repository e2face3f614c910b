"""Which pairs of a dataset a run uses, and their ground truth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.manifest import content_digest
from editclevr_hf.data.positions import Layout, layout_of
from editclevr_hf.data.references import read_truth, suites_of
from editclevr_hf.data.source import Source
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.registry import kind_named
from editclevr_hf.errors import InputError
from editclevr_hf.files import decode_image
from editclevr_hf.language.prompts import edits_for_prompt
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.spec import EDITCLEVR
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.pairs.graded import GradedEdit, graded_edit
from editclevr_hf.tasks.pairs.tags import tags_of

_COLUMNS = (
    "pair_id",
    "objects_before",
    "objects_after",
    "edited_object",
    "edit_factor",
    "edits",
    "camera_before",
    "camera_after",
    "occlusion",
    "masks_suspect",
    "checksum",
)


def _frames_needed(role: str) -> tuple[str, ...]:
    return FRAMES if role == "test" else ("before",)


@dataclass(frozen=True)
class LabeledPair:
    """A pair's ground truth, without its images."""

    pair_id: str
    split: str
    role: str  # "train", "val" or "test"
    suites: tuple[str, ...]  # empty for the rows that serve the probes
    truth: Truth
    layout: Layout | None  # the objects' places: only for training pairs, and for moves
    vocabulary: Vocabulary
    split_edits: tuple[str, ...]  # all that its split may have, as the spec names them
    tags: Mapping[str, str]  # by which results are broken down
    masks_suspect: bool
    mask_files: Mapping[str, bytes]

    @property
    def frames(self) -> tuple[str, ...]:
        """The frames that some figure needs."""
        return _frames_needed(self.role)

    @property
    def graded(self) -> GradedEdit | None:
        """The edit of a graded test pair."""
        return graded_edit(self.truth) if self.role == "test" else None

    def count(self, frame: str) -> int:
        """Count the objects of the frame "before" or "after"."""
        return len(getattr(self.truth, frame))

    def label_map(self, frame: str) -> NDArray[np.uint8]:
        """Decode a frame's true masks, as a label map: 0 is the background, i + 1 is object i.

        Both frames of a graded pair get one map, with each object's pixels in either frame. Their
        own masks shift, grow and turn with the object, and so would tell a blind model which it is.
        """
        if self.graded is None:
            return np.asarray(decode_image(self.mask_files[frame]))
        before, after = (np.asarray(decode_image(self.mask_files[name])) for name in FRAMES)
        return np.where(before > 0, before, after)

    def oracle_label_map(self, frame: str) -> NDArray[np.uint8]:
        """Return the label map that an `Oracle` is given. For a shift, it is the before frame's.

        An object's pixels in either frame would hold that object and a patch of floor in both. So a
        large shift would leave a pooled vector as it was.
        """
        if self.graded and kind_named(self.graded.kind).displaces:
            return np.asarray(decode_image(self.mask_files["before"]))
        return self.label_map(frame)


class Selection:
    """The pairs of a dataset, by id: `known` has them all, and `chosen` those within the limits."""

    def __init__(self, source: Source, limits: Limits | None, *, masks: bool = True) -> None:
        self._with_masks = masks
        self.source = source
        self.specs = source.manifest.scored_with(EDITCLEVR)
        self.limits = limits_by_split(limits, source.manifest, EDITCLEVR)
        self._splits = {split: self._load(split) for split in source.splits_of(EDITCLEVR)}
        self.known = {pair.pair_id: pair for pairs in self._splits.values() for pair in pairs}

    @cached_property
    def chosen(self) -> dict[str, LabeledPair]:
        """The first `limits[split]` pairs of each split.

        A core suite gets those of them that belong to it. If it has a limit of its own, it gets its
        own first pairs instead. Pairs taken for a core alone stay out of the parent suite, whose
        mix they would skew.
        """
        chosen: dict[str, LabeledPair] = {}
        for split, pairs in self._splits.items():
            taken = pairs[: self.limits.get(split)]
            spec = self.source.spec_of(split)
            core = spec.cores.get(split)
            if core is None or core not in self.limits:
                chosen |= {pair.pair_id: pair for pair in taken}
                continue
            of_core = [pair for pair in pairs if core in pair.suites][: self.limits[core]]
            ids_by_suite = {
                spec.suite_of(split): {pair.pair_id for pair in taken},
                core: {pair.pair_id for pair in of_core},
            }
            for pair in pairs:
                suites = tuple(
                    suite for suite in pair.suites if pair.pair_id in ids_by_suite[suite]
                )
                if suites:
                    chosen[pair.pair_id] = replace(pair, suites=suites)
        return chosen

    @cached_property
    def askable(self) -> dict[str, LabeledPair]:
        """The chosen test pairs for `ask`, without those whose masks are suspect."""
        return {
            name: pair
            for name, pair in self.chosen.items()
            if pair.role == "test" and not pair.masks_suspect
        }

    def _load(self, split: str) -> list[LabeledPair]:
        """Read a split's pairs, in the order from which limits take a prefix."""
        stored, spec = self.source.manifest.splits[split], self.source.spec_of(split)
        role, vocabulary = spec.role_of(split), spec.vocabulary
        split_edits = edits_for_prompt(spec, split)
        is_test = role == "test"
        mask_frames = _frames_needed(role) if self._with_masks else ()
        columns = [*_COLUMNS, *(f"mask_{frame}" for frame in mask_frames)]
        found, checksums = [], []
        for row in self.source.all_rows(split, columns):
            truth = read_truth(row, vocabulary)
            pair = LabeledPair(
                pair_id=row["pair_id"],
                split=split,
                role=role,
                suites=tuple(suites_of(spec.suite_of(split), truth, vocabulary)) if is_test else (),
                truth=truth,
                layout=layout_of(row) if role == "train" or truth.moved else None,
                vocabulary=vocabulary,
                split_edits=split_edits,
                tags=tags_of(row, truth, spec, split) if is_test else {},
                masks_suspect=row["masks_suspect"],
                mask_files={frame: row[f"mask_{frame}"]["bytes"] for frame in mask_frames},
            )
            found.append(pair)
            checksums.append(row["checksum"])
        if content_digest(checksums) != stored.digest:
            raise InputError(f"{split} of {self.source.name} has changed; run `editclevr validate`")
        if stored.imported:  # the authors' rows are grouped by edit, so a prefix is no fair sample
            found.sort(key=lambda pair: digest_of(pair.pair_id))
        return found
