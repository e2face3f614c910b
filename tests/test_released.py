"""What a release stored still opens and gives its figures, and a seed still gives its rows."""

import json
import shutil

import evaluate
import numpy as np
import pytest
import torch
from datasets import load_dataset
from released import pin
from safetensors.torch import load_file
from support import ROOT, require_blender, stored_rows

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.language.programs import ANSWERS

pytestmark = pytest.mark.floors

SAMPLES = ROOT / "tests/released/3817934"
PAIRS, IMAGES = SAMPLES / "editclevr", SAMPLES / "clevrtex"
EXPECTED = json.loads((SAMPLES / "expected.json").read_bytes())


def assert_same_figures(result, name):
    released = ec.Result.load(SAMPLES / f"{name}.json")
    assert {k: result.flat()[k] for k in released.flat()} == pytest.approx(
        released.flat(), abs=1e-6
    )
    for suite, figures in released.suites.items():
        for metric, old in figures.items():
            new = result.suites[suite][metric]
            assert new["n"] == old["n"]
            if old["ci_low"] < old["ci_high"]:  # one without width was wrong
                assert new == pytest.approx(old, abs=1e-6)
    for column, old in released["columns"].items():
        new = result["columns"][column]
        if column == "sgia_all":  # which the release gave for edits alone
            new = [None if was is None else now for was, now in zip(old, new, strict=True)]
        assert new == (old if column == "suites" else pytest.approx(old, abs=1e-5))


@pytest.mark.parametrize(
    ("folder", "config", "rows"), [(PAIRS, "cogent_ood_core", 1), (IMAGES, "clevrtex_cood", 2)]
)
def test_datasets_load_and_are_sound(folder, config, rows):
    if folder == IMAGES:
        require_blender()
    assert len(load_dataset(str(folder), config, split="test")) == rows
    assert ec.validate(folder) == []


@pytest.mark.parametrize(
    ("file", "data"),
    [("pixels.submission", PAIRS), ("regions.submission", PAIRS), ("answers.parquet", IMAGES)],
)
def test_submissions_score_as_they_did(file, data):
    options = {"probe_c": "auto"} if data == PAIRS else {}
    assert_same_figures(ec.score(SAMPLES / file, data, **options), file.partition(".")[0])


def test_the_saved_scorer_scores_as_it_did():
    scorer = ec.Scorer.load(SAMPLES / "scorer.safetensors", PAIRS)
    assert_same_figures(scorer.score(ec.baseline("pixels")), "pixels")


def test_results_print_compare_and_make_reports(tmp_path):
    paths = [SAMPLES / f"{name}.json" for name in ("pixels", "regions", "answers")]
    assert "0.966 [0.952, 0.981]" in str(ec.Result.load(paths[0]))
    assert "0.726 [0.690, 0.762]" in str(ec.Result.load(paths[2]))
    assert ec.compare(*paths[:2])["atomic_id"]["tfa"]["mean"] == -0.5
    written = {path.name: path for path in ec.report(paths, tmp_path, data=PAIRS)}
    assert "data:image" in written["report.html"].read_text("utf-8") and "vqa.md" in written


def test_checkpoints_compute_what_they_did():
    for name, values in pin.model_outputs(SAMPLES).items():
        assert values == pytest.approx(EXPECTED["models"][name], abs=1e-4), name


def test_an_unfinished_run_ends_where_the_release_ended_it(tmp_path):
    folder = shutil.copytree(SAMPLES / "unfinished-run", tmp_path / "run")
    resumed = load_file(pin.train_tiny_slots(PAIRS, folder) / "model.safetensors")
    released = load_file(SAMPLES / "slot-attention/model.safetensors")
    # Softmax ignores these two, so their gradients are rounding errors, which Adam magnifies.
    for name in set(released) - {"attention.slot_norm.bias", "decoder.5.bias"}:
        torch.testing.assert_close(resumed[name], released[name], atol=5e-5, rtol=0)


def test_the_installed_metric_scripts_give_their_figures():
    pairs = load_dataset(str(PAIRS), "cogent_ood", split="test")
    questions = load_dataset(str(IMAGES), "clevrtex_cood", split="test")[0]["questions"]
    for name, inputs in {
        "editclevr_sgia": {"predictions": pin.with_changes(pairs), "references": pairs},
        "clevrtex_vqa": {"predictions": ["yes"] * 42, "references": questions},
    }.items():
        scores = evaluate.load(str(SAMPLES / f"{name}.py")).compute(**inputs)
        expected = EXPECTED["metrics"][name]
        assert {key: scores[key] for key in expected} == pytest.approx(expected)


def test_seeds_plan_the_same_pairs():
    assert pin.planned_pairs() == EXPECTED["pairs"]


def test_seeds_plan_the_same_images_and_questions():
    require_blender()
    assert pin.planned_images() == EXPECTED["images"]


def test_the_answers_keep_their_class_ids():
    assert list(ANSWERS) == EXPECTED["answers"]


def test_the_same_settings_render_the_same_row(tiny):
    old, new = stored_rows(PAIRS, "val")[0], stored_rows(tiny, "val")[0]
    for column in set(old) - {"checksum"}:
        if column.startswith("image"):  # processors differ in the last bit of a few paths
            assert (np.abs(old[column] - new[column].astype(int)) > 1).mean() < 0.005
        else:
            assert np.array_equal(old[column], new[column]), column


def test_a_released_folder_grows_and_keeps_its_rows(tmp_path):
    folder = shutil.copytree(PAIRS, tmp_path / "editclevr")
    assert ec.build(folder, engine="fast", scale=0.002, splits=["val"]) == {"val": 2}
    assert next(open_source(folder).rows("val")) == next(open_source(PAIRS).rows("val"))
    assert ec.validate(folder) == []
