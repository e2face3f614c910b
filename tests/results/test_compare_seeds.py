"""`compare` with a list of results for each model."""

import copy
import json

import pytest
from support import editclevr

import editclevr_hf as ec

ID = "atomic_id"


@pytest.fixture(scope="module")
def seeds(built):
    """Make a model with a seed for each share of the ID pairs that it gets right."""
    limits = {"val": 0, "test_hard": 0, "test_noop": 0, "test_cogent": 0, "train": 60}
    truth = ec.run(ec.baseline("ground-truth"), built, limits=limits)

    def make(name, *shares):
        results = []
        for seed, share in enumerate(shares):
            result = ec.Result(copy.deepcopy(truth), model=f"{name}-seed{seed}", seed=seed)
            result["columns"]["sgia_all"] = [float(row < share * 48) for row in range(48)]
            result["suites"][ID]["sgia_all"]["mean"] = share
            results.append(result)
        return results

    return make


def gain(first, second):
    return ec.compare(first, second)[ID]["sgia_all"]


def test_the_spread_between_seeds_widens_the_interval(seeds):
    rival = seeds("rival", 0.25, 0.25)
    steady, shaky = (gain(rival, seeds("a", *shares)) for shares in ([0.75] * 3, [0.25, 1, 1]))
    assert steady["mean"] == shaky["mean"] == pytest.approx(0.5)
    assert shaky["ci_low"] < 0 < steady["ci_low"] and shaky["ci_high"] <= 1
    assert steady["n"] == 48


def test_a_list_stands_against_a_single_result(seeds):
    [single], several = seeds("rival", 0.25), seeds("a", 0.5, 1)
    assert gain(single, several)["mean"] == -gain(several, single)["mean"] == pytest.approx(0.5)
    assert gain([single], several[:1]) == gain(single, several[0])


def test_a_list_that_is_not_one_model_s_seeds_is_refused(seeds):
    first, second = seeds("a", 0.5, 0.75)
    for wrong, cause in [
        ([], "at least one result"),
        ([first, second, first], "repeats"),
        ([first, ec.Result(first, model="a-seed7")], "repeats"),
        ([first, ec.Result(second, model="b-seed1")], "their names"),
        ([first, ec.Result(second, details={"layer": 3})], "details differ in layer"),
        ([first, ec.Result(second, protocol="authors")], "their protocol"),
    ]:
        with pytest.raises(ec.InputError, match=cause):
            ec.compare(first, wrong)


def test_the_command_takes_seeds(seeds, tmp_path, capsys):
    models = seeds("a", 0.25, 0.25), seeds("b", 0.75, 0.75, 0.75)
    for result in (*models[0], *models[1]):
        result.save(tmp_path / f"{result['model']}.json")
    firsts, seconds = (sorted(tmp_path.glob(f"{name}-*.json")) for name in "ab")
    assert editclevr("compare", *firsts, "--against", *seconds) == 0
    printed = capsys.readouterr().out
    assert "first:  a, 2 seeds" in printed and "between the seeds of a and b" in printed
    assert editclevr("compare", *firsts, "--against", *seconds, "--json") == 0
    assert json.loads(capsys.readouterr().out) == ec.compare(*models)
    assert editclevr("compare", *seconds) != 0
    assert "--against" in capsys.readouterr().err
