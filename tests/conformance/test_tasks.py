"""What must hold for every task: the built-in ones, and a toy that stands for a user's."""

import csv
import json

import pyarrow.parquet as pq
import pytest
from conformance.task_runs import (
    SIGHTED_CONTROLS,
    TASK_NAMES,
    data_for,
    register_toys,
    run_control,
)
from support import editclevr, stored_rows
from toys import toy_task

import editclevr_hf as ec
from editclevr_hf.results.registry import known_tasks
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.stats.metric import Metric
from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.headers import read_header
from editclevr_hf.tasks.registry import register_task, task_named, temporary_registry

LEAST_ROWS = 4  # on fewer, a guess is often right every time


@pytest.fixture(autouse=True)
def toys():
    with temporary_registry():
        register_toys()
        yield


@pytest.fixture(scope="module", params=TASK_NAMES)
def controls(request, tmp_path_factory):
    """A task, its data, and each control's result and submission."""
    folder = tmp_path_factory.mktemp("controls")
    with temporary_registry():
        register_toys()
        task = task_named(request.param)
        data = data_for(task, request)
        results = {name: run_control(task, name, data, folder / name) for name in task.controls}
    return task, data, results, folder


@pytest.mark.slow
def test_every_figure_is_declared_and_within_its_bounds(controls):
    task, _, results, _ = controls
    assert results
    for result in results.values():
        assert (result.task, result["task_version"]) == (task.name, task.version)
        assert any(task.ranked_by in figures for figures in result.suites.values())
        for row in result.to_pandas().to_dict("records"):
            least, greatest = task.metric(row["metric"]).bounds
            values = [least, row["ci_low"], row["mean"], row["ci_high"], greatest]
            assert values == pytest.approx(sorted(values)), row


def test_no_blind_control_wins_a_figure_that_ranks(controls):
    task, _, results, _ = controls
    for control in results.keys() - set(SIGHTED_CONTROLS):
        for row in results[control].to_pandas().to_dict("records"):
            metric = task.metric(row["metric"])
            ranks = ScoredSuite(results[control], row["suite"]).ranks(metric.name)
            if ranks and row["n"] >= LEAST_ROWS:
                best = metric.bounds[0] if metric.better == "lower" else metric.bounds[1]
                assert row["mean"] != pytest.approx(best), (control, row)


def test_a_submission_says_its_task_and_scores_alike_again(controls):
    task, data, results, folder = controls
    name, result = next(iter(results.items()))
    assert read_header(folder / name).task == task.name
    assert ec.score(folder / name, data) == result
    other = next(other for other in known_tasks() if other != task.name)
    with pytest.raises(ec.InputError, match=f"to the task {task.name}, not {other}"):
        ec.score(folder / name, data, task=other)


@pytest.mark.slow
def test_a_result_is_saved_printed_compared_and_reported(controls, tmp_path):
    task, _, results, _ = controls
    in_order = list(results.values())
    first, last = in_order[0], in_order[-1]
    title = task.metric(task.ranked_by).title
    first.save(tmp_path / "result.json")
    loaded = ec.Result.load(tmp_path / "result.json")
    assert loaded == first and str(loaded) == str(first) and title in str(first)
    differences = ec.compare(first, last)
    suite = next(iter(differences))
    means = [result.suites[suite][task.ranked_by]["mean"] for result in (first, last)]
    assert differences[suite][task.ranked_by]["mean"] == pytest.approx(means[1] - means[0])
    assert title in ec.table(list(results.values()), "markdown")
    report = ec.report(first, tmp_path / "report")[0].read_text("utf-8")
    assert first["model"] in report and f"{means[0]:.3f}" in report


def test_results_of_two_versions_of_a_task_are_not_compared(controls):
    result = next(iter(controls[2].values()))
    with pytest.raises(ec.InputError, match="task's version"):
        ec.compare(result, ec.Result(result | {"task_version": 99}))


def test_a_file_without_a_header_scores_alike(controls, tmp_path):
    task, data, results, folder = controls
    if not isinstance(task, ReplyTask):
        pytest.skip("outputs that are not text are always in a submission")
    name, result = next(iter(results.items()))
    replies = pq.read_table(folder / name).to_pydict()
    with (tmp_path / "own.csv").open("w", newline="") as file:
        rows = zip(replies[task.id_column], replies["reply"], strict=True)
        csv.writer(file).writerows([("id", "reply"), *rows])
    scored = ec.score(tmp_path / "own.csv", data)
    assert (scored.task, scored.suites) == (task.name, result.suites)


