"""The metrics of encoders, in the order in which reports list them."""

from editclevr_hf.stats.metric import Metric, ResultRows
from editclevr_hf.tasks.pairs.summary import mostly_edits_every_object


def _has_edits_without_a_new_value(rows: ResultRows) -> bool:
    """Find moves, removals and new viewpoints, which a reading that never changes gets right.

    They are the edits without a TFA, since they leave no new attribute to read.
    """
    return any(row.get("delta_sgia") is not None and row.get("tfa") is None for row in rows)


def _mostly_has_one_object(rows: ResultRows) -> bool:
    """Say whether a mask that fills the frame groups most scenes' object pixels rightly."""
    return 2 * sum(row["num_objects"] == "1" for row in rows) > len(rows)


METRICS = (
    Metric(
        "sgia",
        "SGIA",
        "Scene-graph intervention accuracy: the after scene is read exactly, and the reading "
        "changes exactly where the scene does. It counts only the pairs that have coverage.",
        group="SGIA",
        counted=True,
    ),
    Metric(
        "delta_sgia",
        "ΔSGIA",
        "As SGIA, but only the edit must be read right. Other attributes may be wrong, as long as "
        "they stay the same.",
        trivial_on=_has_edits_without_a_new_value,
        group="SGIA",
    ),
    Metric(
        "sgia_all",
        "SGIA (all)",
        "The share of pairs in which every object is found, the after scene is read exactly, and "
        "the reading changes exactly where the scene does. Rank by this.",
        group="SGIA",
    ),
    Metric(
        "delta_sgia_all",
        "ΔSGIA (all)",
        "ΔSGIA over all pairs.",
        trivial_on=_has_edits_without_a_new_value,
        group=None,
    ),
    Metric(
        "coverage",
        "coverage",
        "The share of pairs in which each edited object has a mask. With strict or soft matching, "
        "that mask must cover at least half of it. Masks that fill the frame score 1.",
        better=None,
        group="SGIA",
    ),
    Metric(
        "tfa",
        "TFA",
        "The edited attribute is read right afterwards.",
        group="edit",
    ),
    Metric(
        "nfp",
        "NFP",
        "The reading of the edited object's other attributes stays the same. Constant vectors "
        "score 1.",
        better=None,
        headline=False,
        group=None,
    ),
    Metric(
        "uop",
        "UOP",
        "The reading of the other objects stays the same. Constant vectors score 1.",
        better=None,
        headline=False,
        group=None,
    ),
    Metric(
        "scene_graph_exact",
        "exact",
        "Every attribute of every object is read right afterwards.",
        headline=False,
        group=None,
    ),
    Metric(
        "invariance",
        "invariance",
        "No attribute is read as changed, where none did. Constant vectors score 1.",
        better=None,
        group="space",
    ),
    Metric(
        "eoa",
        "EOA",
        "The edited objects are those whose vectors change most.",
        trivial_on=mostly_edits_every_object,
        group="edit",
        counted=True,
    ),
    Metric(
        "cls",
        "CLS",
        "The edited objects' share of the change in all the vectors.",
        proportion=False,
        trivial_on=mostly_edits_every_object,
        group="edit",
    ),
    Metric(
        "ned",
        "NED",
        "How far unit vectors drift when no attribute changes. Constant vectors score 0.",
        better=None,
        proportion=False,
        bounds=(0.0, 2.0),
        group="edit",
        counted=True,
    ),
    Metric(
        "position_error",
        "position error",
        "The distance between the moved object's read and true places, on a floor that is 6 wide. "
        "Lower is better.",
        better="lower",
        proportion=False,
        bounds=(0.0, 10.0),
        group="space",
    ),
    Metric(
        "relation_accuracy",
        "flipped relations",
        "Of the left, right, front and behind relations that flip, the share that is read right "
        "in both frames.",
        group="space",
    ),
    Metric(
        "which_object",
        "which object",
        "Of graded pairs, faint and obvious alike, the share in which the changed object's vector "
        "moves most. A tie earns the chance of a guess.",
        trivial_on=mostly_edits_every_object,
        group="graded",
    ),
    Metric(
        "changed_found",
        "changed object found",
        "The share of graded pairs in which the changed object has a mask in both frames. Masks "
        "that fill the frame score 1.",
        better=None,
        headline=False,
        group="graded",
    ),
    Metric(
        "fg_ari",
        "FG-ARI",
        "How well the masks group the objects' pixels: the adjusted Rand index.",
        proportion=False,
        bounds=(-0.5, 1.0),
        trivial_on=_mostly_has_one_object,
        headline=False,
        group="discovery",
    ),
    Metric(
        "ari",
        "ARI",
        "The adjusted Rand index over all pixels, with the background as one more object. Masks "
        "that split the background score low.",
        proportion=False,
        bounds=(-0.5, 1.0),
        headline=False,
        group="discovery",
    ),
    Metric(
        "mbo",
        "mBO",
        "Each true object's best intersection over union (IoU) with any mask, averaged.",
        proportion=False,
        headline=False,
        group="discovery",
    ),
    Metric(
        "miou",
        "mIoU",
        "The mean IoU, where each mask may serve one object only.",
        proportion=False,
        headline=False,
        group="discovery",
    ),
    Metric(
        "match_bo",
        "MatchBO",
        "The share of each true object that its matched mask covers. Masks that fill the frame "
        "score 1.",
        better=None,
        proportion=False,
        headline=False,
        group="matching",
    ),
    Metric(
        "match_iou",
        "MatchIoU",
        "The IoU of those matched masks.",
        proportion=False,
        headline=False,
        group="matching",
    ),
    Metric(
        "low_confidence",
        "LowConf",
        "The share of objects of which the mask covers under half. Masks that fill the frame "
        "score 0.",
        better=None,
        proportion=False,
        headline=False,
        group="matching",
    ),
)
