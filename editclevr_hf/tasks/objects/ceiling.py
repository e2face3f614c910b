"""The ceiling: probes that also see the combinations that training holds out.

They learn those from the test pairs themselves. So the test scenes are dealt into folds, and each
pair is read by probes that were fitted without its fold.
"""

from collections.abc import Sequence

import numpy as np
import xxhash

from editclevr_hf.tasks.objects.joining import MatchedPair
from editclevr_hf.tasks.objects.options import Options
from editclevr_hf.tasks.objects.pair_scores import unit_vectors
from editclevr_hf.tasks.objects.probe_sets import Example, LabeledVectors, ProbeSet
from editclevr_hf.tasks.pairs.selection import LabeledPair

FOLDS = 5
# Held-out pairs are repeated until they weigh as much as the training pairs, up to this limit.
_MOST_REPEATS = 10


class Ceiling:
    """The probes of each fold, for the test pairs of one training split."""

    def __init__(
        self, examples: Sequence[Example], tested: Sequence[MatchedPair], options: Options
    ) -> None:
        train = [pair for pair, _ in examples if pair.role == "train"]
        seen = {tuple(labels) for pair in train for labels in pair.truth.before.tolist()}
        held_out = [found for found in tested if not _types_in(found.pair) <= seen]
        held_out.sort(key=lambda found: found.pair.pair_id)  # so that their order changes nothing
        self.held_out_pairs = len(held_out)
        folds = [fold_of(found.pair) for found in held_out]
        self._probes = []
        for fold in range(FOLDS):
            others = [found for found, own in zip(held_out, folds, strict=True) if own != fold]
            extra = _weighted_objects(others, len(train))
            self._probes.append(ProbeSet.fit(examples, options, extra))

    def probes_for(self, pair: LabeledPair) -> ProbeSet:
        """Return probes that never saw this pair's scene."""
        return self._probes[fold_of(pair)]

    @property
    def probe_accuracy(self) -> dict[str, float]:
        """Each factor's accuracy on the validation split, as the mean over the folds."""
        return {
            factor: float(np.mean([probes.probe_accuracy[factor] for probes in self._probes]))
            for factor in self._probes[0].probe_accuracy
        }


def fold_of(pair: LabeledPair) -> int:
    """Choose a fold by the before frame's mask, so that pairs of one scene fall together."""
    return xxhash.xxh3_64_intdigest(pair.label_map("before").tobytes()) % FOLDS


def _types_in(pair: LabeledPair) -> set[tuple[int, ...]]:
    return {tuple(labels) for labels in (*pair.truth.before.tolist(), *pair.truth.after.tolist())}


def _weighted_objects(pairs: Sequence[MatchedPair], training_pairs: int) -> LabeledVectors | None:
    """Gather the objects found in the before frames, and the edited ones of the after frames."""
    vectors, labels = [], []
    for found in pairs:
        truth, (before, after) = found.pair.truth, found.matches
        is_edited = truth.edited[truth.numbers_after]
        for match, ids, wanted in (
            (before, truth.before, before.usable),
            (after, truth.after, after.usable & is_edited),
        ):
            if wanted.any():
                vectors.append(unit_vectors(match.vectors[wanted]))
                labels.append(ids[wanted])
    if not vectors:
        return None
    repeats = int(np.clip(round(training_pairs / len(pairs)), 1, _MOST_REPEATS))
    return np.vstack(vectors * repeats), np.vstack(labels * repeats)
