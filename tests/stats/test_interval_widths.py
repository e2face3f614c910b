import numpy as np
import pytest

from editclevr_hf.stats.intervals import estimate_gaps, estimate_means


def test_intervals_have_the_binomial_width_and_skip_absent_rows():
    table = np.full((500, 2), np.nan)
    table[:400, 0] = np.arange(400) < 100
    found, margin = estimate_means(table, ["sgia", "tfa"]), 1.96 * (0.25 * 0.75 / 400) ** 0.5
    expected = {"mean": 0.25, "ci_low": 0.25 - margin, "ci_high": 0.25 + margin, "n": 400}
    assert found == {"sgia": pytest.approx(expected, abs=0.004)}
    assert found == estimate_means(table, ["sgia", "tfa"])
    gap = estimate_gaps(table, table, ["sgia", "tfa"])["sgia"]
    assert gap["ci_high"] == pytest.approx(margin * 2**0.5, abs=0.005)
