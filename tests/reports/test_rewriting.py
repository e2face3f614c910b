"""Writing a report into a folder that holds one."""

import shutil

import pytest
from matplotlib.figure import Figure
from support import ROOT

import editclevr_hf as ec

RESULTS = ROOT / "tests/released/3817934"


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.slow
def test_the_old_report_goes_whole_and_the_users_files_stay(tmp_path, monkeypatch):
    save = Figure.savefig

    def save_small(figure, file, **options):
        save(figure, file, **options | {"dpi": 20})

    monkeypatch.setattr(Figure, "savefig", save_small)
    folder, data = tmp_path / "report", RESULTS / "editclevr"
    pixels = ec.Result.load(RESULTS / "pixels.json")
    ec.report([pixels, RESULTS / "answers.json"], folder, data=data)
    old = names_in(folder)
    shutil.copy(folder / "failure_causes.pdf", folder / "for_the_paper.pdf")
    shutil.copy(folder / "report.md", folder / "first_report.md")
    (folder / "failure_causes.png").write_bytes(b"drawn again by hand")
    users = {"for_the_paper.pdf", "first_report.md", "failure_causes.png"}

    without_failures = ec.Result(pixels | {"failures": {}})
    ec.report(without_failures, folder, data=data)
    ec.report(without_failures, tmp_path / "fresh", data=data)
    fresh = names_in(tmp_path / "fresh")
    assert {"vqa.md", "id_against_cood.png", "failure_causes.pdf"} <= old - fresh
    assert names_in(folder) == fresh | users
