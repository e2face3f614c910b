"""A metric of a user's own, for the task `objects`."""

from editclevr_hf.stats.metric import Metric


def share_read_rightly(encoded):
    if encoded.after.labels is None:  # there are no probes
        return None
    is_right = (encoded.after.labels == encoded.pair.truth.after).all(axis=1)
    return (is_right & encoded.after.match.usable).mean()


METRIC = Metric(
    "objects_read",
    "objects read",
    "The share of the after frame's objects that are found, with every attribute read rightly.",
    proportion=False,
    score=share_read_rightly,
)
