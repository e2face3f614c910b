import json
import re

import pytest
from support import editclevr

import editclevr_hf as ec

ODD_NAME = "<b>mine</b> | *v2*\n"


@pytest.fixture(scope="module")
def results(built):
    limits = {"val": 0, "test_hard": 0, "test_noop": 4, "test_id": 32}
    return [
        ec.run(ec.baseline(name), built, model=model, probe_c="auto", limits=limits)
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
def test_unlike_results_are_never_set_against_each_other(results, tmp_path, other):
    unlike = ec.Result(results[1] | other)
    with pytest.raises(ec.InputError, match="cannot be compared"):
        ec.compare(results[0], unlike)
    markdown, html = ec.report([results[0], unlike], tmp_path)
    assert markdown.read_text().count("Table 1") == html.read_text().count("Leaderboard") == 2


def test_the_report_ranks_illustrates_and_keeps_names_as_text(results, tmp_path):
    markdown, html = (path.read_text() for path in ec.report(results, tmp_path))
    assert markdown.index("ground-truth") < markdown.index("mine")
    assert r"&lt;b&gt;mine&lt;/b&gt; \| \*v2\*  |" in markdown
    assert "<b>mine" not in html and " read as " in html
    assert {source[:5] for source in re.findall(r'(?:src|href)="(.*?)"', html)} == {"data:"}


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
