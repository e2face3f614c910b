"""A user's spec and a user's own pairs, through every command."""

import json
import shutil

import datasets
import numpy as np
import pytest
import torch
from datasets import load_dataset
from support import EDITCLEVR, checksums, editclevr, require_blender, stored_rows

import editclevr_hf as ec

SPEC = """
resolution = [128, 96]
objects = [4, 8]
passes = ["depth", "normals", "amodal"]

[factors]
shape = ["cube", "sphere", "torus"]
color = ["red", "gray", "teal"]

[colors]
teal = [0, 128, 128]

[splits.train]
size = 40
edits = ["color", "shape"]
exclude = [{ color = "teal", shape = "cube" }]

[splits.test_seen]
size = 8
edits_per_pair = 2
exclude = [{ color = "teal", shape = "cube" }]

[splits.test_new]
size = 8
edits = ["color"]
target = [{ color = "teal", shape = "cube" }]
"""


def build(folder, text, *options):
    (path := folder.with_suffix(".toml")).write_text(text)
    return editclevr("build", folder, "--spec", path, "--workers", 1, *options)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "mine"
    assert build(folder, SPEC) == 0
    return folder


@pytest.fixture(scope="module")
def rows(own):
    return load_dataset(str(own), split="test_seen")


@pytest.mark.floors
@pytest.mark.slow
def test_it_is_sound_loads_and_says_what_it_is(own, rows, tmp_path, capsys):
    assert ec.validate(own) == [] and editclevr("show", own, "-o", tmp_path / "sheet.png") == 0
    assert datasets.get_dataset_config_names(str(own)) == ["default", "test_seen", "test_new"]
    assert rows.features["objects_after"].feature["color"].names == ["red", "gray", "teal"]
    [edit] = load_dataset(str(own), split="test_new")[0]["edits"]
    assert (edit["kind"], edit["factor"], edit["new_value"]) == ("attribute", "color", "teal")
    batch = ec.collate([rows[0], rows[1]])
    assert batch["depth_after"].shape == (2, 96, 128) and batch["depth_after"].min() > 4000
    assert batch["normals_after"].shape == (2, 3, 96, 128) and batch["objects_after"][
        "id"
    ].shape == (2, 12)
    capsys.readouterr()
    assert editclevr("spec", own) == 0
    assert capsys.readouterr().out in (own / "README.md").read_text("utf-8")


def test_a_row_and_the_stream_render_as_the_spec_says(own):
    row = stored_rows(own, "test_seen")[0]
    pair = ec.pair_from_row(row)
    frame = ec.open_renderer("fast").render(pair.after, pair.seeds[1], ["depth"])
    assert np.array_equal(frame.image, row["image_after"]) and len(pair.edits) == 2
    assert np.array_equal(frame.passes["depth"], row["depth_after"])
    fresh = next(iter(ec.fresh_pairs("test_new", spec=own)))
    assert fresh.keys() == row.keys() and (fresh["new_value"], fresh["image_after"].size) == (
        "teal",
        (128, 96),
    )


def with_names(rows):
    factors = ec.Spec(**json.loads(rows[0]["world"]), splits={"a": {"size": 1}}).factors
    return [
        {
            key: [{f: factors[f][one[f]] for f in factors} for one in row[key]]
            for key in ("objects_before", "objects_after")
        }
        for row in rows
    ]


@pytest.mark.floors
def test_the_metric_knows_the_specs_own_names_and_every_edit(rows):
    metric, named, plain = ec.load_metric(), with_names(rows), list(rows.remove_columns("world"))
    labels = rows.select_columns(
        ["objects_before", "objects_after", "edited_object", "edit_factor", "edits", "world"]
    )
    for references in (
        rows,
        list(rows),
        rows.remove_columns("world"),
        rows.to_pandas(),
        ec.collate(list(rows)),
    ):
        assert metric.compute(predictions=named, references=references)["test_seen/sgia"] == 1
    assert (
        metric.compute(
            predictions=named[:1] * 2, references=torch.utils.data.default_collate([labels[0]] * 2)
        )["sgia"]
        == 1
    )
    assert metric.compute(predictions=plain, references=plain)["sgia"] == 1
    with pytest.raises(ValueError, match="names need the references' column `world`"):
        metric.compute(predictions=named, references=plain)


