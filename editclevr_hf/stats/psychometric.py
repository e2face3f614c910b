"""Fit a psychometric curve to a model's answers, and find the amount that it sees half the time.

A model's *skill* is how far it is from chance (0) to perfect (1). It is taken to rise with the log
of the amount along an S-shaped curve, up to a plateau. The threshold is where the skill is 0.5.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize
from scipy.special import log_expit

from editclevr_hf.stats.intervals import Z_95, Table

HALFWAY = 0.5

# A curve is fitted as its log midpoint, log width, log shape and plateau.
Parameters = Sequence[float]
# A weak normal prior on the middle two keeps a few pairs from being fitted by a step, whose
# interval would be too narrow. The midpoint and the plateau have none.
_PRIOR_MEANS = np.array([0, math.log(0.35), 0, 0])
_PRIOR_PRECISIONS = np.array([0, 1 / 1.25**2, 1, 0])
_WIDTH_AND_SHAPE_BOUNDS = ((math.log(0.01), math.log(10)), (math.log(0.1), math.log(10)))
_MIDPOINT_MARGIN = 12  # how far outside the tested log amounts the midpoint may lie
_LEAST_MISS_RATE = 1e-3  # so that one miss on a perfect plateau has a finite cost
# The likelihood may have several peaks, so each search starts from the best curve of a grid.
_START_LOG_WIDTHS = np.log([0.1, 0.35, 1.2]).tolist()
_START_PLATEAUS = (0.25, 0.55, 0.8, 0.98)
_START_MIDPOINTS = 12
_START_LEADS = (0.02, 0.2, 0.6, 1.5, 3.0, 8.0)  # from the midpoint to the threshold
_TOLERANCE = 2e-3  # of the interval's ends, in log amount
_DECIMALS = 6  # as a result stores scores, so that a fit of stored scores is the same fit


@dataclass(frozen=True)
class Trials:
    """Each pair's amount, its chance of a lucky guess, and the model's score from 0 to 1."""

    amounts: Table
    chances: Table
    scores: Table

    @classmethod
    def of(cls, amounts: ArrayLike, chances: ArrayLike, scores: ArrayLike) -> Self:
        """Take lists. Amounts must be above 0, and chances between 0 and 1."""
        rounded = np.asarray(scores, np.float64).round(_DECIMALS)
        return cls(np.asarray(amounts, np.float64), np.asarray(chances, np.float64), rounded)

    def __len__(self) -> int:
        return len(self.amounts)

    @property
    def skills(self) -> Table:
        """Each score, rescaled so that a guess earns 0 on average and a right answer 1."""
        return (self.scores - self.chances) / (1 - self.chances)


@dataclass(frozen=True)
class Curve:
    """Skill as a function of the log amount: a generalised logistic, or Richards curve.

    Attributes:
        midpoint: The amount at which the skill is half of the plateau.
        width: The logistic's scale, in natural logs of the amount. A steep curve has a small one.
        shape: 1 gives the logistic. A smaller one starts slowly and ends sharply, like a Weibull.
        plateau: The skill at which it levels off.
    """

    midpoint: float
    width: float
    shape: float
    plateau: float

    @property
    def parameters(self) -> Parameters:
        return math.log(self.midpoint), math.log(self.width), math.log(self.shape), self.plateau

    def skill(self, amounts: Table) -> Table:
        """Return the skill at each amount."""
        rise, _ = _rise(np.log(amounts), *self.parameters[:3])
        return np.asarray(self.plateau * rise)

    @property
    def halfway_amount(self) -> float:
        """The amount at which the skill is halfway. It is infinite under a lower plateau."""
        if self.plateau <= HALFWAY:
            return math.inf
        odds_at_midpoint = math.expm1(math.log(2) / self.shape)
        odds_at_halfway = math.expm1(math.log(self.plateau / HALFWAY) / self.shape)
        return float(self.midpoint * (odds_at_midpoint / odds_at_halfway) ** self.width)


@dataclass(frozen=True)
class Threshold:
    """The amount from which a model sees a change, with its 95% interval.

    Nothing is extrapolated beyond the amounts that were tested, from `faintest` to `strongest`.

    Attributes:
        amount: Infinite if the pairs do not show that the model gets halfway. It is `faintest` if
            the model is past halfway there already.
        low: 0 if the interval reaches below `faintest`.
        high: Infinite just when `amount` is.
    """

    amount: float
    low: float
    high: float
    pairs: int
    faintest: float
    strongest: float
    curve: Curve

    @property
    def is_reached(self) -> bool:
        return math.isfinite(self.amount)

    @property
    def is_below_range(self) -> bool:
        return self.amount <= self.faintest

    @property
    def is_measured(self) -> bool:
        """Whether `amount` is an estimate, and not only a bound."""
        return self.is_reached and not self.is_below_range


def fit_threshold(trials: Trials) -> Threshold:
    """Fit a curve by maximum likelihood, and give its threshold a profile likelihood interval.

    There is a threshold only if the interval ends within the tested amounts. A model that guesses,
    or levels off below halfway, would otherwise get one whenever it was lucky on the last pairs.
    """
    likelihood = _Likelihood(trials)
    faintest, strongest = float(trials.amounts.min()), float(trials.amounts.max())
    curve, least_loss = likelihood.best_curve()
    estimate = min(max(curve.halfway_amount, faintest), strongest)

    @cache
    def excess(log_amount: float) -> float:
        """Return a number that is positive if a threshold there is outside the interval."""
        worsening = likelihood.least_loss_through(log_amount, curve) - least_loss
        return math.sqrt(2 * max(worsening, 0)) - Z_95

    def end_towards(limit: float, beyond: float) -> float:
        """Return the interval's end on the side of `limit`, or `beyond` if it lies past that."""
        inner, outer = math.log(estimate), math.log(limit)
        if estimate == limit or excess(outer) <= 0:
            return beyond
        if excess(inner) > 0:  # the whole interval lies past the other limit
            return estimate
        return math.exp(brentq(excess, inner, outer, xtol=_TOLERANCE))

    if faintest == strongest:  # one amount can only be clearly seen, clearly unseen, or neither
        is_clear = excess(math.log(faintest)) > 0
        is_seen = curve.halfway_amount < faintest
        low = faintest if is_clear and not is_seen else 0.0
        high = faintest if is_clear and is_seen else math.inf
    else:
        low, high = end_towards(faintest, 0.0), end_towards(strongest, math.inf)
    amount = estimate if math.isfinite(high) else math.inf
    return Threshold(amount, low, high, len(trials), faintest, strongest, curve)


