"""The caption of each frame. Its words are read back here, and judged by the naive interpreter."""

import re

import pytest
from datasets import load_dataset
from language.planned_rows import built_in_rows, in_a_line, naive_answer, planned_rows
from support import FRAMES
from toys import toy_world

import editclevr_hf as ec
from editclevr_hf.data.references import vocabulary_of
from editclevr_hf.hub.download import open_source
from editclevr_hf.specs.worlds import WORLDS
from editclevr_hf.tasks.pairs.selection import Selection
from editclevr_hf.tasks.pairs.texts import captions_of_all

ROWS, CROWDED_ROWS = 25, 10
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
SIDES = {
    "to the left of": "left",
    "to the right of": "right",
    "in front of": "front",
    "behind": "behind",
}
CLAIM = re.compile(
    rf"(?:an?|exactly (?P<count>\w+)) (?P<things>.+?)"
    rf"(?: (?P<side>{'|'.join(SIDES)}) the (?P<anchor>.+))?"
)


def filters(words, factors):
    found = []
    for factor, values in factors.items():
        for value in values:
            words, times = re.subn(rf"\b{value}s?\b", "", words)
            if times:
                found.append((f"filter_{factor}", [value]))
    assert words.strip() in ("", "object", "objects")
    return found


def is_true(caption, row, frame):
    factors = vocabulary_of(row).factors
    claims = re.fullmatch(r"(?:A scene with|An image with|A picture that shows) (.+)\.", caption)[1]
    verdicts = []
    for words in claims.split(" and "):
        claim, steps = CLAIM.fullmatch(words), []
        if claim["side"]:
            steps += filters(claim["anchor"], factors)
            steps += [("unique", []), ("relate", [SIDES[claim["side"]]])]
        steps += [*filters(claim["things"], factors), ("count", [])]
        program = [{"function": "scene", "inputs": [], "value_inputs": []}]
        for index, (function, values) in enumerate(steps):
            program.append({"function": function, "inputs": [index], "value_inputs": values})
        count = int(naive_answer(program, row, frame))
        stated = claim["count"]
        verdicts.append(count == NUMBERS.split().index(stated) if stated else count > 0)
    return all(verdicts)


def captions(row):
    row = ec.with_text(row)
    return row["caption_before"], row["caption_after"]


def proven_captions(row):
    before, after = captions(row)
    assert [is_true(before, row, frame) for frame in FRAMES] == [True, False], before
    assert [is_true(after, row, frame) for frame in FRAMES] == [False, True], after
    return before, after


def words(caption):
    return sorted(re.findall(r"\w+", caption))


@pytest.mark.parametrize("split", ["test_hard", "multi_edit", "swap", "add_remove"])
def test_each_caption_is_true_of_its_frame_alone(split):
    for row in built_in_rows(split, ROWS):
        before, after = proven_captions(row)
        assert len(words(before)) == len(words(after)) < 25
        if split == "swap":
            assert words(before) == words(after)


def test_a_move_is_told_by_a_relation_that_flips():
    rows = [row for row in built_in_rows("move", ROWS) if any(captions(row))]
    assert len(rows) > 0.8 * ROWS
    for row in rows:
        assert all(re.search("|".join(SIDES), caption) for caption in proven_captions(row))


@pytest.mark.parametrize("split", ["test_noop", "viewpoint"])
def test_a_pair_whose_objects_stay_has_none(split):
    assert {captions(row) for row in built_in_rows(split, ROWS)} == {("", "")}


def test_a_world_of_ones_own_has_captions(monkeypatch):
    monkeypatch.setitem(WORLDS, "sweets", toy_world.SWEETS)
    edits = ["flavor", "shape", "add", "remove"]
    spec = ec.Spec(world="sweets", splits={"test": {"size": ROWS, "edits": edits}})
    for row in planned_rows(spec, "test", ROWS):
        proven_captions(row)


def test_a_twin_is_told_apart_by_its_place_or_else_counted():
    cube, ball = "small red metal cube", "small gray rubber sphere"
    edits = [ec.SetAttribute(0, "color", "blue")]
    before, after = proven_captions(in_a_line(cube, ball, cube, edits=edits))
    assert before.endswith(f" a {cube} to the left of the {ball}.")
    assert after == before.replace("red", "blue")
    before, after = proven_captions(in_a_line(cube, cube, ball, edits=edits))
    assert "exactly two" in before and "exactly one" in after


def test_objects_that_trade_types_keep_the_same_words():
    kinds = "small red metal cube", "small gray rubber sphere", "small blue metal cube"
    edits = ec.SetAttribute(0, "color", "blue"), ec.SetAttribute(2, "color", "red")
    before, after = proven_captions(in_a_line(*kinds, edits=edits))
    assert words(before) == words(after)


@pytest.mark.parametrize("split", ["test_hard", "add_remove"])
def test_the_wording_does_not_say_which_frame_it_belongs_to(split):
    """An edit that is undone has the same two captions, exchanged."""
    for row in built_in_rows(split, ROWS):
        undone = row | {
            "objects_before": row["objects_after"],
            "objects_after": row["objects_before"],
            "edits": None,
        }
        if row["edits"][0]["kind"] != "attribute":
            opposite = {"add": "remove", "remove": "add"}[row["edits"][0]["kind"]]
            undone["edits"] = [row["edits"][0] | {"kind": opposite}]
        assert captions(undone) == captions(row)[::-1]


def test_a_source_gives_the_captions_of_with_text(tiny_original):
    rows = ec.with_text(load_dataset(str(tiny_original), split="train"))
    expected = list(zip(rows["caption_before"], rows["caption_after"], strict=True))
    for data in (tiny_original, {"train": rows}):
        source = open_source(data)
        pairs = [Selection(source, None, masks=False).known[name] for name in rows["pair_id"][:3]]
        assert captions_of_all(pairs[::-1], source) == expected[:3][::-1]


def test_crowded_pairs_with_several_edits_have_captions():
    for row in built_in_rows("mixed", CROWDED_ROWS):
        if {edit["kind"] for edit in row["edits"]} & {"attribute", "add", "remove"}:
            proven_captions(row)


def test_a_graded_edit_has_none():
    for split in ("graded_hue", "graded_scale", "graded_turn"):
        assert {captions(row) for row in built_in_rows(split, 5)} == {("", "")}
