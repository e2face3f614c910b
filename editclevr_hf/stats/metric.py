"""The type that declares a metric."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from editclevr_hf.errors import InputError

# A suite's rows in a result: each pair's tags and scores.
ResultRows = Sequence[Mapping[str, Any]]

_ROUNDING = 1e-9
_STORED_FIELDS = ("name", "title", "definition", "better", "proportion", "headline", "group")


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
        headline: Whether it also gets gaps and breakdowns, and a line in a comparison.
        group: Metrics of one group are printed in one table. None is not printed.
        counted: Whether an evaluate module also gives its number of rows, as `n_NAME`.
        score: For a metric that is added to a task: a function of what the task's judge sees of
            one row. It returns the row's score, or None where the metric does not apply.
    """

    name: str
    title: str
    definition: str
    better: Literal["higher", "lower"] | None = "higher"
    proportion: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    trivial_on: Callable[[ResultRows], bool] | None = None
    headline: bool = True
    group: str | None = ""
    counted: bool = False
    score: Callable[[Any], float | None] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "bounds", tuple(self.bounds))  # a list could not be hashed
        if self.better not in ("higher", "lower", None):
            raise InputError(f'{self.name}: better is "higher", "lower" or None')
        if self.proportion and self.bounds != (0, 1):
            raise InputError(f"{self.name}: a proportion is from 0 to 1; set proportion=False")

    @property
    def sign(self) -> int:
        """The factor that makes a better figure the greater one."""
        return -1 if self.better == "lower" else 1

    def ranks_on(self, rows: ResultRows) -> bool:
        """Say whether a better figure on these rows shows a better model."""
        if self.better is None:
            return False
        return self.trivial_on is None or not self.trivial_on(rows)

    def checked(self, score: float) -> float:
        """Return a row's score as a float, and refuse one that is out of bounds or NaN."""
        least, greatest = self.bounds
        if not least - _ROUNDING <= score <= greatest + _ROUNDING:
            raise InputError(f"{self.name} must be from {least:g} to {greatest:g}, not {score}")
        return float(score)

    def to_dict(self) -> dict[str, Any]:
        """Describe the metric as JSON data, for a reader who lacks the code that declares it."""
        stored = {name: getattr(self, name) for name in _STORED_FIELDS}
        if self.trivial_on:  # that reader could not tell on which suites it ranks
            stored["better"] = None
        return stored | {"bounds": list(self.bounds)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Read what `to_dict` wrote."""
        least, greatest = stored["bounds"]
        return cls(bounds=(least, greatest), **{name: stored[name] for name in _STORED_FIELDS})
