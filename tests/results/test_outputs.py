"""What `run` and `score` write is never lost, and never another run's."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import editclevr, start_editclevr

import editclevr_hf as ec
from editclevr_hf.cli import model_commands


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def models_in(folder, data):
    """Each result's model, once its own submission has given the same figures."""
    found = {}
    for path in sorted(folder.glob("*.json")):
        result = ec.Result.load(path)
        assert ec.score(path.with_suffix(".submission"), data)["suites"] == result["suites"]
        found[path.stem] = result["model"]
    return found


def test_a_second_run_keeps_the_first_ones_files(tiny_original, tmp_path, capsys):
    line = "--data", tiny_original, "-o", "mine.json"
    for model in ("pixels", "constant", "constant"):
        assert editclevr("run", model, *line) == 0
    assert f"mine.json is kept as {Path('earlier/mine-1.json')}" in capsys.readouterr().err
    assert models_in(tmp_path, tiny_original) == {"mine": "constant"}
    assert models_in(tmp_path / "earlier", tiny_original) == {"mine-1": "pixels"}
    assert editclevr("score", "mine.submission", *line, "--probe-c", 5) == 0
    assert ec.Result.load("earlier/mine-2.json")["probe_c"] == "auto"


def test_saving_over_another_result_keeps_it(tiny_original, tmp_path):
    first, second = (ec.run(ec.baseline(name), tiny_original) for name in ("random", "constant"))
    for result in (first, second, second):
        result.save("mine.json")
    assert ec.Result.load("mine.json") == second
    assert [ec.Result.load(path) for path in tmp_path.glob("earlier/*")] == [first]


@pytest.mark.slow
def test_two_runs_at_once_both_keep_their_own(tiny_original, tmp_path):
    line = "--data", tiny_original, "-o", "mine.json"
    runs = [start_editclevr("run", model, *line) for model in ("pixels", "ground-truth")]
    assert [run.wait() for run in runs] == [0, 0]
    found = models_in(tmp_path, tiny_original) | models_in(tmp_path / "earlier", tiny_original)
    assert sorted(found.values()) == ["ground-truth", "pixels"]


def test_names_with_dots_and_colons_get_their_own_submissions(tiny_original, tmp_path):
    names = ["lr0.01", "lr0.1", "run:12:30"]
    for name in names:
        assert editclevr("run", "constant", "--data", tiny_original, "-o", name) == 0
    assert sorted(path.stem for path in tmp_path.glob("*.submission")) == names
    assert editclevr("score", "run:12:30.submission", "--data", tiny_original) == 0


@pytest.mark.slow
def test_a_pipe_that_cannot_encode_delta_gets_the_table(tiny_original):
    line = sys.executable, "-m", "editclevr_hf", "run", "constant", "--data", tiny_original
    piped = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"SGIA" in subprocess.check_output([*line, "--name", "\u4e2d", "-o", "a"], env=piped)
    assert ec.Result.load("a")["model"] == "\u4e2d"


def test_the_result_is_saved_before_anything_is_printed(tiny_original, monkeypatch):
    def closed(*arguments, **options):
        raise BrokenPipeError

    monkeypatch.setattr(model_commands, "print", closed, raising=False)
    assert editclevr("run", "constant", "--data", tiny_original, "-o", "a.json") == 1
    assert editclevr("score", "a.submission", "--data", tiny_original, "-o", "b.json") == 1
    assert ec.Result.load("a.json") == ec.Result.load("b.json")


def exhaust_numpy(images):
    return bytearray(2**60)


def exhaust_torch(images):
    import torch

    return torch.empty(2**58)


@pytest.mark.parametrize("encoder", ["exhaust_numpy", "exhaust_torch"])
def test_running_out_of_memory_takes_one_line(tiny_original, capsys, encoder):
    assert editclevr("run", f"test_outputs:{encoder}", "--data", tiny_original) == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("editclevr: error: out of memory")


def test_notes_follow_the_packages_logger(tiny_original, caplog, capsys):
    assert editclevr("run", "constant", "--data", tiny_original) == 0
    assert "The result is in" in caplog.text and "The result is in" in capsys.readouterr().err
    with caplog.at_level("WARNING", "editclevr_hf"):
        assert editclevr("run", "constant", "--data", tiny_original) == 0
    assert capsys.readouterr().err == ""