def test_with_several_edits_each_must_be_read_and_located(rows):
    row = next(row for row in rows if len({edit["object"] for edit in row["edits"]}) == 2)
    (first, second), [read] = row["edits"], with_names([row])
    read["objects_after"][second["object"]][second["factor"]] = second["old_value"]
    change, metric = np.ones(row["num_objects"]), ec.load_metric()
    change[[first["object"], second["object"]]] = 3, 2
    scores = metric.compute(predictions=[read | {"change": change}], references=[row])
    assert [scores[name] for name in ("delta_sgia", "tfa", "nfp", "uop", "eoa")] == [0, 0, 1, 1, 1]
    assert scores["cls"] == pytest.approx(5 / change.sum())
    change[second["object"]] = 1
    assert metric.compute(predictions=[{"change": change}], references=[row])["eoa"] == 0


@pytest.mark.slow
def test_it_is_run_trained_on_and_reported(own, tmp_path):
    truth = ec.run(ec.baseline("ground-truth"), own, limits={"test_new": 4})
    assert {suite: figures["sgia"]["mean"] for suite, figures in truth.suites.items()} == {
        "test_seen": 1,
        "test_new": 1,
    }
    assert "custom spec" in str(truth) and not truth["gaps"]  # their numbers of edits differ
    run = ec.train("slot-attention", own, tmp_path / "run", recipe="small", steps=2, batch_size=2)
    encoder = ec.baseline("slot-attention", checkpoint=run)
    slots = ec.run(encoder, own, limits={"test_new": 4}, submission=tmp_path / "s")
    assert len(encoder.model.attention.evaluation_noise) == 9
    markdown, html = (path.read_text("utf-8") for path in ec.report([slots, truth], tmp_path))
    assert (
        "### test_new" in markdown
        and "atomic_id" not in markdown + html
        and "matched masks" in html
    )


@pytest.mark.slow
def test_a_folder_gains_splits_and_never_mixes_specs(own, tmp_path, capsys, caplog):
    folder, pixels = shutil.copytree(own, tmp_path / "mine"), ec.baseline("pixels")
    earlier, retargeted = (
        ec.run(pixels, folder),
        SPEC.replace('target = [{ color = "teal"', 'target = [{ color = "red"'),
    )
    for text, cause in [
        (SPEC.replace("0, 128, 128", "0, 99, 99"), "another world, resolution, factors"),
        (SPEC.replace("test_new", "test_other"), "holds the split test_new"),
        (retargeted, "replace the split with --split test_new"),
    ]:
        assert build(folder, text) == 1 and cause in capsys.readouterr().err
    assert build(folder, SPEC + "[splits.more]\nsize = 2") == 0
    later = ec.run(pixels, folder)
    assert "more" in later.suites and ec.compare(earlier, later)["test_new"]["cls"]["mean"] == 0
    assert build(folder, retargeted + "[splits.more]\nsize = 2", "--split", "test_new") == 0
    assert ec.build(folder, scale=1.5, splits=["more"], workers=1) == {"more": 3}
    assert ec.validate(folder) == []
    ec.compare(earlier, ec.run(pixels, folder))
    assert "test_new is left out, since the digest of test_new" in caplog.text


@pytest.mark.slow
def test_the_built_in_benchmark_gains_a_split_and_keeps_its_results(tiny, tmp_path):
    pixels, rows = ec.baseline("pixels"), checksums(tiny, "test_id")
    earlier = ec.run(pixels, tiny, limits={"test_hard": 0})
    del earlier["split_digests"]  # as the first release wrote it
    crowded = '[splits.crowded]\nsize = 1000\nobjects = 8\ncondition = "A"'
    assert build(tiny, EDITCLEVR.to_toml() + crowded, "--scale", 0.002) == 0
    assert checksums(tiny, "test_id") == rows and ec.validate(tiny) == []
    assert load_dataset(str(tiny))["crowded"]["num_objects"][0] == 8
    later = ec.run(pixels, tiny)
    assert ec.compare(earlier, later)["atomic_id"]["cls"]["mean"] == 0
    assert "atomic_id to crowded" in later["gaps"]
    assert "data:image" in ec.report(earlier, tmp_path)[1].read_text("utf-8")


