"""Score a pair whose objects had to be found first: the trusted set, the gates, and the cause."""

from dataclasses import dataclass

import numpy as np

from editclevr_hf.metrics.matching import Match
from editclevr_hf.metrics.rows import (
    Labels,
    Truth,
    distances,
    localization_scores,
    semantic_scores,
)

DISCOVERY = ("fg_ari", "match_bo", "match_iou", "low_confidence")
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
    trusted = before.match.assigned & after.match.assigned
    confident = before.match.confident & after.match.confident
    vectors = [frame.vectors for frame in frames]
    change = distances(*vectors) if all(v.size for v in vectors) else np.zeros(len(trusted))
    scores = _discovery(frames)
    if authors:
        if truth.is_edit or confident.all():
            scores |= localization_scores(
                truth, change, np.ones_like(trusted), first_wins_ties=True
            )
    else:
        scores |= localization_scores(truth, change, trusted)
    if not truth.is_edit or before.labels is None or after.labels is None:
        return scores, None

    covered, complete = bool(confident[truth.edited].all()), bool(trusted.all())
    scores |= {"coverage": float(covered), "sgia_all": 0.0, "delta_sgia_all": 0.0}
    if covered:
        scores |= semantic_scores(truth, before.labels, after.labels, trusted)
        if complete:
            scores |= {"sgia_all": scores["sgia"], "delta_sgia_all": scores["delta_sgia"]}
        elif authors:
            scores |= dict.fromkeys(("uop", "scene_graph_exact", "sgia", "delta_sgia"), 0.0)
    if not (covered and complete):
        return scores, CAUSES[0]
    target_right = scores["tfa"] and (before.labels != after.labels)[truth.changed].all()
    passed = (target_right, scores["nfp"], scores["uop"], scores["scene_graph_exact"])
    return scores, next(
        (cause for cause, ok in zip(CAUSES[1:], passed, strict=True) if not ok), None
    )


def _discovery(frames: tuple[Match, Match]) -> dict[str, float]:
    per_frame = [
        (frame.fg_ari, frame.overlap.mean(), frame.iou.mean(), 1 - frame.confident.mean())
        for frame in frames
        if frame.fg_ari is not None
    ]
    return (
        dict(zip(DISCOVERY, np.mean(per_frame, axis=0).tolist(), strict=True)) if per_frame else {}
    )
