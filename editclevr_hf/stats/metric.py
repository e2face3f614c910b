"""The type that declares a metric."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

# A suite's rows in a result: each pair's tags and scores.
ScoredRows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Metric:
    """What tables, intervals and reports need to know about one figure.

    Attributes:
        name: Its key in a result.
        title: Its heading in a table.
        definition: What it measures, in a sentence or two.
        better: Which way is better. None if a trivial model gets the best value on any suite.
        proportion: Whether it is a share of successes, to which Wilson's interval applies.
        bounds: Its least and greatest possible values.
        trivial_on: Tells from a suite's rows whether a trivial model wins on that suite.
    """

    name: str
    title: str
    definition: str
    better: Literal["higher", "lower"] | None = "higher"
    proportion: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    trivial_on: Callable[[ScoredRows], bool] | None = None

    def ranks_on(self, rows: ScoredRows) -> bool:
        """Say whether a better figure on these rows shows a better model."""
        if self.better is None:
            return False
        return self.trivial_on is None or not self.trivial_on(rows)


def mostly_edits_every_object(rows: ScoredRows) -> bool:
    """Say whether most pairs have no bystander, so that any guess finds the edited objects."""
    without_bystander = [
        row for row in rows if row["num_objects"] == (row.get("num_edited_objects") or "1")
    ]
    return 2 * len(without_bystander) > len(rows)
