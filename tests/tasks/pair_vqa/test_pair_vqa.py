"""The task `pair_vqa`. tests/conformance/ has what holds for every task."""

import csv
from statistics import fmean

import numpy as np
import pytest
from datasets import load_dataset
from support import FRAMES, stored_rows

import editclevr_hf as ec
from editclevr_hf.data.references import read_truth, vocabulary_of
from editclevr_hf.tasks.asking.pair_task import Prompt, RepliedPair
from editclevr_hf.tasks.pair_vqa.task import TASK

SPLITS = ("test_id", "test_noop", "test_hard", "test_cogent")


@pytest.fixture(scope="module")
def rows(tiny_original):
    return [
        row | {"questions": ec.with_questions(row)["questions"]}
        for split in SPLITS
        for row in stored_rows(tiny_original, split)
    ]


def knowing(rows, answered_frame):
    """A model that knows each picture, and gives the answer of `answered_frame(frame)`."""
    answers = {}
    for row in rows:
        for frame in FRAMES:
            for question in row["questions"]:
                key = row[f"image_{frame}"].tobytes(), question["question"]
                answers[key] = question[f"answer_{answered_frame(frame)}"]

    def model(images, prompt):
        [image] = images
        answer = answers[np.asarray(image).tobytes(), prompt.rpartition("Question: ")[2]]
        return f"{answer.capitalize()}."

    return model


def test_a_model_that_sees_scores_one_on_the_questions_of_with_questions(rows, tiny_original):
    in_memory = {"test": load_dataset(str(tiny_original), "hard_distractor", split="test")}
    for data in (tiny_original, in_memory):
        figures = ec.ask(knowing(rows, lambda frame: frame), data, "pair_vqa").flat()
        for metric in ("pair_accuracy", "flip_accuracy", "hold_accuracy"):
            assert figures[f"hard_distractor/{metric}"] == 1
        assert figures["hard_distractor/unparsed"] == 0


def test_a_model_that_misses_the_edit_gets_the_holds_alone(rows, tiny_original):
    result = ec.ask(knowing(rows, lambda frame: "before"), tiny_original, "pair_vqa")
    figures = result.flat()
    assert figures["atomic_id/flip_accuracy"] == 0 and figures["atomic_id/hold_accuracy"] == 1
    assert figures["atomic_id/pair_accuracy"] == 0.5
    assert figures["no_edit/pair_accuracy"] == 1 and "no_edit/flip_accuracy" not in figures
    assert {row["cause"] for row in result.rows} == {"edit missed", None}


@pytest.mark.parametrize("control", TASK.controls)
def test_a_blind_control_gets_no_flip(control, tiny_original):
    figures = ec.ask(control, tiny_original, "pair_vqa").suites
    assert all(suite["unparsed"]["mean"] == 0 for suite in figures.values())
    flips = [suite["flip_accuracy"] for suite in figures.values() if "flip_accuracy" in suite]
    assert flips and all(flip["mean"] == 0 and flip["ci_high"] < 1 for flip in flips)
    assert any(suite["hold_accuracy"]["mean"] for suite in figures.values())


def test_a_file_of_replies_is_scored_and_needs_both_frames(rows, tiny_original, tmp_path):
    replies, right = [], []
    for row in rows:
        if row["suite"] == "atomic_id":
            for number, question in enumerate(row["questions"]):
                replies.append((f"{row['pair_id']}/{number}-before", question["answer_before"]))
                reply = question["answer_after"] if number else "I cannot tell."
                replies.append((f"{row['pair_id']}/{number}-after", reply))
                right.append(number > 0)

    def scored(replies):
        with (tmp_path / "own.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "reply"), *replies])
        return ec.score(tmp_path / "own.csv", tiny_original).flat()

    figures = scored(replies)
    assert figures["atomic_id/pair_accuracy"] == fmean(right) == 0.75
    assert figures["atomic_id/unparsed"] == 1 / 8
    with pytest.raises(ec.InputError, match="3-after"):
        scored(replies[:-1])


def test_a_sentence_is_read_for_the_kind_of_answer_that_is_asked(rows):
    vocabulary = vocabulary_of(rows[0])
    prompts = [
        Prompt("What color is the small cube?", [frame], f"0-{frame}", answer)
        for frame, answer in zip(FRAMES, ("red", "gray"), strict=True)
    ]
    replies = ["The small cube is red.", "It is a small grey cube."]
    pair = RepliedPair(read_truth(rows[0], vocabulary), vocabulary, prompts, replies)
    assert TASK.judge(pair) == ({"pair_accuracy": 1, "flip_accuracy": 1, "unparsed": 0}, None)


def test_a_row_alone_gives_the_same_prompts(rows):
    vocabulary = vocabulary_of(rows[0])
    prompts = TASK.prompts_of_row(rows[0], read_truth(rows[0], vocabulary), vocabulary)
    expected = [(frame, question) for frame in FRAMES for question in rows[0]["questions"]]
    for prompt, (frame, question) in zip(prompts, expected, strict=True):
        assert prompt.text.endswith(question["question"])
        assert (prompt.frames, prompt.answer) == ((frame,), question[f"answer_{frame}"])
