"""A folder remembers how it was made, and never mixes rows that are scored together."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support import EDITCLEVR, checksums, editclevr, stored_rows

import editclevr_hf as ec
from editclevr_hf.builder.folder import Folder
from editclevr_hf.builder.generate.requests import plan_requests
from editclevr_hf.builder.generate.settings import RenderOptions
from editclevr_hf.data.manifest import Settings
from editclevr_hf.hub.download import open_source

OPTIONS = {"seed": 3, "samples": 1, "noise": "fresh", "noop_jitter": True}
MADE_WITH = Settings("fast", seed=3, samples=1, noise="fresh")
SMALL = {"scale": 0.0001, "workers": 1}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("remembers") / "editclevr"
    ec.build(path, splits=["train", "test_noop"], **OPTIONS, **SMALL)
    return path


@pytest.fixture
def folder(original, tmp_path):
    """One pair each of `train` and `test_noop`, made with no default but the engine."""
    return Path(shutil.copytree(original, tmp_path / "editclevr"))


def stored_settings(folder):
    return {name: split.settings for name, split in open_source(folder).manifest.splits.items()}


def planned(folder, benchmark="editclevr", splits=None, **options):
    """The settings that a build would use, without its rendering."""
    spec = ec.Spec.load(benchmark)
    requests = plan_requests(Folder(folder), spec, splits, 0.0001, RenderOptions(**options))
    return {name: request.settings for name, request in requests.items()}


def relabel(folder, split, **settings):
    """Make the manifest say that a split has other settings, as an earlier release allowed."""
    path = folder / "editclevr.json"
    manifest = json.loads(path.read_bytes())
    manifest["splits"][split]["settings"] |= settings
    path.write_text(json.dumps(manifest))


def test_a_new_folder_has_the_fast_engine_shared_noise_and_jitter(tmp_path):
    settings = planned(tmp_path)
    assert settings["train"] == Settings("fast", seed=0, samples=4, noise="shared")
    assert settings["test_noop"] == replace(settings["train"], noop_jitter=True)
    assert set(planned(tmp_path, "clevrtex").values()) == {Settings("fast", 0, 4, noise="fresh")}


@pytest.mark.slow
def test_it_grows_and_gains_splits_and_benchmarks_with_no_option(folder):
    ec.build(folder, scale=0.0002, workers=1)
    ec.build(folder, benchmark="editclevr_plus", splits=["swap"], **SMALL)
    settings = stored_settings(folder)
    assert settings.pop("test_noop") == replace(MADE_WITH, noop_jitter=True)
    assert set(settings.values()) == {MADE_WITH} and {"val", "swap"} <= set(settings)
    assert len(checksums(folder, "train")) == 2 and ec.validate(folder) == []
    assert planned(folder, "editclevr_tex")["tex_cood"] == MADE_WITH
    assert set(planned(folder, "clevrtex").values()) == {MADE_WITH}


@pytest.mark.slow
def test_unfinished_rows_are_enough_to_remember(tmp_path):
    options = {"splits": ["val"], "scale": 0.026, "workers": 1}  # two jobs, of 25 rows and of one
    assert ec.build(tmp_path, **options, **OPTIONS, shard=(0, 2)) == {}
    assert planned(tmp_path)["train"] == MADE_WITH
    with pytest.raises(ec.InputError, match="val has the noise fresh"):
        ec.build(tmp_path, noise="shared", splits=["train"], **SMALL)
    assert ec.build(tmp_path, **options, shard=(1, 2)) == {"val": 26}
    assert stored_settings(tmp_path) == {"val": MADE_WITH}


@pytest.mark.slow
def test_a_replaced_split_changes_only_what_was_asked(folder):
    ec.build(folder, splits=["test_noop"], seed=4, samples=2, **SMALL)
    replaced = replace(MADE_WITH, seed=4, samples=2, noop_jitter=True)
    assert stored_settings(folder)["test_noop"] == replaced
    grown = planned(folder)
    assert (grown["train"], grown["val"], grown["test_noop"]) == (MADE_WITH, MADE_WITH, replaced)


@pytest.mark.parametrize(
    "option", [{"engine": "cycles"}, {"noise": "shared"}, {"like_paper": True}]
)
@pytest.mark.parametrize(
    "target", [{}, {"splits": ["val"]}, {"splits": ["train"]}, {"benchmark": "editclevr_plus"}]
)
def test_a_mix_that_would_be_scored_together_is_refused_before_any_work(folder, option, target):
    files = set(folder.rglob("*.parquet"))
    with pytest.raises(ec.InputError, match="would be scored together"):
        ec.build(folder, **option, **target, **SMALL)
    assert set(folder.rglob("*.parquet")) == files


def test_rows_that_are_scored_apart_or_all_replaced_may_differ(folder):
    assert planned(folder, "clevrtex", engine="cycles")["clevrtex_cood_test"].samples == 8
    assert planned(folder, "editclevr_plus", samples=2)["swap"].samples == 2
    ec.build(folder, splits=["train", "test_noop"], noise="shared", **SMALL)
    assert {settings.noise for settings in stored_settings(folder).values()} == {"shared"}


def test_train_keeps_the_noise_of_the_plus_that_it_reads(folder):
    ec.build(folder, benchmark="editclevr_plus", splits=["swap"], **SMALL)
    with pytest.raises(ec.InputError, match="swap has the noise fresh"):
        ec.build(folder, splits=["train", "test_noop"], noise="shared", **SMALL)


def test_a_folder_that_already_mixes_grows_each_split_as_it_was(folder):
    relabel(folder, "test_noop", engine="cycles", noise="shared", noop_jitter=False)
    grown = planned(folder)
    assert grown["test_noop"] == replace(MADE_WITH, engine="cycles", noise="shared")
    assert grown["train"] == grown["val"] == MADE_WITH


def test_plus_beside_the_authors_release_is_rendered_as_theirs_was(folder):
    for split in ("train", "test_noop"):
        relabel(folder, split, engine="authors")
    settings = planned(folder, "editclevr_plus")
    assert "train" not in settings
    assert settings["swap"] == Settings("cycles", samples=8, noise="shared")
    with pytest.raises(ec.InputError, match="train has the engine cycles"):
        planned(folder, "editclevr_plus", engine="fast")


def test_only_a_noise_that_a_spec_states_can_contradict_the_folder(folder, tmp_path, capsys):
    assert editclevr("spec", "editclevr") == 0
    path, text = tmp_path / "mine.toml", capsys.readouterr().out
    for unstated in (text, EDITCLEVR.to_toml()):
        path.write_text(unstated + "[splits.more]\nsize = 1")
        ec.build(folder, spec=path, splits=["more"], **SMALL)
        assert stored_settings(folder)["more"].noise == "fresh"
    path.write_text('noise = "shared"\n' + path.read_text())
    with pytest.raises(ec.InputError, match="train has the noise fresh"):
        ec.build(folder, spec=path, splits=["more"], **SMALL)


def test_the_folders_spec_tells_its_noise(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder.parent)
    assert ec.Spec.load("./editclevr").noise == ec.Spec.load(Path("editclevr")).noise == "fresh"
    assert ec.Spec.load("editclevr").noise == "shared"
    assert editclevr("spec", "./editclevr") == 0
    assert 'noise = "fresh"' in capsys.readouterr().out


@pytest.mark.parametrize("suite", ["no_edit", "swap"])
def test_a_stream_takes_the_folders_settings(folder, monkeypatch, suite):
    monkeypatch.chdir(folder.parent)
    row = next(iter(ec.fresh_pairs(suite, spec="editclevr")))
    assert row["samples"] == 1 and row["seed_before"] != row["seed_after"]
    assert (row["camera_before"] != row["camera_after"]) == (suite == "no_edit")
    with_seed_3 = next(iter(ec.fresh_pairs(suite, seed=3)))
    assert with_seed_3["pair_id"] == row["pair_id"] and with_seed_3["samples"] == 4


@pytest.mark.slow
def test_plus_brings_the_split_of_its_probes_if_that_is_missing(tmp_path):
    options = {"benchmark": "editclevr_plus", "splits": ["swap"], "workers": 1}
    assert ec.build(tmp_path, scale=0.0001, **options, **OPTIONS) == {"train": 1, "swap": 1}
    assert ec.build(tmp_path, scale=0.0002, seed=4, **options) == {"swap": 1}
    assert stored_settings(tmp_path) == {"train": MADE_WITH, "swap": replace(MADE_WITH, seed=4)}
    assert stored_rows(tmp_path, "train")[0]["suite"] == "atomic_id"
