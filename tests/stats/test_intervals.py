import numpy as np
import pytest
from scipy.stats import binomtest

from editclevr_hf.stats.intervals import estimate_gaps, estimate_means, resample

pytestmark = pytest.mark.floors


def column(*values):
    return np.array(values, float)[:, None]


def ends(estimate):
    return pytest.approx((estimate["ci_low"], estimate["ci_high"]), abs=1e-4)


@pytest.mark.parametrize(("value", "rows"), [(0, 1), (1, 1), (0, 300), (1, 20)])
def test_pairs_that_all_agree_get_wilsons_interval(value, rows):
    found = estimate_means(column(*[value] * rows), ["sgia"])["sgia"]
    assert tuple(binomtest(value * rows, rows).proportion_ci(method="wilson")) == ends(found)


def test_one_pair_says_nothing_of_a_metric_that_is_no_proportion():
    assert ends(estimate_means(column(0.4), ["cls"])["cls"]) == (0, 1)
    assert ends(estimate_means(column(0.4), ["ned"])["ned"]) == (0, 2)


def test_a_gap_has_width_where_either_side_is_degenerate():
    gap = estimate_gaps(column(*[0] * 10), column(*[1] * 10), ["sgia"])["sgia"]
    assert ends(gap) == (0.6075, 1)  # Newcombe's (1998) example of 10/10 against 0/10


def test_one_pair_never_makes_a_difference_significant():
    assert resample(column(1), ["sgia"])["sgia"].estimate_difference()["ci_low"] < 0
    assert resample(column(*[1] * 50), ["sgia"])["sgia"].estimate_difference()["ci_low"] > 0.8
