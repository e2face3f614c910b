"""The probes that one training split gives, and the file that keeps them."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
from numpy.typing import NDArray
from safetensors.numpy import save_file

from editclevr_hf.data.truth import Labels
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, replacing, require_format
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.spec import PAIRS, built_in
from editclevr_hf.tasks.objects.matching import Match
from editclevr_hf.tasks.objects.options import ProbeC
from editclevr_hf.tasks.objects.outcomes import DecodedFrame
from editclevr_hf.tasks.objects.pair_scores import unit_vectors
from editclevr_hf.tasks.objects.positions import fit_position_probe
from editclevr_hf.tasks.objects.probes import Probe, fit_probe
from editclevr_hf.tasks.pairs.selection import LabeledPair

# 1 held one set of probes. 2 holds one for each training split, with its position probe.
# 3 adds the seed, and the matching `iou`.
FORMAT_VERSION = 3
_KEY, _POSITION = "editclevr_scorer", "position"

Example = tuple[LabeledPair, Match]  # a pair, and the objects found in its before frame
Arrays = dict[str, NDArray[Any]]


@dataclass
class ProbeSet:
    factors: Factors
    probes: dict[str, Probe]
    position: Floats | None
    width: int
    probe_c_used: float | None
    sizes: dict[str, int]  # the pairs that were given, by split
    probe_accuracy: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, examples: Sequence[Example], kind: str, c: ProbeC) -> Self:
        """Fit on the objects found in the training pairs, and check on those of validation."""
        train, val = ([one for one in examples if one[0].role == role] for role in ("train", "val"))
        vectors, labels = _usable(train)
        if not len(labels):
            raise InputError(
                f"the probes need objects from the train split, and the {len(train)} "
                "training pairs given have none that a mask covers well enough"
            )
        factors = train[0][0].vocabulary.factors
        c = built_in(PAIRS).splits["train"].size / len(train) if c == "auto" else c
        places = [case.layout.before[match.usable] for case, match in train if case.layout]
        fitted = cls(
            factors,
            {f: fit_probe(vectors, ids, kind, c) for f, ids in zip(factors, labels.T, strict=True)},
            fit_position_probe(vectors, np.concatenate(places), c)
            if len(places) == len(train)
            else None,
            vectors.shape[1],
            c if kind == "linear" else None,
            dict(Counter(case.split for case, _ in examples)),
        )
        vectors, labels = _usable(val)
        if len(labels):
            right = (fitted._decode(vectors) == labels).mean(axis=0).tolist()
            fitted.probe_accuracy = dict(zip(factors, right, strict=True))
        return fitted

    def suits(self, factors: Factors) -> bool:
        return list(self.factors.items()) == list(factors.items())

    def read(self, match: Match) -> DecodedFrame:
        if not match.assigned.any():
            match = match.with_width(self.width)
        return DecodedFrame(match, self._decode(unit_vectors(match.vectors)))

    def _decode(self, vectors: NDArray[Any]) -> Labels:
        if vectors.shape[1] != self.width:
            raise InputError(
                f"vectors have width {vectors.shape[1]}, and the probes were fitted "
                f"on width {self.width}"
            )
        return np.stack([probe.predict(vectors) for probe in self.probes.values()], axis=1)


def _usable(examples: Sequence[Example]) -> tuple[NDArray[Any], Labels]:
    found = [(case, match) for case, match in examples if match.usable.any()]
    if not found:
        return np.empty(0), np.empty(0, np.int64)
    labels = np.concatenate([case.truth.before[match.usable] for case, match in found])
    # Filled row by row, since a list of them would double the largest array of a score.
    rows = (row for _, match in found for row in unit_vectors(match.vectors[match.usable]))
    width = found[0][1].vectors.shape[1]
    return np.fromiter(rows, np.dtype((np.float64, (width,))), len(labels)), labels


@dataclass(frozen=True)
class SavedProbes:
    options: dict[str, Any]
    stamps: dict[str, Any]  # by training split
    arrays: Arrays

    @classmethod
    def of(
        cls, sets: Mapping[str, ProbeSet], digests: Mapping[str, str], options: dict[str, Any]
    ) -> Self:
        stamps, arrays = {}, Arrays()
        for split, one in sets.items():
            fitted = {
                k: v for k, v in vars(one).items() if k not in ("factors", "probes", _POSITION)
            }
            stamps[split] = {"train_digest": digests[split], "fitted": fitted}
            for factor, probe in one.probes.items():
                arrays |= probe.to_arrays(f"{split}/{factor}")
            if one.position is not None:
                arrays[f"{split}/{_POSITION}"] = one.position
        return cls(options, stamps, arrays)

    def probe_set(self, split: str, factors: Factors) -> ProbeSet:
        probes = {factor: Probe.from_arrays(f"{split}/{factor}", self.arrays) for factor in factors}
        position = self.arrays.get(f"{split}/{_POSITION}")
        return ProbeSet(factors, probes, position, **self.stamps[split]["fitted"])

    def write(self, path: StrPath) -> None:
        if Path(path).exists():
            with error_context(f"{path} exists, and is left alone"):
                self.read(path)
        stamp = {"format_version": FORMAT_VERSION, "options": self.options, "probes": self.stamps}
        with replacing(Path(path)) as draft:
            save_file(self.arrays, draft, {_KEY: json.dumps(stamp)})

    @classmethod
    def read(cls, path: StrPath) -> Self:
        try:
            with safetensors.safe_open(path, "numpy") as file:
                stamp = json.loads((file.metadata() or {}).get(_KEY, "{}"))
                arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        except (OSError, safetensors.SafetensorError) as error:
            raise InputError(f"{path} is not a saved scorer: {error}") from None
        require_format(stamp.get("format_version"), FORMAT_VERSION, str(path))
        if stamp["format_version"] == 1:
            arrays = {f"train/{name}": array for name, array in arrays.items()}
            return cls(stamp["options"], {"train": stamp}, arrays)
        return cls(stamp["options"], stamp["probes"], arrays)
