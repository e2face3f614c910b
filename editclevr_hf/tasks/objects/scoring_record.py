"""What a result of an encoder records about its probes and failures."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from editclevr_hf.results.result import TrainingSplit
from editclevr_hf.tasks.objects.outcomes import CAUSES
from editclevr_hf.tasks.objects.probe_sets import ProbeSet
from editclevr_hf.tasks.pairs.selection import LabeledPair, Selection
from editclevr_hf.tasks.pairs.summary import ScoredPair


def probe_facts(used: Mapping[str, ProbeSet]) -> dict[str, Any]:
    """Describe the probes of each training split. The first's stand at the top of the result."""
    by_split = {
        split: {"probe_c_used": probes.probe_c_used, "probe_accuracy": probes.probe_accuracy}
        for split, probes in used.items()
    }
    if not by_split:
        return {"probe_c_used": None, "probe_accuracy": {}}
    first: dict[str, Any] = by_split.pop(next(iter(by_split)))
    return first | {"further_probes": by_split} if by_split else first


def training_splits(
    used: Mapping[str, ProbeSet], training: Selection, tested: Sequence[LabeledPair]
) -> dict[str, TrainingSplit]:
    """Describe the splits that the probes were fitted on, which may be of another dataset."""
    tested_ids = {(pair.pair_id, pair.truth.before.tobytes()) for pair in tested}
    # A copy of a test pair may have been given another id.
    tested_frames = {(pair.mask_files["before"], pair.truth.before.tobytes()) for pair in tested}
    also_tested: Counter[str] = Counter()
    for pair in training.chosen.values():
        labels = pair.truth.before.tobytes()
        same_id = (pair.pair_id, labels) in tested_ids
        if same_id or (pair.mask_files["before"], labels) in tested_frames:
            also_tested[pair.split] += 1
    return {
        split: TrainingSplit(
            digest=training.source.manifest.splits[split].digest,
            pairs=probes.sizes[split],
            also_tested=also_tested[split],
        )
        for split, probes in used.items()
    }


def failures_by_suite(
    scored: Sequence[ScoredPair], suites: Iterable[str]
) -> dict[str, dict[str, int]]:
    """Count the failures of each cause, on the suites with edits that the probes read."""
    found = {}
    for suite in suites:
        rows = [row for row in scored if suite in row.pair.suites]
        if any("coverage" in row.scores for row in rows):
            counts = Counter(row.cause for row in rows)
            found[suite] = {cause: counts[cause] for cause in CAUSES}
    return found
