"""What must hold for every metric: the built-in ones, and a toy that stands for a user's."""

from dataclasses import replace

import pytest
import yaml
from conformance.task_runs import register_toys
from support import ROOT
from toys import toy_metric, toy_task

import editclevr_hf as ec
from editclevr_hf.results.registry import built_in_tasks
from editclevr_hf.stats.metric import Metric
from editclevr_hf.stats.summary import ScoredRow, summarize
from editclevr_hf.tasks.registry import register_metric, temporary_registry

METRICS = [
    *(metric for task in built_in_tasks().values() for metric in task.metrics),
    *toy_task.METRICS,
    toy_metric.METRIC,
]
each_metric = pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.name)


@each_metric
def test_a_declaration_is_whole_and_can_be_stored(metric):
    assert metric.title and metric.definition.endswith(".")
    assert metric.bounds[0] < metric.bounds[1]
    stored = Metric.from_dict(metric.to_dict())
    assert (stored.title, stored.bounds) == (metric.title, metric.bounds)
    assert stored.better == (None if metric.trivial_on else metric.better)


@each_metric
def test_an_interval_has_width_and_stays_within_the_bounds(metric):
    least, greatest = metric.bounds
    for scores in ([least], [greatest], [least, greatest] * 5):
        rows = [ScoredRow(["suite"], {metric.name: score}) for score in scores]
        found = summarize(rows, [metric])["suites"]["suite"][metric.name]
        assert least <= found["ci_low"] <= found["mean"] <= found["ci_high"] <= greatest
        assert found["ci_low"] < found["ci_high"]


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("editclevr_hf/integrations/lmms_eval/*.yaml")), ids=lambda p: p.stem
)
def test_lmms_eval_lists_the_tasks_metrics(path):
    listed = yaml.load(path.read_text("utf-8"), yaml.BaseLoader)["metric_list"]
    declared = built_in_tasks()[path.stem].metrics
    assert [entry["metric"] for entry in listed] == [
        *(metric.name for metric in declared),
        "failed",
    ]


@pytest.fixture(scope="module")
def with_toy(tiny_original):
    with temporary_registry():
        register_toys()
        return [ec.run(ec.baseline(name), tiny_original) for name in ("constant", "ground-truth")]


@pytest.mark.slow
def test_an_added_metric_gets_every_kind_of_figure_and_changes_no_other(with_toy, tiny_original):
    constant, truth = with_toy
    assert truth.flat()["atomic_id/objects_read"] == 1 > constant.flat()["atomic_id/objects_read"]
    assert "objects_read" in truth["gaps"]["atomic_id to cogent_ood_core"]
    assert "objects_read" in truth["breakdowns"]["atomic_id"]["edit_factor"]["color"]
    assert {row["objects_read"] for row in truth.rows} == {1}
    without = ec.run(ec.baseline("constant"), tiny_original)
    assert "objects_read" not in without["columns"] and "declarations" not in without
    assert without.flat().items() < constant.flat().items()
    assert "objects_read" not in ec.compare(constant, without)["atomic_id"]


@pytest.mark.slow
def test_an_added_metric_is_shown_where_it_is_not_registered(with_toy, tmp_path):
    assert "objects read" in str(with_toy[0])
    assert ec.compare(*with_toy)["atomic_id"]["objects_read"]["mean"] > 0.5
    assert "ID objects read" in ec.table(with_toy, "markdown", metrics="objects_read")
    markdown, page = ec.report(with_toy, tmp_path)
    assert "### objects read" in markdown.read_text("utf-8")
    assert "with every attribute read rightly" in page.read_text("utf-8")


@pytest.mark.slow
def test_a_metric_is_added_to_questions(textured):
    said_no = Metric("said_no", "said no", "It is no.", score=lambda asked: asked.reply == "no")
    with temporary_registry():
        register_metric("vqa", said_no)
        chance, no = (ec.ask(name, textured, "vqa") for name in ("chance", "no-change"))
    gain = ec.compare(chance, no)["clevrtex_cood"]["said_no"]
    assert gain["mean"] == pytest.approx(1 - chance.flat()["clevrtex_cood/said_no"])


def test_a_faulty_metric_is_refused(tiny_original):
    with temporary_registry():
        with pytest.raises(ec.InputError, match="already have a sgia"):
            register_metric("objects", replace(toy_metric.METRIC, name="sgia"))
        with pytest.raises(ec.InputError, match="needs a function"):
            register_metric("objects", replace(toy_metric.METRIC, score=None))
        register_metric("objects", replace(toy_metric.METRIC, score=lambda pair: float("nan")))
        with pytest.raises(ec.InputError, match="objects_read must be from 0 to 1, not nan"):
            ec.run(ec.baseline("constant"), tiny_original)