def influences(trials: Trials, threshold: Threshold) -> Table:
    """Return how far each pair's luck moved a measured threshold, in the amount's unit.

    They add up to 0. They are scaled so that their squares add up to the variance that the
    threshold's interval implies.
    """
    curve = threshold.curve
    hit, miss, slopes = _rates(np.log(trials.amounts), trials.chances, curve.parameters)
    gradients = slopes * (trials.scores / hit - (1 - trials.scores) / miss)
    information = (slopes / (hit * miss)) @ slopes.T + np.diag(_PRIOR_PRECISIONS)
    # The threshold falls in proportion as a parameter raises the skill there.
    _, _, at_threshold = _rates(np.log([threshold.amount]), np.zeros(1), curve.parameters)
    pulls = -at_threshold[:, 0] @ np.linalg.pinv(information) @ gradients
    pulls -= pulls.mean()
    standard_error = (threshold.high - threshold.low) / (2 * Z_95)
    return np.asarray(pulls * standard_error / max(float(np.linalg.norm(pulls)), 1e-300))


def _rise(log_amounts: Any, log_midpoint: Any, log_width: Any, log_shape: Any) -> tuple[Any, Table]:
    """Return a generalised logistic that is 0.5 at the midpoint, and the slopes of its log.

    The slopes are by the log midpoint, the log width and the log shape.
    """
    width, shape = np.exp(log_width), np.exp(log_shape)
    steps = (log_amounts - log_midpoint) / width
    odds = 2 ** (1 / shape) - 1
    log_logistic = log_expit(steps - np.log(odds))
    by_steps = -shape * np.expm1(log_logistic)
    by_shape = shape * log_logistic + by_steps * math.log(2) * (odds + 1) / (odds * shape)
    return np.exp(shape * log_logistic), np.array([-by_steps / width, -by_steps * steps, by_shape])


def _rates(log_amounts: Table, chances: Table, parameters: Parameters) -> tuple[Table, ...]:
    """Return each pair's rates of a hit and a miss, and the first's slopes [parameters, pairs]."""
    *of_rise, plateau = parameters
    rise, log_slopes = _rise(log_amounts, *of_rise)
    by_plateau = (1 - chances) * rise
    hit = chances + plateau * by_plateau
    slopes = np.vstack([plateau * by_plateau * log_slopes, by_plateau])
    return hit, 1 - hit + _LEAST_MISS_RATE, slopes


