"""Ceilings, layers and the split of the gap, in tables and reports."""

import copy
import csv
import io

import pytest
from support import editclevr

import editclevr_hf as ec
from editclevr_hf.reports.by_readout import split_in_words
from editclevr_hf.reports.leaderboard import eval_results
from editclevr_hf.results.gap_split import GapSplit, split_gaps
from editclevr_hf.results.layers import best_layer
from editclevr_hf.results.readouts import group_by_model

LIMITS = {"test_hard": 0, "test_noop": 0}
OOD = "cogent_ood_core"


def run(name, data, **options):
    return ec.run(ec.baseline(name), data, limits=LIMITS, **options)


@pytest.fixture(scope="module")
def readouts(built):
    """The linear, additive and ceiling results of one model."""
    options = [{}, {"probe": "additive"}, {"probe_on": "all"}]
    return [run("pixels", built, **option) for option in options]


def at_layer(result, layer, val, score=None):
    result = ec.Result(copy.deepcopy(result), model=f"<i>net-layer{layer}")
    result["details"]["layer"] = layer
    result["probe_accuracy"] = {} if val is None else {"color": val, "shape": 1.0}
    if score is not None:
        result["suites"]["atomic_id"]["sgia_all"]["mean"] = score
    return result


@pytest.mark.slow
def test_a_ceiling_is_marked_last_and_never_bold(readouts, built, tmp_path, capsys):
    linear, _, ceiling = readouts
    truth = run("ground-truth", built, probe_on="all")
    for kind in ("latex", "markdown", "csv"):
        text = ec.table([truth, ceiling, linear], kind)
        assert "**" not in text and "textbf" not in text
        assert "ground-truth (ceiling)" in text and "A ceiling's probes" in text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["model"] for row in rows] == [
        "pixels",
        "ground-truth (ceiling)",
        "pixels (ceiling)",
    ]
    assert not rows[0]["notes"]
    with pytest.raises(ec.InputError, match="is a ceiling"):
        eval_results(ceiling, "owner/editclevr")
    with pytest.raises(ec.InputError, match="cannot be compared"):
        ec.compare(linear, ceiling)
    ceiling.save(tmp_path / "a.json")
    truth.save(tmp_path / "b.json")
    assert editclevr("compare", tmp_path / "a.json", tmp_path / "b.json") == 0
    assert "Both are ceilings" in capsys.readouterr().out
    for path in ec.report([ceiling, truth], tmp_path):
        text = path.read_text()
        assert text.index("pixels (ceiling)") < text.index("ground-truth (ceiling)")
        assert "Leaderboard" not in text and "lead in" not in text and "Clear leads" not in text


def test_a_table_tells_a_model_s_readouts_apart(readouts):
    rows = list(csv.DictReader(io.StringIO(ec.table(readouts[::-1], "csv"))))
    names = ["pixels (additive)", "pixels (linear)", "pixels (ceiling)"]
    assert [row["model"] for row in rows] == names
    assert [bool(row["notes"]) for row in rows] == [True, False, True]


def test_the_best_layer_is_chosen_on_val_alone(readouts):
    layers = [(9, 0.8, 0.9), (5, 0.8, 0.1), (2, 0.7, 1.0)]
    results = [at_layer(readouts[0], *layer) for layer in layers]
    assert best_layer(results) == 5
    assert best_layer([*results, at_layer(readouts[0], 3, None)]) is None


@pytest.mark.parametrize(
    ("scores", "parts", "words"),
    [
        ((0.9, 0.1, 0.5, 0.8), (0.4, 0.3, 0.1), "another 0.300 (scoring 0.800), and neither"),
        ((0.9, 0.3, 0.1, 0.8), (0, 0.5, 0.1), "nothing (scoring 0.100, less than the linear"),
        ((0.9, 0.1, 0.7, 0.6), (0.6, 0, 0.2), "the ceiling recovers no more"),
        ((0.6, 0.1, 0.9, 0.8), (0.5, 0, 0), "the additive readout recovers all (scoring 0.900)."),
        ((0.9, 0.1, 0.5, None), (0.4, 0, 0.4), "recovers 0.400 (scoring 0.500), and 0.400 remains"),
        ((0.9, 0.1, None, 0.5), (0, 0.4, 0.4), "0.800, the ceiling recovers 0.400"),
        ((0.5, 0.6, 0.9, 1.0), (0, 0, 0), "no gap to split"),
    ],
)
def test_the_parts_add_up_to_the_gap(scores, parts, words):
    split = GapSplit("familiar", "new", *scores, is_clear=True)
    assert (split.by_additive, split.by_ceiling_only, split.by_neither) == pytest.approx(parts)
    assert split.gap == pytest.approx(sum(parts))
    assert words in split_in_words("mine", split)


def test_the_gap_is_like_for_like(readouts):
    [split] = split_gaps(*readouts)
    assert (split.familiar_suite, split.shifted_suite) == ("atomic_id_core", OOD)
    scores = [result.flat()[f"{OOD}/sgia_all"] for result in readouts]
    assert [split.linear, split.additive, split.ceiling] == scores


def test_only_the_same_vectors_on_the_same_pairs_are_grouped(readouts, built):
    linear, additive, _ = readouts
    [model] = group_by_model(readouts[::-1])
    assert list(model.by_readout) == ["linear", "additive", "ceiling"]
    assert len(group_by_model([linear, ec.Result(additive, model="pixels-additive")])) == 1
    fewer = ec.run(ec.baseline("pixels"), built, limits=LIMITS | {"train": 60}, probe="additive")
    for other in (fewer, ec.Result(additive, seed=7), ec.Result(additive, details={"side": 1})):
        assert len({model.name for model in group_by_model([linear, other])}) == 2


@pytest.mark.slow
def test_a_report_of_many_layers_shows_the_best_and_the_last(readouts, tmp_path):
    results = [
        at_layer(result, layer, val=1 - abs(layer - 5) / 20, score=layer / 12)
        for result in readouts
        for layer in range(1, 13)
    ]
    for path in ec.report(results, tmp_path):
        text = path.read_text()
        assert "The best layer is 5" in text and "<i>" not in text
        assert text.count("With linear probes, ") == 2 and "at layer 5 (best on val)" in text
        assert "net-layer12 (ceiling)" in text and "net-layer7" not in text
        assert "0.583" in text  # layer 7's score
    assert (tmp_path / "by_layer.pdf").exists() and (tmp_path / "gap_split.pdf").exists()
    assert len(list(tmp_path.glob("*confusion*.png"))) == 6


@pytest.mark.slow
def test_a_submission_scored_again_by_the_additive_readout_splits_the_gap(built, tmp_path):
    limits = ["--limit=train=60", "--limit=cogent_ood_core=4", "--limit=test_cogent=8"]
    linear, additive = tmp_path / "a.json", tmp_path / "a-additive.json"
    assert editclevr("run", "ground-truth", "--data", built, *limits, "-o", linear) == 0
    submission = linear.with_suffix(".submission")
    assert editclevr("score", submission, "--data", built, "--probe=additive", "-o", additive) == 0
    markdown = ec.report([additive, linear], tmp_path)[0].read_text()
    assert "no gap to split (the additive readout scores 1.000" in markdown
    assert "ceiling" not in markdown


@pytest.mark.slow
def test_without_val_no_layer_is_the_best(readouts, tmp_path):
    markdown, _ = ec.report([at_layer(readouts[0], layer, None) for layer in (1, 2)], tmp_path)
    assert "No layer is named the best" in markdown.read_text()
    assert not (tmp_path / "gap_split.png").exists()
