"""Submissions, saved scorers, results and metric scripts of each release give their figures."""

import json

import evaluate
import pytest
from released.metric_inputs import metric_figures
from released.samples import EXPECTED, FIRST, RELEASED, look_up, samples_of

import editclevr_hf as ec

pytestmark = pytest.mark.floors

SECOND = RELEASED / "2f3115f"
METRIC_SAMPLES = [
    pytest.param(release, sample, id=f"{release.name}/{sample['script']}-{sample['data']}")
    for release, expected in EXPECTED.items()
    for sample in expected["metrics"]
]


# Results of version 1 of a task whose replies are read differently today.
OF_AN_EARLIER_VERSION = [f"{SECOND.name}/{name}" for name in ("changes", "changes-own-spec", "vqa")]


def assert_same_figures(result, path):
    """Assert that a result has the figures of a stored one. It may have more."""
    stored = json.loads(path.read_bytes())
    if result.task == "changes" and result["task_version"] > stored.get("task_version", 1):
        assert_false_alarms_lost_only_the_unparsed(result, stored)
        for figures in (stored["columns"], *stored["suites"].values()):
            figures.pop("false_alarm", None)
    assert stored["suites"]
    for suite, figures in stored["suites"].items():
        for metric, old in figures.items():
            new = result.suites[suite][metric]
            # The first release gave some intervals no width, which was wrong.
            has_interval = path.parent != FIRST or old["ci_low"] < old["ci_high"]
            for key in old if has_interval else ("mean", "n"):
                assert new[key] == pytest.approx(old[key], abs=1e-6), (suite, metric, key)
    for column, old in stored["columns"].items():
        new = result["columns"][column]
        if column == "sgia_all" and path.parent == FIRST:  # which gave it for edits alone
            new = [None if was is None else now for was, now in zip(old, new, strict=True)]
        assert new == (old if column == "suites" else pytest.approx(old, abs=1e-5)), column


def assert_false_alarms_lost_only_the_unparsed(result, stored):
    """Version 1 of `changes` counted an unparsed reply as a false alarm, and version 2 does not."""
    columns = stored["columns"]
    pairs = zip(columns.get("false_alarm", []), columns["unparsed"], strict=False)
    expected = [None if alarm is None else alarm - unparsed for alarm, unparsed in pairs]
    assert result["columns"].get("false_alarm", []) == expected


@pytest.mark.parametrize("sample", samples_of("results"))
@pytest.mark.slow
def test_a_submission_scores_as_it_did(sample):
    release, name, scored = look_up("results", sample)
    result = ec.score(release / scored["submission"], release / scored["data"], **scored["options"])
    assert_same_figures(result, release / f"{name}.json")
    released = ec.Result.load(release / f"{name}.json").flat()
    if sample in OF_AN_EARLIER_VERSION:  # `assert_same_figures` has checked how these differ
        released = {key: mean for key, mean in released.items() if "false_alarm" not in key}
    assert {key: result.flat()[key] for key in released} == pytest.approx(released, abs=1e-6)


@pytest.mark.parametrize("sample", samples_of("scorers"))
def test_a_saved_scorer_scores_as_it_did(sample):
    release, file, result_name = look_up("scorers", sample)
    scored = EXPECTED[release]["results"][result_name]
    scorer = ec.Scorer.load(release / file, release / scored["data"])
    result = scorer.score(release / scored["submission"])
    assert_same_figures(result, release / f"{result_name}.json")


def test_a_saved_scorer_scores_an_encoder_as_it_did():
    scorer = ec.Scorer.load(FIRST / "scorer.safetensors", FIRST / "editclevr")
    assert_same_figures(scorer.score(ec.baseline("pixels")), FIRST / "pixels.json")


@pytest.mark.parametrize("sample", samples_of("results"))
def test_a_result_opens_whole_and_is_printed(sample, tmp_path):
    path = RELEASED / f"{sample}.json"
    result = ec.Result.load(path)
    assert_same_figures(result, path)
    result.save(tmp_path / "again.json")
    assert_same_figures(ec.Result.load(tmp_path / "again.json"), path)

    means = {
        f"{figure['mean']:.3f}" for suite in result.suites.values() for figure in suite.values()
    }
    assert any(mean in str(result) for mean in means)
    assert result["model"] in ec.table(path, "csv")