def _prior_loss(parameters: Table) -> Any:
    return (_PRIOR_PRECISIONS * (parameters - _PRIOR_MEANS) ** 2).sum(axis=-1) / 2


class _Likelihood:
    """The loss of a curve on some trials: its negative log likelihood, with the prior's."""

    def __init__(self, trials: Trials) -> None:
        # Sorted, so that the order of the pairs cannot change even the last digit.
        order = np.lexsort((trials.scores, trials.chances, trials.amounts))
        self._log_amounts = np.log(trials.amounts[order])
        self._chances, self._scores = trials.chances[order], trials.scores[order]
        self._least_midpoint = self._log_amounts[0] - _MIDPOINT_MARGIN

    def best_curve(self) -> tuple[Curve, float]:
        """Return the curve with the least loss, and that loss."""
        first, last = self._log_amounts[0], self._log_amounts[-1]
        midpoints = [first - 3, *np.linspace(first, last, _START_MIDPOINTS)]
        starts = list(itertools.product(midpoints, _START_LOG_WIDTHS, [0.0], _START_PLATEAUS))
        bounds = [(self._least_midpoint, last + _MIDPOINT_MARGIN), *_WIDTH_AND_SHAPE_BOUNDS, (0, 1)]
        found = _minimized(self._loss, self._best_of(starts), bounds)
        midpoint, width, shape = np.exp(found.x[:3]).tolist()
        return Curve(midpoint, width, shape, plateau=float(found.x[3])), float(found.fun)

    def least_loss_through(self, log_amount: float, best: Curve) -> float:
        """Return the least loss among the curves whose threshold is at this log amount."""

        def with_plateau(*of_rise: float) -> Parameters:
            rise, _ = _rise(log_amount, *of_rise)
            return *of_rise, HALFWAY / rise

        def loss(of_rise: Parameters) -> tuple[float, Table]:
            rise, log_slopes = _rise(log_amount, *of_rise)
            plateau = HALFWAY / rise
            value, gradient = self._loss((*of_rise, plateau))
            # The plateau follows from the other parameters, so its slope passes to them.
            return value, gradient[:3] - gradient[3] * plateau * log_slopes

        starts = [
            with_plateau(log_amount - lead, log_width, 0.0)
            for lead, log_width in itertools.product(_START_LEADS, _START_LOG_WIDTHS)
        ]
        if math.isfinite(best.halfway_amount):  # the best curve, slid along to this threshold
            lead = math.log(best.halfway_amount / best.midpoint)
            starts.append(with_plateau(log_amount - lead, *best.parameters[1:3]))
        bounds = [(self._least_midpoint, log_amount), *_WIDTH_AND_SHAPE_BOUNDS]
        return float(_minimized(loss, self._best_of(starts)[:3], bounds).fun)

    def _loss(self, parameters: Parameters) -> tuple[float, Table]:
        """Return one curve's loss and its gradient."""
        values = np.array(parameters)
        hit, miss, slopes = _rates(self._log_amounts, self._chances, parameters)
        gradient = (slopes * ((1 - self._scores) / miss - self._scores / hit)).sum(axis=1)
        gradient += _PRIOR_PRECISIONS * (values - _PRIOR_MEANS)
        return float(self._surprise(hit, miss) + _prior_loss(values)), gradient

    def _best_of(self, curves: Sequence[Parameters]) -> Parameters:
        values = np.array(curves)
        *of_rise, plateaus = values.T[:, :, None]
        rises, _ = _rise(self._log_amounts, *of_rise)
        hit = self._chances + (1 - self._chances) * plateaus * rises
        losses = self._surprise(hit, 1 - hit + _LEAST_MISS_RATE) + _prior_loss(values)
        return curves[int(losses.argmin())]

    def _surprise(self, hit: Table, miss: Table) -> Any:
        return -(self._scores * np.log(hit) + (1 - self._scores) * np.log(miss)).sum(axis=-1)


def _minimized(
    loss: Callable[[Parameters], tuple[float, Table]],
    start: Parameters,
    bounds: Sequence[tuple[float, float]],
) -> Any:
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8)
