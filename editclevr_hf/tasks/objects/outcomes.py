"""Score a pair whose objects had to be found first, and name the cause of a failure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.truth import Flags, Labels, Truth
from editclevr_hf.tasks.objects.matching import Match
from editclevr_hf.tasks.objects.pair_scores import distances, localization_scores, semantic_scores
from editclevr_hf.tasks.objects.which_object import which_object_scores
from editclevr_hf.tasks.pairs.graded import GradedEdit

# A failure has the first of these that applies. The keys are stored in results. In them, "moved"
# means that the probes read a change, and not that an object went elsewhere.
CAUSES = {
    "not found": "an object was not found",
    "target wrong": "the edit was misread",
    "another factor moved": "another attribute was read as changed",
    "a bystander moved": "another object was read as changed",
    "scene misread": "the rest of the scene was misread",
}


@dataclass(frozen=True)
class DecodedFrame:
    """One frame as a model saw it: the matched objects, and the labels decoded from them."""

    match: Match
    labels: Labels | None  # None without probes


def judge(
    truth: Truth, before: DecodedFrame, after: DecodedFrame, *, authors: bool = False
) -> tuple[dict[str, float], str | None]:
    """Return a pair's scores and, if it is an edit with `sgia_all` 0, the cause.

    An object is trusted if the model's objects were matched to it in both frames. Labels are judged
    only if the pair is covered: its edited objects are usable, and some kept object is trusted.
    """
    trusted = truth.in_both(before.match.assigned, after.match.assigned)
    usable = truth.in_both(before.match.usable, after.match.usable)
    scores = _discovery_scores(before.match, after.match)
    change = _change_of_vectors(truth, before.match, after.match)
    if not authors:
        scores |= localization_scores(truth, change, trusted)
    elif truth.changes_attributes or usable.all():
        everyone = np.ones_like(trusted)
        scores |= localization_scores(truth, change, everyone, first_wins_ties=True)
    if before.labels is None or after.labels is None:
        return scores, None

    covered = bool(usable[truth.edited].all() and (trusted & truth.kept).any())
    if covered:
        semantic = _covered_scores(truth, before.labels, after.labels, trusted, authors)
    else:
        semantic = {"coverage": 0.0, "sgia_all": 0.0, "delta_sgia_all": 0.0}
    if not truth.is_edit:
        scores |= without_edit_metrics(semantic)
        return scores, None
    scores |= semantic
    if not covered or not trusted.all():
        return scores, "not found"
    return scores, _cause_of_misreading(truth, before.labels, after.labels, semantic)


def judge_graded(truth: Truth, edit: GradedEdit, before: Match, after: Match) -> dict[str, float]:
    """Return a graded pair's scores. No label changes, so there is nothing for probes to read."""
    found = before.assigned & after.assigned
    scores = which_object_scores(edit, _change_of_vectors(truth, before, after), found)
    if before.fg_ari is not None:  # the model made its own masks
        scores["changed_found"] = float(found[edit.object])
    return scores


def without_edit_metrics(semantic: dict[str, float]) -> dict[str, float]:
    """Keep the scores that a pair without an edit adds to, so that it never thins the others."""
    return {name: semantic[name] for name in ("sgia_all", "invariance") if name in semantic}


def _change_of_vectors(truth: Truth, before: Match, after: Match) -> NDArray[np.float64]:
    """Return how far each object's vector moved: 0 if the model found nothing in a frame."""
    if before.vectors.size == 0 or after.vectors.size == 0:
        return np.zeros(len(truth.kept))
    return distances(*truth.align(before.vectors, after.vectors))


def _covered_scores(
    truth: Truth, before: Labels, after: Labels, trusted: Flags, authors: bool
) -> dict[str, float]:
    """Judge the labels of a covered pair. The `_all` metrics also need every object trusted."""
    scores = {"coverage": 1.0, "sgia_all": 0.0, "delta_sgia_all": 0.0}
    scores |= semantic_scores(truth, before, after, trusted)
    if trusted.all():
        scores["sgia_all"] = scores["sgia"]
        scores["delta_sgia_all"] = scores["delta_sgia"]
    elif authors:
        scores |= dict.fromkeys(("uop", "scene_graph_exact", "sgia", "delta_sgia"), 0.0)
    return scores


def _cause_of_misreading(
    truth: Truth, before: Labels, after: Labels, scores: dict[str, float]
) -> str | None:
    """Return why a pair whose objects were all found fails, or None if it does not."""
    before, after = truth.align(before, after)
    edit_was_seen = (before != after)[truth.changed].all()
    if not edit_was_seen or scores.get("tfa") == 0:
        return "target wrong"
    if scores.get("nfp") == 0:
        return "another factor moved"
    if scores["uop"] == 0:
        return "a bystander moved"
    if scores["sgia"] == 0:
        return "scene misread"
    return None


def _discovery_scores(before: Match, after: Match) -> dict[str, float]:
    """Average how well the masks found the objects, over the frames that have masks."""
    per_frame = [
        {
            "fg_ari": match.fg_ari,
            "ari": match.ari,
            "match_bo": match.overlap.mean(),
            "match_iou": match.iou.mean(),
            "low_confidence": 1 - match.confident.mean(),
            "mbo": match.mbo,
            "miou": match.miou,
        }
        for match in (before, after)
        if match.fg_ari is not None
    ]
    if not per_frame:
        return {}
    means = np.mean([list(scores.values()) for scores in per_frame], axis=0).tolist()
    return dict(zip(per_frame[0], means, strict=True))
