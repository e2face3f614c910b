"""Winoground's three scores, from a model's score for each frame with each caption."""

from collections.abc import Sequence

from editclevr_hf.stats.metric import Metric

# A row for each frame and a column for each caption, both in the order before, after.
ScoreMatrix = Sequence[Sequence[float]]

# Of the 24 orders of four random scores, 6 pass the text score, 6 the image score, and 4 both.
CHANCE_LEVELS = {"text_score": 1 / 4, "image_score": 1 / 4, "group_score": 1 / 6}

METRICS = (
    Metric(
        "group_score",
        "group score",
        "Both the text score and the image score are right. Chance is 0.167. Rank by this.",
    ),
    Metric(
        "text_score",
        "text score",
        "Each frame scores its own caption above the other caption. Chance is 0.25.",
    ),
    Metric(
        "image_score",
        "image score",
        "Each caption scores its own frame above the other frame. Chance is 0.25.",
    ),
    Metric(
        "tied",
        "tied",
        "A right match and a wrong one got the very same score, which counts as a miss.",
        better=None,
        headline=False,
    ),
)


def winoground_scores(matrix: ScoreMatrix) -> dict[str, float]:
    """Score one pair. The right matches are on the diagonal."""
    (right_before, wrong_before), (wrong_after, right_after) = matrix
    picks_captions = right_before > wrong_before and right_after > wrong_after
    picks_frames = right_before > wrong_after and right_after > wrong_before
    is_tied = not {right_before, right_after}.isdisjoint({wrong_before, wrong_after})
    return {
        "group_score": float(picks_captions and picks_frames),
        "text_score": float(picks_captions),
        "image_score": float(picks_frames),
        "tied": float(is_tied),
    }
