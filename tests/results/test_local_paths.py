"""A result names no folder of the user's, and its report still finds the frames."""

import json

import pytest
from support import ROOT, python

import editclevr_hf as ec
from editclevr_hf.results.local_paths import without_paths


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("/home/ann/runs/vit/", "vit"),
        ("/home/Ann Lee/runs/vit", "vit"),
        ("~/runs/vit", "vit"),
        ("../../home/ann/vit", "vit"),
        (r"C:\Users\ann\vit", "vit"),
        ("kmeans:/data/ann/vit, layer 6", "kmeans:vit, layer 6"),
        ("--from=/data/ann/a.pt --to /data/ann/b.pt", "--from=a.pt --to b.pt"),
    ],
)
def test_a_path_is_cut_to_its_last_part(text, public):
    assert without_paths({"nested": [text], text: 1}) == {"nested": [public], public: 1}


@pytest.mark.parametrize(
    "text", ["facebook/dinov2-base", "https://example.org/a/b", "a / b / c", "/think", "runs/a/b"]
)
def test_other_text_is_kept(text):
    assert without_paths(text) == text


@pytest.mark.slow
def test_results_and_reports_hold_no_path_and_the_gallery_has_pictures(tiny, tmp_path):
    def encoder(images, masks):
        return ec.baseline("constant").encoder(images, masks)

    encoder.name, encoder.details = str(tmp_path / "vit"), {"weights": tmp_path / "vit.pt"}
    result = ec.run(ec.Oracle(encoder), tiny, limits={"test_cogent": 0, "test_hard": 0})
    assert (result["model"], result["details"]) == ("vit", {"weights": "vit.pt"})
    here = ec.report(result, tmp_path / "here")[1]

    elsewhere = tmp_path / "elsewhere"
    result.save(elsewhere / "mine.json")
    python("-m", "editclevr_hf", "report", "mine.json", cwd=elsewhere)
    for page in (here, elsewhere / "report/report.html"):
        assert "data:image" in page.read_text("utf-8")
    for path in (here, here.with_suffix(".md"), elsewhere / "mine.json"):
        assert tmp_path.name not in path.read_text("utf-8")


def test_an_old_result_is_upgraded_and_loses_its_path(tmp_path):
    stored = json.loads((ROOT / "tests/released/3817934/pixels.json").read_bytes())
    (tmp_path / "old.json").write_text(json.dumps(stored | {"dataset": "/home/ann/editclevr"}))
    result = ec.Result.load(tmp_path / "old.json")
    assert result["dataset"] == "editclevr" and result["suites"] == stored["suites"]
    assert (result["format_version"], result["task"], result["noise"]) == (2, "objects", "fresh")
    assert result["seed"] is None and result["fitted_on"]["train"]["pairs"] == 4
    assert result["suite_splits"]["cogent_ood_core"]["test"] == ["test_cogent"]

    today = ec.run(ec.baseline("pixels"), ROOT / "tests/released/3817934/editclevr")
    assert ec.compare(result, today)["atomic_id"]["sgia_all"]["mean"] == 0
