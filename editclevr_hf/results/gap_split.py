"""Split the gap between familiar and new combinations by which readout recovers it."""

from dataclasses import dataclass

from editclevr_hf.results.registry import task_of
from editclevr_hf.results.result import Result


@dataclass(frozen=True)
class GapSplit:
    """A model's scores on two suites, and three parts that add up to its `gap`.

    No part is negative. A readout that scores less than the linear probes recovers nothing, and one
    that passes their familiar score recovers the whole gap and no more.

    Attributes:
        familiar_suite: The suite that is drawn like the training split.
        shifted_suite: The suite that shows what the training split does not.
        familiar: The linear probes' score on the familiar suite.
        linear: Their score on the shifted suite.
        additive: The additive readout's score there, if it was measured.
        ceiling: The ceiling's score there, if it was measured.
        is_clear: Whether the gap's 95% interval excludes zero.
    """

    familiar_suite: str
    shifted_suite: str
    familiar: float
    linear: float
    additive: float | None
    ceiling: float | None
    is_clear: bool

    @property
    def gap(self) -> float:
        """What the linear probes lose on the shifted suite, or 0 if they lose nothing."""
        return max(self.familiar - self.linear, 0.0)

    @property
    def by_additive(self) -> float:
        """The part that the additive readout recovers."""
        return self._recovered(self.additive)

    @property
    def by_ceiling_only(self) -> float:
        """The part that the ceiling recovers and the additive readout does not."""
        return max(self._recovered(self.ceiling) - self.by_additive, 0.0)

    @property
    def by_neither(self) -> float:
        """The part that remains."""
        return self.gap - max(self._recovered(self.ceiling), self.by_additive)

    def _recovered(self, score: float | None) -> float:
        return 0.0 if score is None else min(max(score - self.linear, 0.0), self.gap)


def split_gaps(
    linear: Result, additive: Result | None = None, ceiling: Result | None = None
) -> list[GapSplit]:
    """Split a model's gap to each shifted suite, in the metric that its task is ranked by.

    The results must be of the same vectors and pairs, as those of `group_by_model` are.
    """
    metric = task_of(linear).ranked_by

    def score(result: Result | None, suite: str) -> float | None:
        estimate = result.estimate(suite, metric) if result else None
        return estimate["mean"] if estimate else None

    splits = {}
    for name, gap in linear["gaps"].items():
        if metric not in gap:
            continue
        familiar, shifted = name.split(" to ")
        # A spec lists a like-for-like gap, between two cores, after the one that it replaces here.
        splits[shifted] = GapSplit(
            familiar_suite=familiar,
            shifted_suite=shifted,
            familiar=linear.suites[familiar][metric]["mean"],
            linear=linear.suites[shifted][metric]["mean"],
            additive=score(additive, shifted),
            ceiling=score(ceiling, shifted),
            is_clear=gap[metric]["ci_high"] < 0,
        )
    return list(splits.values())
