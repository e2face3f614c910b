"""Which pairs of a dataset a run uses, and their ground truth."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.arguments import whole_number
from editclevr_hf.data.benchmarks import EDITCLEVR
from editclevr_hf.data.manifest import AUTHORS, content_digest
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import decode_image
from editclevr_hf.metrics.references import read_truth, suites_of
from editclevr_hf.metrics.rows import Truth
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.pairs import FRAMES, SPLITS

Limits = Mapping[str, int | None]

PROBE_SPLITS = ("train", "val")
CORES = {"test_id": "atomic_id_core", "test_cogent": "cogent_ood_core"}
_COLUMNS = (
    *("pair_id", "edited_object", "edit_factor", "occlusion", "masks_suspect", "checksum"),
    *(f"{name}_{frame}" for name in ("objects", "mask") for frame in FRAMES),
)


@dataclass(frozen=True)
class LabeledPair:
    pair_id: str
    split: str
    suites: tuple[str, ...]  # empty for the rows that serve the probes
    truth: Truth
    occlusion: str
    masks_suspect: bool
    mask_files: Mapping[str, bytes]

    @property
    def frames(self) -> tuple[str, ...]:
        """The frames that some figure needs."""
        return FRAMES[:1] if self.split in PROBE_SPLITS else FRAMES

    def labels(self, frame: str) -> NDArray[np.uint8]:
        return np.asarray(decode_image(self.mask_files[frame]))


def checked_limits(
    limits: Limits | None, names: Collection[str] = (*SPLITS, *CORES.values())
) -> dict[str, int | None]:
    if not isinstance(limits, Mapping | None):
        raise InputError(f'limits are counts by split, as in {{"train": 100}}, not {limits!r:.60}')
    if unknown := [name for name in limits or {} if name not in names]:
        raise InputError(f"cannot limit {unknown[0]!r}; choose from {', '.join(names)}")
    return {name: whole_number(f"the limit for {name}", n, 0) for name, n in (limits or {}).items()}


def load_cases(source: Source) -> dict[str, list[LabeledPair]]:
    """Every pair's labels and masks, by split, in the order from which limits take a prefix."""
    cases = {}
    for split in source.splits_of(EDITCLEVR):
        stored, checksums, found = source.manifest.splits[split], [], []
        for row in source.rows(split, _COLUMNS):
            truth = read_truth(row)
            suites = () if split in PROBE_SPLITS else suites_of(SPLITS[split].suite, truth)
            masks = {frame: row[f"mask_{frame}"]["bytes"] for frame in FRAMES}
            tags = row["occlusion"], row["masks_suspect"]
            found.append(LabeledPair(row["pair_id"], split, tuple(suites), truth, *tags, masks))
            checksums.append(row["checksum"])
        if content_digest(checksums) != stored.digest:
            raise InputError(f"{split} of {source.name} has changed; run `editclevr validate`")
        if stored.settings.engine == AUTHORS:  # grouped by kind, so a prefix is no fair sample
            found.sort(key=lambda case: digest_of(case.pair_id))
        cases[split] = found
    return cases


def select(cases: Mapping[str, list[LabeledPair]], limits: Limits) -> dict[str, LabeledPair]:
    """The first `limits[split]` pairs of each split, by id.

    A core suite is the core rows among those, unless it has a limit of its own (None for all).
    Rows taken for a core alone stay out of the parent suite, whose mix they would skew.
    """
    chosen: dict[str, LabeledPair] = {}
    for split, rows in cases.items():
        taken, core = rows[: limits.get(split)], CORES.get(split)
        if core is None or core not in limits:
            chosen |= {case.pair_id: case for case in taken}
            continue
        members = {
            SPLITS[split].suite: {case.pair_id for case in taken},
            core: set([case.pair_id for case in rows if core in case.suites][: limits[core]]),
        }
        for case in rows:
            if suites := tuple(suite for suite in case.suites if case.pair_id in members[suite]):
                chosen[case.pair_id] = replace(case, suites=suites)
    return chosen