@pytest.mark.slow
def test_pairs_in_the_textured_world_build_with_cycles(tmp_path):
    require_blender()
    spec = ec.Spec(
        world="clevrtex", resolution=(96, 64), passes=["depth"], splits={"train": {"size": 3}}
    )
    assert ec.build(tmp_path, spec=spec, engine="cycles", samples=2) == {"train": 3}
    assert ec.validate(tmp_path) == []
    assert (
        ec.load_metric().compute(
            **dict.fromkeys(("predictions", "references"), stored_rows(tmp_path, "train"))
        )["sgia"]
        == 1
    )


@pytest.mark.floors
@pytest.mark.slow
def test_datasets_in_memory_score_as_their_folder_does(tiny_original):
    pixels, splits = ec.baseline("pixels"), load_dataset(str(tiny_original))
    expected = ec.run(pixels, tiny_original)
    for data in (splits, datasets.concatenate_datasets(list(splits.values()))):
        found = ec.run(pixels, data)
        assert (found["suites"], found["gaps"]) == (expected["suites"], expected["gaps"])
    assert ec.run(pixels, splits)["dataset_digest"] == expected["dataset_digest"]
    core = ec.run(pixels, load_dataset(str(tiny_original), "cogent_ood_core", split="test"))
    assert list(core.suites) == ["cogent_ood_core"] and set(core.suites["cogent_ood_core"]) == {
        "eoa",
        "cls",
    }
    assert "not fitted" in str(core)


def test_pairs_made_by_hand_are_scored_with_a_benchmarks_probes(tiny_original, own):
    cube = {
        "color": "Blue",
        "material": "rubber",
        "size": "large",
        "shape": "cube",
        "x": -1,
        "y": -1,
    }
    scene = EDITCLEVR.scene([cube, cube | {"shape": "sphere", "x": 1, "y": 1}])
    mine = ec.render_pairs(
        [ec.Pair(scene, (ec.SetAttribute(1, "color", "gray"),)), ec.Pair(scene)], suite="twins"
    )
    truth = ec.baseline("ground-truth")
    scorer = ec.Scorer(tiny_original).fit(truth)
    scores = scorer.score(truth, data=mine).flat()
    assert (scores["twins/sgia"], scores["twins/ned"]) == (1, 0)
    with pytest.raises(ec.InputError, match="other factors or values"):
        scorer.score(truth, data=own)
    with pytest.raises(ec.InputError, match="pair 0: its scene is of another spec"):
        ec.render_pairs([ec.Pair(scene)], own.with_suffix(".toml"))


def test_own_pairs_need_few_columns_and_bad_ones_are_named(tiny_original):
    needed = ["pair_id", "edited_object", "edit_factor"]
    needed += [
        f"{kind}_{frame}" for kind in ("image", "mask", "objects") for frame in ("before", "after")
    ]
    rows = list(load_dataset(str(tiny_original), split="test_hard").select_columns(needed))

    def run(**changes):
        return ec.run(
            ec.baseline("pixels"), datasets.Dataset.from_list([row | changes for row in rows[:1]])
        )

    assert run(image_after=rows[0]["image_after"].convert("RGBA"))["suites"] == run()["suites"]
    mask = rows[0]["mask_after"]
    for changes, cause in [
        ({"mask_after": mask.resize((32, 24))}, "of its image's size"),
        ({"mask_after": mask.point(lambda label: min(label, 1))}, "no pixel of object 1"),
        ({"image_after": "a picture"}, "image_after is not a picture"),
        ({"objects_after": rows[0]["objects_before"]}, "nothing does"),
    ]:
        with pytest.raises(ec.InputError, match=cause):
            run(**changes)
    with pytest.raises(ec.InputError, match="lacks the columns image_before"):
        ec.Scorer(datasets.Dataset.from_dict({"pair_id": ["a"]}))


def test_a_submission_is_known_by_its_content_and_not_its_name(tiny_original, tmp_path):
    path = ec.encode(ec.baseline("constant"), tiny_original, tmp_path / "vectors.csv")
    assert ec.score(path, tiny_original)["benchmark"] == "editclevr"
