import itertools
import json
import shutil

import numpy as np
import pytest
from datasets import concatenate_datasets, load_dataset, load_from_disk
from support import CLEVRTEX, checksums, editclevr, stored_rows

import editclevr_hf as ec
from editclevr_hf.builder.validate.image_rules import check_row
from editclevr_hf.data.manifest import Settings


def test_variants_are_nested_and_apart_from_cood():
    worlds = {one.condition: CLEVRTEX.types[name].world for name, one in CLEVRTEX.splits.items()}
    types = {name: set(map(world.values_of, world.types)) for name, world in worlds.items()}
    assert [len(members) for members in types.values()] == [154, 115, 77, 38, 19, 38]
    for members in types.values():
        assert len({value for kind in members for value in kind}) == 8 + 8 + 3
    held_out = types.pop("cood")
    assert all(larger > smaller for larger, smaller in itertools.pairwise(types.values()))
    assert held_out.isdisjoint(types["super_easy"])
    assert sum(split.size for split in CLEVRTEX.splits.values()) == 244_000


def test_a_build_is_sound_and_loads(textured, tmp_path):
    assert ec.validate(textured) == []
    data = load_dataset(str(textured), "clevrtex_super_hard")
    assert data.num_rows == {"train": 40, "val": 4, "test": 4}
    assert len(data["val"].features["questions"].feature["answer"].names) == 28
    assert "| green tiled |" in (textured / "README.md").read_text()
    assert editclevr("show", textured, "-o", tmp_path / "sheet.png") == 0


def test_a_held_out_type_and_a_wrong_answer_are_caught(textured):
    def broken(row):
        found = check_row(CLEVRTEX, "clevrtex_super_hard_val", row, Settings("fast"))
        return {rule for rule, _ in found}

    first, second = stored_rows(textured, "clevrtex_super_hard_val")[:2]
    first["objects"][0] |= CLEVRTEX.vocabulary.class_ids(
        CLEVRTEX.types["clevrtex_cood_test"].world.types[0]
    )
    second["questions"][0]["answer"] ^= 1
    assert "held-out type" in broken(first) and "answer" in broken(second)


def test_both_benchmarks_share_a_folder(textured, tiny):
    pairs = ec.run(ec.baseline("constant"), tiny)["dataset_digest"]
    ec.build(tiny, benchmark="clevrtex", scale=0.001, splits=["clevrtex_cood"])
    assert ec.validate(tiny) == []
    assert ec.run(ec.baseline("constant"), tiny)["dataset_digest"] == pairs
    assert checksums(tiny, "clevrtex_cood_test") == checksums(textured, "clevrtex_cood_test")
    assert len(load_dataset(str(tiny), "no_edit", split="test")) == 4


def test_the_question_view_looks_its_images_up(textured):
    images = load_dataset(str(textured), "clevrtex_super_hard", split="train")
    questions = ec.per_question(images).shuffle(seed=0)
    assert len(questions) == sum(map(len, images["questions"]))
    row = questions[0]
    assert row["question_id"].startswith(row["image_id"])
    assert row["image"] == images[row["image_index"]]["image"]
    batch = ec.collate([questions[0], questions[1]])
    assert batch["image"].shape == (2, 3, 240, 320) and batch["answer"].shape == (2,)


@pytest.mark.floors
def test_the_question_view_keeps_its_images_wherever_a_dataset_goes(textured, tmp_path):
    splits = [load_dataset(str(textured), "clevrtex_super_hard", split=s) for s in ("val", "test")]
    both, last = concatenate_datasets([*map(ec.per_question, splits)]), splits[1][-1]["image"]
    both.select([0, len(both) - 1]).save_to_disk(tmp_path / "saved")
    with_sizes = both.with_transform(lambda batch: {"size": [one.size for one in batch["image"]]})
    assert both[0]["image"] == splits[0][0]["image"] and both[-1]["image"] == last
    assert with_sizes[0] == {"size": (320, 240)}
    saved = load_from_disk(str(tmp_path / "saved"))
    assert saved.data["image"][1].as_py()["bytes"] and np.array_equal(saved[1]["image"], last)


def test_export_writes_clevrs_layout(textured, tmp_path):
    images, scenes, questions = ec.export_clevr(textured, "clevrtex_cood_test", tmp_path)
    scenes, questions = (json.loads(p.read_bytes())[p.parent.name] for p in (scenes, questions))
    rows = stored_rows(textured, "clevrtex_cood_test")
    assert [q["question"] for q in questions] == [
        q["question"] for r in rows for q in r["questions"]
    ]
    for scene, row in zip(scenes, rows, strict=True):
        assert (images / scene["image_filename"]).exists()
        assert scene["objects"][0]["shape"] in CLEVRTEX.factors["shape"]
        assert scene["relationships"] == row["relationships"]
    shutil.rmtree(images)
    with pytest.raises(ec.InputError, match="left alone"):
        ec.export_clevr(textured, "clevrtex_cood_test", tmp_path)
