import json
import os
from pathlib import Path

import numpy as np
import pytest
from datasets import ClassLabel, get_dataset_config_names, load_dataset
from huggingface_hub import DatasetCard
from PIL import Image
from support import checksums, editclevr, start_editclevr, wait_until

import editclevr_hf as ec
from editclevr_hf.builder.generate.requests import scaled_size
from editclevr_hf.hub.download import open_source


@pytest.mark.floors
def test_every_config_loads_with_stock_datasets(built):
    sizes = {
        config: load_dataset(str(built), config).num_rows
        for config in get_dataset_config_names(str(built))
    }
    core = load_dataset(str(built), "cogent_ood", split="test").filter(lambda row: row["ood_core"])
    assert sizes == {
        "default": {"train": 160, "val": 16, "test_id": 48}
        | {f"test_{s}": 32 for s in ("noop", "hard", "cogent")},
        "atomic_id": {"train": 160, "val": 16, "test": 48},
        **{config: {"test": 32} for config in ("no_edit", "hard_distractor", "cogent_ood")},
        "cogent_ood_core": {"test": len(core)},
    }
    assert isinstance(core.features["edit_factor"], ClassLabel)
    row = next(iter(load_dataset(str(built), "cogent_ood_core", split="test", streaming=True)))
    assert row["pair_id"] == core[0]["pair_id"] and row["image_after"].mode == "RGB"
    assert np.asarray(row["mask_before"]).max() == len(row["objects_before"])


@pytest.mark.floors
def test_a_splits_folder_loads_as_plain_parquet(built):
    rows = load_dataset("parquet", data_dir=str(built / "data/val"), split="train")
    assert list(rows["checksum"]) == checksums(built, "val")


@pytest.mark.floors
def test_collate_keeps_what_a_transform_made_of_the_images(built):
    def scale(batch):
        return batch | {"image_after": [np.asarray(one) / 255 for one in batch["image_after"]]}

    rows = load_dataset(str(built), "no_edit", split="test").select(range(2))
    plain, scaled = (ec.collate(list(one)) for one in (rows, rows.with_transform(scale)))
    assert np.allclose(scaled["image_after"], plain["image_after"] / 255)
    assert scaled["image_before"].equal(plain["image_before"])


def test_the_card_has_real_counts_and_credit(built):
    card = DatasetCard.load(built / "README.md")
    assert card.data.license == "cc-by-4.0"
    assert "`train` 160, `val` 16, `test` 48" in card.text
    assert "Karnam" in card.text and "engine fast" in card.text


def test_rows_do_not_depend_on_scale_or_workers(built, tiny):
    assert checksums(tiny, "train") == checksums(built, "train")[:20]


@pytest.mark.slow
def test_a_larger_scale_renders_only_what_is_new(built, tiny, capsys):
    ec.build(tiny, scale=0.003)
    assert "20/20" in capsys.readouterr().err
    assert checksums(tiny, "train") == checksums(built, "train")[:30]
    assert ec.validate(tiny) == []


@pytest.mark.slow
def test_a_killed_build_resumes(built, tmp_path):
    line = "build", tmp_path, "--scale", 0.016, "--split", "train"
    process = start_editclevr(*line, "--workers", 1)
    saved = wait_until(lambda: list(tmp_path.glob(".editclevr/train/*/*.parquet")))
    process.kill()
    process.wait()
    assert saved[0].exists() and not (tmp_path / "README.md").exists()
    assert editclevr(*line) == 0
    assert checksums(tmp_path, "train") == checksums(built, "train")


@pytest.mark.floors
@pytest.mark.slow
def test_a_regenerated_split_is_never_served_from_the_cache(tiny):
    def ids(config):
        return list(load_dataset(str(tiny), config, split="test")["pair_id"])

    old, others = ids("hard_distractor"), ids("no_edit")
    ec.build(tiny, scale=0.002, splits=["test_hard"], seed=1)
    assert set(ids("hard_distractor")).isdisjoint(old) and ids("no_edit") == others
    assert len(list(tiny.glob("data/test_hard/*.parquet"))) == 1