@pytest.mark.parametrize("name", TASK_NAMES)
def test_an_interrupted_run_resumes_with_the_same_model_only(name, request, tmp_path, monkeypatch):
    monkeypatch.setattr("editclevr_hf.tasks.objects.resuming.SECONDS_PER_PART", 0)
    task = task_named(name)
    data, calls = data_for(task, request), []

    def run(output, stop_at=None, path=tmp_path / "submission"):
        def model(images, other_input):
            calls.append(images)
            if len(calls) == stop_at:
                raise KeyboardInterrupt
            if isinstance(task, ReplyTask):
                return str(output)
            if name == "contrast":
                return [[output, 4], [1, 2]]
            return [[[1.0, output]] * len(masks) for masks in other_input]

        calls.clear()
        if isinstance(task, ReplyTask):
            return ec.ask(model, data, name, submission=path)
        if name == "contrast":
            return ec.contrast(model, data, submission=path, batch_size=2)
        return ec.run(ec.Oracle(model), data, submission=path, batch_size=2)

    whole, calls_of_whole = run(3, path=tmp_path / "whole"), len(calls)
    with pytest.raises(KeyboardInterrupt):
        run(3, stop_at=12)
    with pytest.raises(ec.InputError, match="unfinished work of another model"):
        run(5)
    assert run(3) == whole and len(calls) < calls_of_whole
    assert not (tmp_path / "submission.parts").exists()


def test_the_toy_gives_the_right_figures(tiny_original):
    pairs = stored_rows(tiny_original, "test_id")
    counts = [len(pair["objects_after"]) for pair in pairs]
    figures = ec.ask("always-four", tiny_original, "counting").flat()
    assert figures["atomic_id/both_counts"] == pytest.approx(counts.count(4) / len(counts))
    errors = [abs(count - 4) for count in counts]
    assert figures["atomic_id/count_error"] == pytest.approx(sum(errors) / len(errors))
    with pytest.raises(ec.InputError, match="control of another task"):
        ec.ask("chance", tiny_original, "counting")


def test_the_toy_works_from_the_command_line_and_is_read_without_its_code(
    tiny_original, tmp_path, capsys
):
    del known_tasks()["counting"]
    path, submission = tmp_path / "four.json", tmp_path / "four.submission"
    task, data = ("--task", "toys.toy_task:TASK"), ("--data", tiny_original)
    assert editclevr("ask", "always-four", *data, *task, "-o", path) == 0
    printed = capsys.readouterr().out
    del known_tasks()["counting"]
    assert "count error" in printed and printed.partition("\n")[2].startswith(
        str(ec.Result.load(path)).partition("\n")[2]
    )
    assert editclevr("compare", path, path) == editclevr("table", path) == 0
    _, page = ec.report(path, tmp_path / "report")
    assert "objects are counted rightly" in page.read_text("utf-8")
    assert editclevr("score", submission, *data) == 1
    assert "register_task" in capsys.readouterr().err
    assert editclevr("score", submission, *data, *task) == 0


def test_ids_that_fit_two_tasks_need_the_task_named(tiny_original, tmp_path):
    class Twin(type(task_named("changes"))):
        name = "twin"

    register_task(Twin())
    ids = [pair["pair_id"] for pair in stored_rows(tiny_original, "test_id")]
    (tmp_path / "own.json").write_text(json.dumps(dict.fromkeys(ids, "Nothing changed.")))
    with pytest.raises(ec.InputError, match="changes or twin"):
        ec.score(tmp_path / "own.json", tiny_original)
    assert ec.score(tmp_path / "own.json", tiny_original, task="twin").task == "twin"


@pytest.mark.parametrize(
    ("scores", "message"),
    [({"both_count": 1}, "none of the task's metrics"), ({"both_counts": 2}, "from 0 to 1")],
)
def test_a_score_that_is_not_as_declared_is_an_error(scores, message, tiny_original, tmp_path):
    class Faulty(toy_task.Counting):
        def judge(self, pair):
            return scores, None

    register_task(Faulty())
    with pytest.raises(ec.InputError, match=message):
        ec.ask("always-four", tiny_original, "counting", submission=tmp_path / "replies")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"name": "changes"}, "built-in"),
        ({"name": "../mine"}, "small letters"),
        ({"ranked_by": "other"}, "none of the metrics"),
        ({"metrics": (*toy_task.METRICS, Metric("cause", "cause", "."))}, "already have a cause"),
    ],
)
def test_an_unsound_task_is_refused(attributes, message):
    with pytest.raises(ec.InputError, match=message):
        register_task(type("Unsound", (toy_task.Counting,), attributes)())
