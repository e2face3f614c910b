"""Score a pair whose objects had to be found first: the trusted set, the gates, and the cause."""

from dataclasses import dataclass

import numpy as np

from editclevr_hf.data.truth import Labels, Truth
from editclevr_hf.stats.metric_names import OF_ANY_PAIR
from editclevr_hf.tasks.objects.matching import Match
from editclevr_hf.tasks.objects.pair_scores import distances, localization_scores, semantic_scores

DISCOVERY = ("fg_ari", "match_bo", "match_iou", "low_confidence", "mbo", "miou")
# A failure has the first of these that applies.
CAUSES = ("not found", "target wrong", "another factor moved", "a bystander moved", "scene misread")


@dataclass(frozen=True)
class DecodedFrame:
    """One frame as a model saw it: the matched objects, and the labels decoded from them."""

    match: Match
    labels: Labels | None  # None without probes


def judge(
    truth: Truth, before: DecodedFrame, after: DecodedFrame, *, authors: bool = False
) -> tuple[dict[str, float], str | None]:
    """A pair's scores and, if it is an edit with `sgia_all` 0, the cause."""
    frames = before.match, after.match
    trusted = truth.in_both(before.match.assigned, after.match.assigned)
    usable = truth.in_both(before.match.usable, after.match.usable)
    vectors = [frame.vectors for frame in frames]
    change = np.zeros(len(trusted))
    if all(v.size for v in vectors):
        change = distances(*truth.align(*vectors))
    scores = _discovery(frames)
    if not authors:
        scores |= localization_scores(truth, change, trusted)
    elif truth.changes_attributes or usable.all():
        scores |= localization_scores(truth, change, np.ones_like(trusted), first_wins_ties=True)
    if before.labels is None or after.labels is None:
        return scores, None

    covered = bool(usable[truth.edited].all() and (trusted & truth.kept).any())
    complete = bool(trusted.all())
    read = {"coverage": float(covered), "sgia_all": 0.0, "delta_sgia_all": 0.0}
    if covered:
        read |= semantic_scores(truth, before.labels, after.labels, trusted)
        if complete:
            read |= {"sgia_all": read["sgia"], "delta_sgia_all": read["delta_sgia"]}
        elif authors:
            read |= dict.fromkeys(("uop", "scene_graph_exact", "sgia", "delta_sgia"), 0.0)
    if not truth.is_edit:
        return scores | {metric: read[metric] for metric in OF_ANY_PAIR if metric in read}, None
    if not (covered and complete):
        return scores | read, CAUSES[0]
    seen = np.not_equal(*truth.align(before.labels, after.labels))[truth.changed].all()
    passed = (seen and read.get("tfa", 1), read.get("nfp", 1), read["uop"], read["sgia"])
    return scores | read, next(
        (cause for cause, ok in zip(CAUSES[1:], passed, strict=True) if not ok), None
    )


def _discovery(frames: tuple[Match, Match]) -> dict[str, float]:
    per_frame = [
        (m.fg_ari, m.overlap.mean(), m.iou.mean(), 1 - m.confident.mean(), m.mbo, m.miou)
        for m in frames
        if m.fg_ari is not None
    ]
    return (
        dict(zip(DISCOVERY, np.mean(per_frame, axis=0).tolist(), strict=True)) if per_frame else {}
    )
