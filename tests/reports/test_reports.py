import json
import re

import numpy as np
import pytest
from support import ROOT, editclevr

import editclevr_hf as ec
from editclevr_hf.reports.figures import figures_of

ODD_NAME = "<b>mine</b> | *v2*\n"


@pytest.fixture(scope="module")
def results(built):
    limits = {"val": 0, "test_hard": 0, "test_noop": 4, "test_id": 32}
    return [
        ec.run(ec.baseline(name), built, model=model, limits=limits)
        for name, model in (("pixels", ODD_NAME), ("ground-truth", None))
    ]


def test_compare_is_paired(results, tmp_path, capsys):
    pixels, truth = results
    gain = ec.compare(pixels, truth)["atomic_id"]["sgia"]
    assert gain["mean"] == pytest.approx(1 - pixels.flat()["atomic_id/sgia"]) and gain["ci_low"] > 0
    same = ec.compare(pixels, pixels)["atomic_id"]["cls"]
    assert (same["ci_low"], same["ci_high"], same["n"]) == (0, 0, 32)
    pixels.save(tmp_path / "a.json")
    truth.save(tmp_path / "b.json")
    assert editclevr("compare", tmp_path / "a.json", tmp_path / "b.json") == 0
    assert re.search(r"atomic_id +SGIA +32 .*\*", capsys.readouterr().out)


@pytest.mark.parametrize("other", [{"dataset_digest": "0" * 16}, {"protocol": "authors"}])
@pytest.mark.slow
def test_unlike_results_are_never_set_against_each_other(results, tmp_path, other):
    unlike = ec.Result(results[1] | other)
    with pytest.raises(ec.InputError, match="cannot be compared"):
        ec.compare(results[0], unlike)
    markdown, html = ec.report([results[0], unlike], tmp_path)
    assert markdown.read_text().count("Table 1") == html.read_text().count("Leaderboard") == 2


@pytest.mark.slow
def test_the_report_ranks_illustrates_and_keeps_names_as_text(results, tmp_path):
    markdown, html = (path.read_text() for path in ec.report(results, tmp_path))
    assert markdown.index("| ground-truth") < markdown.index("mine")
    for text in (markdown, html):
        assert "iou matching" in text and "SGIA (all): ground-truth on atomic_id" in text
    assert r"&lt;b&gt;mine&lt;/b&gt; \| \*v2\*  |" in markdown
    assert "<b>mine" not in html and " read as " in html
    assert {source[:5] for source in re.findall(r'(?:src|href)="(.*?)"', html)} == {"data:"}


@pytest.mark.slow
def test_only_our_own_files_are_replaced(results, tmp_path):
    (mine := tmp_path / "report.md").write_text("mine")
    for write in (lambda: ec.report(results, tmp_path), lambda: results[0].save(mine)):
        with pytest.raises(ec.InputError, match="left alone"):
            write()
    assert mine.read_text() == "mine"


def test_a_result_file_comes_back_whole_or_is_refused(results, tmp_path):
    results[0].save(path := tmp_path / "result.json")
    assert ec.Result.load(path) == results[0]
    for text, cause in [
        (path.read_text()[:500], "not a result file"),
        (json.dumps(results[0] | {"format_version": 99}), "upgrade"),
        ("[]", "no format version"),
    ]:
        path.write_text(text)
        with pytest.raises(ec.InputError, match=cause):
            ec.Result.load(path)


@pytest.mark.slow
def test_the_report_draws_its_figures_and_defines_its_metrics(results, tmp_path):
    _, html = ec.report(results[0], tmp_path)
    for name in ("id_against_ood", "by_edit_factor", "failure_causes", "probe_confusion_1"):
        assert (tmp_path / f"{name}.png").exists() and b"/Type3" not in (
            tmp_path / f"{name}.pdf"
        ).read_bytes()
    page = html.read_text()
    assert (
        "<dt>EOA</dt>" in page and "n = 32" in page and "(edited)" in page and " moved" not in page
    )
    counts = np.array(results[1]["confusion"]["atomic_id"]["color"]["counts"])
    assert counts.trace() == counts.sum() > 3 * 32


def test_a_result_gives_frames_of_its_figures_and_its_pairs(results):
    figures, pairs = results[0].to_pandas(), results[0].rows_to_pandas()
    assert list(figures) == ["suite", "metric", "mean", "ci_low", "ci_high", "n"]
    mean = figures.set_index(["suite", "metric"])["mean"]["atomic_id", "sgia"]
    assert mean == pairs[pairs["pair_id"].str.startswith("test_id")]["sgia"].mean()


def test_a_table_keeps_names_as_text_and_bolds_the_best_of_ours(results, tmp_path, capsys):
    odd = ec.Result(results[0] | {"model": r"=[a]_\b{%}"})
    latex = ec.table([odd, results[1]], metrics=["sgia", "ned"], paper=True)
    assert r"={[}a]\_\textbackslash{}b\{\%\} & 0." in latex and r"\toprule" in latex
    assert r"ground-truth & \textbf{1.000}" in latex and "with strict matching" in latex
    assert r"dinov2-oracle (paper) & 0.691 & 0.067 & 0.135 \\" in latex
    odd.save(path := tmp_path / "odd.json")
    assert editclevr("table", path, "--format", "csv") == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("'=")
    with pytest.raises(ec.InputError, match="Did you mean 'sgia'"):
        ec.table(results, metrics="sgai")


@pytest.mark.slow
def test_the_figures_leave_no_suite_out(plus_and_tex):
    figures = dict(
        figures_of([ec.run(ec.baseline("constant"), plus_and_tex, limits={"editclevr_tex": 0})])
    )
    shown = [text.get_text() for text in figures["suites"].legends[0].get_texts()]
    assert len(shown) == 5 and "failure_causes_part2" in figures


def test_a_table_of_replies_shows_false_alarms_by_default():
    table = ec.table(ROOT / "tests/released/2f3115f/changes.json", "csv")
    assert "no_edit/false_alarm" in table and "hard_distractor" not in table
