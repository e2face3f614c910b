import numpy as np
import pytest
from scipy.stats import binomtest

from editclevr_hf.errors import InputError
from editclevr_hf.stats.intervals import Totals, resample
from editclevr_hf.stats.summary import ScoredRow, summarize
from editclevr_hf.tasks.objects.task import TASK

pytestmark = pytest.mark.floors


def estimate(metric, *scores):
    rows = [ScoredRow(["suite"], {metric: score}) for score in scores]
    return summarize(rows, TASK.metrics)["suites"]["suite"][metric]


def gap(first, second):
    rows = [ScoredRow(["first"], {"sgia": score}) for score in first]
    rows += [ScoredRow(["second"], {"sgia": score}) for score in second]
    gaps = summarize(rows, TASK.metrics, gaps=[("first", "second")])["gaps"]
    return gaps["first to second"]["sgia"]


def ends(estimate):
    return pytest.approx((estimate["ci_low"], estimate["ci_high"]), abs=1e-4)


def test_intervals_have_the_binomial_width_and_skip_absent_rows():
    scores = [1] * 100 + [0] * 300
    rows = [ScoredRow(["suite"], {"sgia": score}) for score in scores]
    rows += [ScoredRow(["suite"], {})] * 100
    margin = 1.96 * (0.25 * 0.75 / 400) ** 0.5
    expected = {"mean": 0.25, "ci_low": 0.25 - margin, "ci_high": 0.25 + margin, "n": 400}
    found = summarize(rows, TASK.metrics)
    assert found["suites"] == {"suite": {"sgia": pytest.approx(expected, abs=0.004)}}
    assert found == summarize(rows, TASK.metrics)
    assert gap(scores, scores)["ci_high"] == pytest.approx(margin * 2**0.5, abs=0.005)


def test_rows_of_a_cluster_are_resampled_together():
    rows = [
        ScoredRow(["suite"], {"sgia": image % 2}, {"parity": str(number % 2)}, f"image {image}")
        for image in range(10)
        for number in range(40)
    ]
    found = summarize(rows, TASK.metrics, tags=["parity"])
    whole = {"mean": 0.5, "ci_low": 0.2, "ci_high": 0.8, "n": 400}
    assert found["suites"]["suite"]["sgia"] == whole
    assert found["breakdowns"]["suite"]["parity"]["0"]["sgia"] == whole | {"n": 200}


def test_a_score_under_an_undeclared_name_is_an_error():
    with pytest.raises(InputError, match="'sgja' is scored, but is none of"):
        estimate("sgja", 1)


@pytest.mark.parametrize(("value", "rows"), [(0, 1), (1, 1), (0, 300), (1, 20)])
def test_pairs_that_all_agree_get_wilsons_interval(value, rows):
    found = estimate("sgia", *[value] * rows)
    assert tuple(binomtest(value * rows, rows).proportion_ci(method="wilson")) == ends(found)


def test_one_pair_says_nothing_of_a_metric_that_is_no_proportion():
    assert ends(estimate("cls", 0.4)) == (0, 1)
    assert ends(estimate("ned", 0.4)) == (0, 2)


def test_a_gap_has_width_where_either_side_is_degenerate():
    # Newcombe's (1998) example of 10/10 against 0/10.
    assert ends(gap([0] * 10, [1] * 10)) == (0.6075, 1)


def test_one_pair_never_makes_a_difference_significant():
    def least_gain(pairs):
        [mean] = resample([Totals.of_scores(TASK.metric("sgia"), np.ones(pairs))])
        return mean.estimate_difference()["ci_low"]

    assert least_gain(1) < 0 and least_gain(50) > 0.8
