"""The instruction and the caption of a pair."""

from random import Random

import pytest
from datasets import load_dataset
from support import EDITCLEVR

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.language.programs import Facts, execute, relationships_in
from editclevr_hf.language.referring import Referrer
from editclevr_hf.specs.pairs import plan_pair

CUBE = {"color": "red", "material": "metal", "size": "small", "shape": "cube"}


def referrer_of(scene):
    kinds = [thing.attributes for thing in scene.objects]
    return Referrer(kinds, scene.places, scene.studio.camera.ground_axes)


def test_the_words_pick_out_the_edited_object_even_beside_its_twin():
    twins = 0
    for index in range(100):
        pair = plan_pair(EDITCLEVR, "test_hard", index)
        kinds, target = [thing.attributes for thing in pair.before.objects], pair.edits[0].object
        reference = referrer_of(pair.before).refer(Random(index), target)
        assert execute(reference.program, Facts(kinds, relationships_in(pair.before)))[-1] == target
        named = [values[1] for function, _, values in reference.program if function == "filter"]
        assert set(named) <= set(reference.words.split())
        has_twin = kinds.count(kinds[target]) > 1
        if has_twin:
            twins += 1
        assert has_twin == ("most " in reference.words or " from the " in reference.words)
    assert twins > 5


def test_one_of_three_alike_is_named_by_its_rank():
    right, _ = EDITCLEVR.scene([]).studio.camera.ground_axes
    scene = EDITCLEVR.scene(
        CUBE | dict(zip("xy", step * right, strict=True)) for step in (0, -2, 2)
    )
    assert [referrer_of(scene).refer(Random(0), index).words for index in range(3)] == [
        "the second small red metal cube from the left",
        "the leftmost small red metal cube",
        "the rightmost small red metal cube",
    ]


@pytest.mark.floors
def test_every_form_of_rows_gets_the_same_seeded_text(tiny_original):
    splits = load_dataset(str(tiny_original))
    rows, texts = splits["train"], list(ec.with_text(splits)["train"]["instruction"])
    streamed = ec.with_text(load_dataset(str(tiny_original), split="train", streaming=True))
    formatted = ec.with_text(rows.with_format("numpy"))
    assert formatted.format["type"] == "numpy"
    for form in (streamed, ec.with_text(list(rows)), formatted.with_format(None)):
        assert [row["instruction"] for row in form] == texts
    assert (
        "change_caption" in streamed.features and ec.with_text(rows[0])["instruction"] == texts[0]
    )
    assert list(ec.with_text(rows, seed=1)["instruction"]) != texts
    assert len({text.split()[0] for text in texts}) > 1
    assert all(value in text for value, text in zip(rows["new_value"], texts, strict=True))
    assert ec.with_text(rows[0] | {"camera_before": [], "camera_after": []})["change_caption"]


@pytest.mark.slow
def test_each_caption_is_a_perfect_reply(plus_and_tex):
    metric = ec.load_metric("editclevr_changes")
    splits = open_source(plus_and_tex).manifest.splits
    rows = ec.with_text(row for split in splits for row in open_source(plus_and_tex).rows(split))
    scores = metric.compute(predictions=[row["change_caption"] for row in rows], references=rows)
    assert (scores["change_exact"], scores["false_alarm"], scores["swap/n"]) == (1, 0, 4)
