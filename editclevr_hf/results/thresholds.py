"""A suite's threshold, as a result stores it and in words."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, NotRequired, TypedDict

import numpy as np

from editclevr_hf.stats.intervals import Estimate
from editclevr_hf.stats.psychometric import Curve, Threshold

NO_THRESHOLD = "none"


class StoredThreshold(TypedDict):
    mean: float | None  # None without a threshold; the faintest amount if it is below the range
    ci_low: float
    ci_high: float | None
    n: int
    note: NotRequired[str]  # says which of those two it is


@dataclass(frozen=True)
class SuiteThreshold:
    """The fit of one graded suite, with the kind of its edits and the unit of their amounts."""

    edit: str
    unit: str
    fit: Threshold

    def estimate(self) -> Estimate:
        """Return the threshold with its interval. One that is not reached is infinite."""
        fit = self.fit
        return Estimate(mean=fit.amount, ci_low=fit.low, ci_high=fit.high, n=fit.pairs)

    def stored(self) -> StoredThreshold:
        """Return the suite's entry in a result's `thresholds`. JSON has no infinity."""
        fit = self.fit
        entry = StoredThreshold(mean=fit.amount, ci_low=fit.low, ci_high=fit.high, n=fit.pairs)
        if not fit.is_reached:
            entry["mean"] = entry["ci_high"] = None
        if not fit.is_measured:
            entry["note"] = self.in_words()
        return entry

    def stored_curve(self) -> dict[str, Any]:
        """Return the suite's entry in a result's `curves`."""
        tested = {"faintest": self.fit.faintest, "strongest": self.fit.strongest}
        return {"edit": self.edit, "unit": self.unit, **tested, **asdict(self.fit.curve)}

    def in_words(self) -> str:
        """Say what the model sees, as in "sees a change of hue from 6 degrees [5, 7.2]"."""
        fit = self.fit
        # A unit may name what it measures, as "degrees of hue" does.
        unit, _, quantity = self.unit.partition(" of ")
        change = f"a change of {quantity}" if quantity else f"a {self.edit}"
        if fit.is_measured:
            return f"sees {change} from {amount_text(fit.amount)} {unit} {self._interval()}"
        if fit.is_below_range:
            return (
                f"sees {change} from {amount_text(fit.faintest)} {unit}, the faintest tested, so "
                f"its threshold is below the range {self._interval()}"
            )
        strongest = f"{amount_text(fit.strongest)} {unit}, the strongest tested"
        if fit.low == fit.strongest:
            return f"no threshold: it stays below halfway on {change} up to {strongest}"
        return (
            f"no threshold: {fit.pairs:,} pairs do not show that it gets halfway on {change} "
            f"up to {strongest}"
        )

    def in_brief(self) -> str:
        """Write the threshold and its interval for a table's cell."""
        if not self.fit.is_reached:
            return NO_THRESHOLD
        bound = "≤ " if self.fit.is_below_range else ""
        return f"{bound}{amount_text(self.fit.amount)} {self._interval()}"

    def _interval(self) -> str:
        return f"[{amount_text(self.fit.low)}, {amount_text(self.fit.high)}]"


def thresholds_of(result: Mapping[str, Any]) -> dict[str, SuiteThreshold]:
    """Read the threshold of each graded suite of a result."""
    found = {}
    for suite, stored in result.get("thresholds", {}).items():
        curve = result["curves"][suite]
        fit = Threshold(
            amount=math.inf if stored["mean"] is None else stored["mean"],
            low=stored["ci_low"],
            high=math.inf if stored["ci_high"] is None else stored["ci_high"],
            pairs=stored["n"],
            faintest=curve["faintest"],
            strongest=curve["strongest"],
            curve=Curve(**{field.name: curve[field.name] for field in fields(Curve)}),
        )
        found[suite] = SuiteThreshold(curve["edit"], curve["unit"], fit)
    return found


def amount_text(amount: float, *, signed: bool = False) -> str:
    """Write an amount to three digits, since one unit's amounts are a thousandth of another's."""
    return np.format_float_positional(float(f"{amount:.3g}"), trim="-", sign=signed)
