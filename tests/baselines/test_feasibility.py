"""A CPU starts no training that would take weeks, or that cannot learn."""

import itertools
import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from support import ROOT, editclevr

import editclevr_hf as ec
from editclevr_hf.baselines import feasibility, timing
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.recipes import RECIPES
from editclevr_hf.baselines.vqa.recipes import RECIPES as STUDY_RECIPES

CPU = Hardware(torch.device("cpu"), "float32")
DURATION = r"would take (about [\d,]+ (years|days|hours|minutes)|a minute or two)"


def record_of(folder):
    return json.loads((folder / "training.json").read_bytes())


@pytest.mark.parametrize(
    "model, recipe, steps",
    [
        ("slot-attention", "paper", None),
        ("slot-attention", "small", 3_000),
        ("slot-attention", "small", None),
        ("dinosaur", "paper", None),
        ("dinosaur", "small", None),
        ("dinosaur", "anchored", None),
    ],
)
@pytest.mark.slow
def test_train_says_what_it_would_take_and_writes_nothing(
    model, recipe, steps, tiny_original, tmp_path
):
    options = {"recipe": recipe, "steps": steps, "device": "cpu", "cache": tmp_path / "cache"}
    with pytest.raises(ec.InputError, match=f"{DURATION}.*Use --recipe cpu"):
        ec.train(model, tiny_original, tmp_path / "run", **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "options, models",
    [
        ({"representations": ["oracle", "dinov2-resized"]}, "10 models"),
        ({"representations": ["dinosaurv2"], "steps": 4}, "5 models"),  # the slots are still long
        ({"recipe": "small", "variants": ["medium"]}, "7 models"),
    ],
)
@pytest.mark.slow
def test_the_study_says_what_it_would_take_and_writes_nothing(
    options, models, tiny_original, tmp_path
):
    with pytest.raises(ec.InputError, match=f"{models} .*{DURATION}.*Use --recipe cpu"):
        ec.study(tiny_original, tmp_path, depths=[2], device="cpu", cache=tmp_path, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.skipif(torch.accelerator.is_available(), reason="the script would take the GPU")
def test_the_script_of_the_papers_table_stops_without_a_traceback(tiny_original, tmp_path):
    line = [sys.executable, ROOT / "baselines/slot_models.py", tiny_original]
    ended = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 1 and "Use --recipe cpu" in ended.stderr
    assert "Traceback" not in ended.stderr and list(tmp_path.iterdir()) == []


def test_a_gpu_the_cpu_recipe_and_a_trial_are_not_timed(tmp_path, monkeypatch):
    monkeypatch.delattr(timing, "_seconds_to_train")
    gpu = Hardware(torch.device("cuda:0"), "bfloat16")
    paper, cpu = RECIPES["dinosaurv2"]["paper"], RECIPES["dinosaurv2"]["cpu"]
    trial = replace(paper, schedule=paper.schedule.resized(feasibility.MAX_TRIAL_STEPS))
    for name, recipe, hardware in [("paper", paper, gpu), ("cpu", cpu, CPU), ("paper", trial, CPU)]:
        feasibility.require_feasible_training("dinosaurv2", name, recipe, tmp_path, hardware, "")
        study = replace(STUDY_RECIPES[name], schedule=recipe.schedule)
        cells = [("dinosaurv2", 2)]
        feasibility.require_feasible_study(name, study, recipe, [tmp_path], cells, hardware)


@pytest.mark.slow
def test_force_starts_a_run_which_then_resumes_without_it(tiny_original, tmp_path, monkeypatch):
    monkeypatch.setattr(feasibility, "MAX_TRIAL_STEPS", 1)
    line = ["train", "slot-attention", "--data", tiny_original, "--device", "cpu", "-o", tmp_path]
    line += ["--recipe", "small", "--steps", 2, "--batch-size", 2]
    assert editclevr(*line) == 1
    save = Run.save

    def save_and_stop(run, model, optimization, log):
        save(run, model, optimization, log)
        if log:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Run, "save", save_and_stop)
        assert editclevr(*line, "--force") == 130
    assert record_of(tmp_path)["steps_done"] == 1
    assert editclevr(*line) == 0
    assert record_of(tmp_path)["steps_done"] == 2


def test_the_estimate_scales_a_timed_pass_to_the_schedule(monkeypatch):
    clock = itertools.count(step=0.5)  # every pass seems to take half a second, for one row
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    recipe = replace(RECIPES["slot-attention"]["small"], schedule=Schedule(100_000, 64, 1.0))
    state = torch.get_rng_state()
    seconds = timing.seconds_to_train_slots(recipe, CPU)
    assert seconds == 0.5 * 64 * 100_000 and timing.in_words(seconds) == "about 37 days"
    assert torch.equal(state, torch.get_rng_state())


def test_a_users_backbone_is_timed_on_its_own_tokens(tiny_vit):
    recipe = replace(RECIPES["dinosaur"]["paper"], backbone=tiny_vit)
    assert timing.token_shape(recipe, CPU) == (64, 24)


@pytest.mark.slow
@pytest.mark.parametrize("data, variant", [("tiny_original", None), ("textured", "super_hard")])
def test_dinosaur_subtracts_the_floor_only_where_there_is_one(
    data, variant, tiny_vit, tmp_path, request
):
    options = {"recipe": "cpu", "variant": variant, "backbone": tiny_vit, "steps": 0, "frames": 4}
    for _ in ("starts", "resumes"):
        ec.train("dinosaur", request.getfixturevalue(data), tmp_path, **options)
    assert ("centred" in record_of(tmp_path)["architecture"]) == (variant is None)


@pytest.mark.slow
def test_slot_attentions_cpu_recipe_refuses_floors_that_differ(textured, tmp_path):
    with pytest.raises(ec.InputError, match=r"same floor.*Train dinosaur with --recipe cpu"):
        ec.train("slot-attention", textured, tmp_path, recipe="cpu", variant="super_hard")
    assert list(tmp_path.iterdir()) == []