@pytest.mark.parametrize(("unwritten", "seed"), [("README.md", 0), ("editclevr.json", 1)])
@pytest.mark.slow
def test_a_kill_between_the_card_and_the_manifest_leaves_them_in_step(
    tiny, monkeypatch, unwritten, seed
):
    def replace_or_stop(path, target):
        if Path(target) == tiny / unwritten:
            raise KeyboardInterrupt
        return replace(path, target)

    def contents():
        return {path: path.read_bytes() for path in tiny.rglob("*") if path.is_file()}

    replace = os.replace
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", replace_or_stop)
        ec.build(tiny, scale=0.002, splits=["test_hard"], seed=1, workers=1)
    left = contents()
    scored = checksums(tiny, "test_hard")
    assert open_source(tiny).manifest.splits["test_hard"].settings.seed == seed
    assert list(load_dataset(str(tiny), "hard_distractor", split="test")["checksum"]) == scored
    assert ec.validate(tiny) == []
    assert contents() == left  # readers wrote nothing

    ec.build(tiny, scale=0.002, splits=["test_hard"])
    stored = json.loads((tiny / "editclevr.json").read_bytes())
    assert stored["splits"]["test_hard"]["settings"]["seed"] == 1


def test_settings_never_mix(tiny):
    before = (tiny / "editclevr.json").read_bytes()
    with pytest.raises(ec.InputError, match=r"was built with engine fast, seed 0.*--split train"):
        ec.build(tiny, scale=0.003, seed=1)
    assert (tiny / "editclevr.json").read_bytes() == before


def test_other_peoples_files_are_left_alone(tiny):
    mine = [tiny / "notes.txt", tiny / "data/val/00000-0123456789abcdef.parquet"]
    for path in mine:
        path.write_text("mine")
    ec.build(tiny, scale=0.002, splits=["val"], seed=1)
    assert [path.read_text() for path in mine] == ["mine"] * 2
    edited = (tiny / "README.md").read_bytes().replace(b"# EditCLEVR", b"# Mine")
    (tiny / "README.md").write_bytes(edited)
    with pytest.raises(ec.InputError, match="edited by someone else"):
        ec.build(tiny, scale=0.002)
    assert (tiny / "README.md").read_bytes() == edited


@pytest.mark.slow
def test_a_damaged_shard_is_rendered_again(tiny):
    next(tiny.glob("data/val/*.parquet")).write_bytes(b"cut short")
    ec.build(tiny, scale=0.002)
    assert ec.validate(tiny) == []


def test_a_build_without_a_core_row_says_so(tmp_path, capsys):
    ec.build(tmp_path, scale=0.0001, splits=["cogent_ood"])
    assert "too small to hold a row of cogent_ood_core" in capsys.readouterr().err
    assert get_dataset_config_names(str(tmp_path)) == ["default", "cogent_ood"]


def test_scale_rounds_up_without_float_error():
    assert [scaled_size(10_000, 0.07), scaled_size(1_000, 0.0001)] == [700, 1]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (["--scale", "0"], "scale must be"),
        (["--scale", "nan"], "scale must be"),
        (["--scale", "1e9"], "at most 100"),
        (["--split", "tset"], "unknown split 'tset'"),
        (["--shard", "2/2"], "0 <= I < N"),
        (["--workers", "0"], "workers must be"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, capsys, option, cause):
    assert editclevr("build", tmp_path / "new", *option) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_a_newer_format_asks_for_an_upgrade(tiny):
    path = tiny / "editclevr.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 99}))
    with pytest.raises(ec.InputError, match="upgrade editclevr-hf"):
        open_source(tiny)


def test_show_never_overwrites_a_sheet(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert editclevr("show", built, "--rows", 2) == editclevr("show", built, "--rows", 3) == 0
    assert Image.open("sheet-2.png").height > Image.open("sheet.png").height > 480


@pytest.mark.floors
def test_the_datasets_builder_gives_the_same_rows(built, tmp_path):
    builder = ec.EditCLEVRBuilder(config_name="cogent_ood_core", scale=0.016)
    (tmp_path / "mine.txt").touch()
    with pytest.raises(ec.InputError, match="not empty"):
        builder.download_and_prepare(str(tmp_path))
    builder.download_and_prepare()
    assert list(builder.as_dataset("test")["checksum"]) == checksums(built, "cogent_ood_core")