def test_a_result_of_version_1_of_changes_ranks_by_correct_and_explains_its_false_alarms():
    old = ec.Result.load(SECOND / "changes.json")
    today = ec.score(SECOND / "changes.submission", SECOND / "shared-noise")
    assert old["columns"]["correct"] == today["columns"]["correct"]
    for part in ("suites", "gaps"):
        for name, figures in today[part].items():
            assert old[part][name]["correct"] == pytest.approx(figures["correct"])
    assert ec.compare(old, old)["atomic_id"]["correct"]["mean"] == 0
    assert "correct" in ec.table(old, "csv")
    assert "false alarms include unparsed" not in str(old)  # all of those replies were read
    for result in (old, today):
        result["suites"]["no_edit"]["unparsed"]["mean"] = 0.5
    assert "false alarms include unparsed" in str(old)
    assert "false alarms include unparsed" not in str(today)


def test_printed_results_show_their_intervals():
    for name, numbers in [("pixels", "0.966 0.952 0.981"), ("answers", "0.726 0.690 0.762")]:
        text = str(ec.Result.load(FIRST / f"{name}.json"))
        assert all(number in text for number in numbers.split())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (FIRST / "pixels.json", FIRST / "regions.json"),
        (SECOND / "compact-with-data.json", SECOND / "pixels-auto.json"),
    ],
    ids=[FIRST.name, SECOND.name],
)
def test_two_results_are_compared(first, second):
    means = [ec.Result.load(path).suites["atomic_id"]["tfa"]["mean"] for path in (first, second)]
    assert ec.compare(first, second)["atomic_id"]["tfa"]["mean"] == means[1] - means[0]


@pytest.mark.parametrize("sample", samples_of("results"))
def test_a_result_is_comparable_with_its_submission_scored_today_or_says_why_not(sample):
    release, name, scored = look_up("results", sample)
    today = ec.score(release / scored["submission"], release / scored["data"], **scored["options"])
    if sample in OF_AN_EARLIER_VERSION:
        with pytest.raises(ec.InputError, match="version is 1 in one and 2 in the other"):
            ec.compare(release / f"{name}.json", today)
        return
    differences = ec.compare(release / f"{name}.json", today)
    means = [figure["mean"] for suite in differences.values() for figure in suite.values()]
    assert means and means == pytest.approx([0] * len(means), abs=1e-5)


@pytest.mark.parametrize(
    ("release", "names", "data"),
    [
        (FIRST, ["pixels", "regions", "answers"], "editclevr"),
        (SECOND, ["pixels", "compact", "changes", "vqa"], "shared-noise"),
        (SECOND, ["two-worlds", "vqa"], "plus-and-tex"),
        (SECOND, ["own-spec", "changes-own-spec", "vqa"], "own-spec"),
    ],
)
@pytest.mark.slow
def test_results_make_a_report(release, names, data, tmp_path):
    paths = [release / f"{name}.json" for name in names]
    written = {path.name: path for path in ec.report(paths, tmp_path, data=release / data)}
    assert "data:image" in written["report.html"].read_text("utf-8")
    assert "vqa.md" in written


@pytest.mark.parametrize(("release", "sample"), METRIC_SAMPLES)
def test_an_installed_metric_script_gives_its_figures(release, sample):
    metric = evaluate.load(str(release / f"{sample['script']}.py"))
    data = release / sample["data"]
    figures = metric_figures(metric, sample["script"], data, sample["config"], sample["split"])
    # `core_only` is a remark on the references, and no figure.
    expected = {key: value for key, value in sample["figures"].items() if "core_only" not in key}
    for key in expected:
        if key.rpartition("/")[2] == "false_alarm":  # which counted unparsed replies when stored
            figures[key] += figures[key.replace("false_alarm", "unparsed")]
    assert {key: figures[key] for key in expected} == pytest.approx(expected)
