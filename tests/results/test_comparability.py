"""Which results may be set against each other, and which of them then leads."""

import csv
import io
import json
import re

import datasets
import pytest
import yaml
from support import editclevr

import editclevr_hf as ec
from editclevr_hf.data.manifest import dataset_digest
from editclevr_hf.reports.leaderboard import eval_results

LIMITS = {"val": 0, "test_hard": 0, "test_noop": 0, "test_cogent": 8, "train": 60}
ID = "atomic_id"


def run(name, data, **limits):
    return ec.run(ec.baseline(name), data, limits=LIMITS | limits)


@pytest.fixture(scope="module")
def truth(built):
    return run("ground-truth", built)


@pytest.fixture(scope="module")
def blind(built):
    return run("constant", built)


def changed(result, **changes):
    return ec.Result(json.loads(result.to_json()) | changes)


def with_digest(result, split):
    digests = result["split_digests"] | {split: "0" * 16}
    return changed(result, split_digests=digests, dataset_digest=dataset_digest(digests))


def with_share_right(result, share, **changes):
    """A model that is right on that share of the ID pairs, from the first on."""
    result = changed(result, **changes)
    places = [i for i, suites in enumerate(result["columns"]["suites"]) if ID in suites]
    right = round(share * len(places))
    for number, place in enumerate(places):
        result["columns"]["sgia_all"][place] = float(number < right)
    result["suites"][ID]["sgia_all"]["mean"] = right / len(places)
    return result


def markdown(results, **options):
    return ec.table(results, "markdown", suites=[ID], metrics=["sgia_all"], **options)


@pytest.mark.slow
def test_a_clear_lead_is_bold_and_every_format_names_the_matching(truth, blind):
    assert "| ground-truth | **1.000** |" in markdown([blind, truth])
    assert "spec" not in truth
    for kind in ("latex", "markdown"):
        assert "iou matching" in ec.table([blind, truth], kind)
    rows = list(csv.DictReader(io.StringIO(ec.table([truth], "csv", paper=True))))
    assert [row["matching"] for row in rows[:2]] == ["iou", "strict"]


def test_no_bold_for_a_tie_a_small_lead_or_a_dozen_pairs(truth, built):
    for share in (1, 0.96):
        assert "**" not in markdown([truth, with_share_right(truth, share, model="rival")])
    few = [run(name, built, test_id=12) for name in ("ground-truth", "constant")]
    assert "**" not in markdown(few)


def test_the_spread_between_seeds_counts_against_a_lead(truth):
    def seeds(*shares):
        return [with_share_right(truth, x, model="a", seed=i) for i, x in enumerate(shares)]

    rival = with_share_right(truth, 0.25, model="b")
    assert "| a (3 seeds) | **0.750** ± 0.021 |" in markdown([*seeds(0.73, 0.75, 0.77), rival])
    assert "| a (3 seeds) | 0.750 ± 0.433 |" in markdown([*seeds(0.25, 1, 1), rival])


def test_other_training_pairs_are_refused_marked_and_never_bold(truth, built):
    starved = run("constant", built, train=15)
    with pytest.raises(ec.InputError, match="training pairs is 60 in one and 15"):
        ec.compare(truth, starved)
    for kind in ("latex", "markdown", "csv"):
        text = ec.table([truth, starved], kind)
        assert "Not comparable with ground-truth" in text
        assert "**" not in text and "textbf" not in text


def test_probes_of_other_data_or_of_the_test_pairs_are_refused(truth, built, tiny_original):
    encoder = ec.baseline("ground-truth")
    foreign = ec.Scorer(tiny_original).fit(encoder).score(encoder, data=built)
    with pytest.raises(ec.InputError, match="digest of the probes' training split"):
        ec.compare(run("ground-truth", built, train=20), foreign)
    assert ec.compare(foreign, foreign)[ID]["sgia_all"]["mean"] == 0

    tests = datasets.load_dataset(str(built), ID, split="test")
    leaked = ec.Scorer({"train": tests}).fit(encoder).score(encoder, data=built)
    with pytest.raises(ec.InputError, match="fitted on 48 of its test pairs"):
        ec.compare(leaked, leaked)
    assert "of its test pairs" in str(leaked) and "of its test pairs" in markdown([leaked])


def test_comparability_is_decided_for_each_suite(truth, blind):
    other = with_digest(blind, "test_cogent")
    assert list(ec.compare(truth, other)) == [ID, "atomic_id_core"]
    rows = ec.table([truth, other], "markdown", metrics=["sgia_all"]).splitlines()
    assert rows[2:4] == ["| ground-truth | **1.000** | 1.000 |", "| constant | 0.000 | 0.000 (a) |"]


def test_only_comparable_models_share_a_footnote(truth, built):
    starved = changed(run("constant", built, train=15), masks="predicted")
    others = [changed(starved, model=name, matching=name) for name in ("strict", "soft")]
    text = markdown([truth, changed(truth, model="twin"), *others])
    assert "| strict | 0.000 (a) |" in text and "| soft | 0.000 (b) |" in text


