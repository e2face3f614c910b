"""The probes that one training split gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.truth import Labels
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.spec import EDITCLEVR, built_in
from editclevr_hf.tasks.objects.additive import fit_additive
from editclevr_hf.tasks.objects.classifiers import fit_clone
from editclevr_hf.tasks.objects.matching import Match
from editclevr_hf.tasks.objects.options import Options, ProbeKind
from editclevr_hf.tasks.objects.outcomes import DecodedFrame
from editclevr_hf.tasks.objects.pair_scores import unit_vectors
from editclevr_hf.tasks.objects.positions import fit_position_probe
from editclevr_hf.tasks.objects.probes import Probe, fit_probe
from editclevr_hf.tasks.pairs.selection import LabeledPair

Example = tuple[LabeledPair, Match]  # a pair, and the objects found in its before frame
LabeledVectors = tuple[NDArray[Any], Labels]  # objects' unit vectors, and their class ids


@dataclass
class ProbeSet:
    factors: Factors
    probes: dict[str, Probe | Any]  # by factor; a user's classifier stands as it is
    position: Floats | None
    width: int
    probe_c_used: float | None
    sizes: dict[str, int]  # the pairs that were given, by split
    probe_accuracy: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(
        cls, examples: Sequence[Example], options: Options, extra: LabeledVectors | None = None
    ) -> Self:
        """Fit on the objects found in the training pairs, and check on those of validation.

        The probes of the factors also learn from any `extra` objects.
        """
        train = [(pair, match) for pair, match in examples if pair.role == "train"]
        val = [(pair, match) for pair, match in examples if pair.role == "val"]
        vectors, labels = _usable(train)
        if not len(labels):
            raise InputError(
                f"the probes need objects from the train split, and the {len(train)} "
                "training pairs given have none that a mask covers well enough"
            )
        factors = train[0][0].vocabulary.factors
        c = options.probe_c
        if c == "auto":  # the penalty then weighs as much against the data as at full size
            c = built_in(EDITCLEVR).splits["train"].size / len(train)
        if extra is None:
            probes = _fit_probes(vectors, labels, factors, options.probe, c)
        else:
            all_vectors, all_labels = np.vstack([vectors, extra[0]]), np.vstack([labels, extra[1]])
            probes = _fit_probes(all_vectors, all_labels, factors, options.probe, c)
        places = [pair.layout.before[match.usable] for pair, match in train if pair.layout]
        position = None
        if len(places) == len(train):
            position = fit_position_probe(vectors, np.concatenate(places), c)
        fitted = cls(
            factors,
            probes,
            position,
            width=vectors.shape[1],
            probe_c_used=c if options.probe == "linear" else None,
            sizes=dict(Counter(pair.split for pair, _ in examples)),
        )
        vectors, labels = _usable(val)
        if len(labels):
            right = (fitted._decode(vectors) == labels).mean(axis=0).tolist()
            fitted.probe_accuracy = dict(zip(factors, right, strict=True))
        return fitted

    def suits(self, factors: Factors) -> bool:
        """Say whether the probes know these factors and values, in this order."""
        return list(self.factors.items()) == list(factors.items())

    def read(self, match: Match) -> DecodedFrame:
        """Read the labels of one frame's matched vectors."""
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


def _fit_probes(
    vectors: NDArray[Any], labels: Labels, factors: Factors, kind: ProbeKind, c: float
) -> dict[str, Any]:
    """Fit a probe of each factor."""
    if kind == "additive":
        value_counts = [len(values) for values in factors.values()]
        return dict(zip(factors, fit_additive(vectors, labels, value_counts), strict=True))
    probes = {}
    for factor, ids in zip(factors, labels.T, strict=True):
        if isinstance(kind, str):
            probes[factor] = fit_probe(vectors, ids, kind, c)
        elif len(np.unique(ids)) == 1:  # which most classifiers refuse
            probes[factor] = fit_probe(vectors, ids, "linear", c)
        else:
            probes[factor] = fit_clone(kind, vectors, ids)
    return probes


def _usable(examples: Sequence[Example]) -> LabeledVectors:
    """Return the unit vectors and the labels of the objects that were found well enough."""
    found = [(pair, match) for pair, match in examples if match.usable.any()]
    if not found:
        return np.empty(0), np.empty(0, np.int64)
    labels = np.concatenate([pair.truth.before[match.usable] for pair, match in found])
    # Filled row by row, since a list of them would double the largest array of a score.
    rows = (row for _, match in found for row in unit_vectors(match.vectors[match.usable]))
    width = found[0][1].vectors.shape[1]
    return np.fromiter(rows, np.dtype((np.float64, (width,))), len(labels)), labels