def test_compare_takes_the_shared_pairs_where_a_table_cannot(truth, built):
    limited = run("constant", built, test_id=40)
    assert ec.compare(limited, truth)[ID]["sgia_all"]["n"] == 40
    assert "48 in the other" in markdown([truth, limited])


def test_the_matching_counts_only_for_predicted_masks(truth, blind):
    strict = changed(blind, matching="strict")
    assert "**1.000**" in markdown([truth, strict])
    assert "(2 seeds)" in markdown([changed(blind, seed=0), changed(strict, seed=1)])
    with pytest.raises(ec.InputError, match="their matching is iou in one and strict"):
        ec.compare(changed(truth, masks="predicted"), changed(strict, masks="predicted"))


@pytest.mark.parametrize(
    ("variants", "merged"),
    [
        ([{"model": f"a-seed{i}", "seed": i} for i in (0, 1)], True),
        ([{"model": f"a-seed{i}", "details": {"run": {"seed": i}}} for i in (0, 1)], True),
        ([{"model": "a", "details": {"seed": i, "weights": str(i)}} for i in (0, 1)], True),
        ([{"model": f"a-seed{i}"} for i in (0, 1)], False),
        ([{"model": f"SEED-{i}B", "seed": i} for i in (8, 14)], False),
        ([{"model": f"org/Seed-{i}.0-pro", "seed": i} for i in (1, 2)], False),
        ([{"model": "a", "seed": 0}, {"model": "a-seed0", "seed": 0}], False),
        ([{"details": {"seed": i, "rate": i}} for i in (0, 1)], False),
        ([{"seed": 0}, {"seed": 1, "protocol": "authors"}], False),
    ],
)
def test_only_recorded_seeds_are_merged(truth, variants, merged):
    text = markdown([changed(truth, **variant) for variant in variants])
    assert ("| a (2 seeds) |" in text) == ("seeds" in text) == merged


@pytest.mark.slow
def test_dataset_seeds_are_merged(tiny_original, tmp_path):
    ec.build(tmp_path / "other", engine="fast", scale=0.002, seed=1, workers=1)
    results = [ec.run(ec.baseline("pixels"), data) for data in (tiny_original, tmp_path / "other")]
    assert "| pixels (2 seeds) |" in markdown(results)


def test_a_superseded_file_beside_its_successor_is_left_out(truth, tmp_path):
    changed(truth, seed=1).save(tmp_path / "mine.earlier-1.json")
    changed(truth, seed=2).save(tmp_path / "mine.json")
    assert markdown(sorted(tmp_path.glob("*.json"))) == markdown([truth])
    assert markdown([tmp_path / "mine.earlier-1.json"]) == markdown([truth])


@pytest.mark.slow
def test_only_the_benchmark_stands_beside_the_paper_or_on_a_leaderboard(tiny_original, tmp_path):
    spec = tmp_path / "easy.toml"
    text = ec.Spec.load("editclevr").to_toml()
    spec.write_text(re.sub(r"objects = \[.*?\]", "objects = [3, 4]", text, flags=re.DOTALL))
    splits = ["train", "test_id"]
    ec.build(tmp_path / "easy", spec=spec, engine="fast", scale=0.001, splits=splits, workers=1)
    in_memory = dict(datasets.load_dataset(str(tiny_original), ID))
    for data, cause in [(tmp_path / "easy", "a changed spec"), (in_memory, "a Dataset in memory")]:
        result = ec.run(ec.baseline("ground-truth"), data)
        for kind in ("latex", "markdown", "csv"):
            assert "Not the benchmark" in ec.table([result], kind, paper=True)
        with pytest.raises(ec.InputError, match=cause):
            eval_results(result, "owner/editclevr")


def test_limits_and_other_protocols_get_leaderboards_of_their_own(truth, tiny_original):
    def task_id(result):
        return yaml.safe_load(eval_results(result, "owner/editclevr"))[0]["dataset"]["task_id"]

    whole = ec.run(ec.baseline("constant"), tiny_original)
    assert task_id(whole) == task_id(changed(whole, matching="strict")) == "atomic_id_sgia_all"
    assert task_id(truth) == "atomic_id_sgia_all_limited"
    other = changed(whole, masks="predicted", matching="strict", probe_c=1.0)
    assert task_id(other) == "atomic_id_sgia_all_strict_c1"


def test_compare_stars_only_a_clear_lead(truth, blind, tmp_path, capsys):
    blind.save(tmp_path / "a.json")
    truth.save(tmp_path / "b.json")
    assert editclevr("compare", tmp_path / "a.json", tmp_path / "b.json") == 0
    starred = [line for line in capsys.readouterr().out.splitlines() if line.endswith("*")]
    assert {line.split()[0] for line in starred} == {ID}
