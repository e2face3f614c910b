"""The questions about a pair, judged by the naive interpreter."""

import json
from collections import Counter
from hashlib import sha256

import naive_interpreter
import numpy as np
import pytest
from datasets import load_dataset
from language.planned_rows import built_in_rows, naive_answer, named_objects, planned_rows
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from support import FRAMES
from toys import toy_world

import editclevr_hf as ec
from editclevr_hf.language import pair_questions
from editclevr_hf.language.pair_facts import clear_relations
from editclevr_hf.scenes.studio import CLEVR_STUDIO
from editclevr_hf.specs.worlds import WORLDS

ROWS, CROWDED_ROWS = 25, 10
EDITED = ["test_hard", "multi_edit", "swap", "add_remove", "move"]


def flips(question):
    return question["answer_before"] != question["answer_after"]


def questions_in(rows):
    return [question for row in ec.with_questions(rows) for question in row["questions"]]


def check_answers(rows):
    for row in ec.with_questions(rows):
        assert len({question["question"] for question in row["questions"]}) == 4
        for question in row["questions"]:
            for frame in FRAMES:
                assert naive_answer(question["program"], row, frame) == question[f"answer_{frame}"]


@pytest.mark.parametrize("split", [*EDITED, "viewpoint", "test_noop"])
def test_the_naive_interpreter_gives_both_answers(split):
    check_answers(built_in_rows(split, ROWS))


def test_a_world_of_ones_own_has_questions(monkeypatch):
    monkeypatch.setitem(WORLDS, "sweets", toy_world.SWEETS)
    spec = ec.Spec(world="sweets", objects=(4, 5), splits={"test": {"size": 9}})
    rows = planned_rows(spec, "test", 9)
    check_answers(rows)
    assert any("flavor" in question["question"] for question in questions_in(rows))


@pytest.mark.parametrize("split", EDITED)
def test_about_half_flip_and_no_one_answer_wins_the_rest(split):
    questions = questions_in(built_in_rows(split, ROWS))
    held = [question["answer_before"] for question in questions if not flips(question)]
    assert 0.5 <= len(held) / len(questions) <= 0.6
    assert max(Counter(held).values()) < 0.4 * len(held)


def test_nothing_flips_without_an_edit():
    assert not any(map(flips, questions_in(built_in_rows("test_noop", ROWS))))


@pytest.mark.parametrize("split", ["viewpoint", "move"])
def test_no_answer_turns_on_a_small_shift_of_an_object(split):
    rng = np.random.RandomState(0)
    for row in ec.with_questions(built_in_rows(split, ROWS)):
        for frame in FRAMES * 5:
            objects = named_objects(row, frame)
            for thing in objects:
                thing["position"] = (thing["position"] + rng.uniform(-0.07, 0.07, 3)).tolist()
            for question in row["questions"]:
                found = naive_interpreter.answer(
                    question["program"], objects, row[f"camera_{frame}"]
                )
                assert found == question[f"answer_{frame}"]


def test_left_and_right_must_hold_in_the_picture_too():
    camera = CLEVR_STUDIO.camera
    # On the floor the far one is more to the right, but perspective draws it to the middle.
    far_and_near = np.array([[3, -3], [2.4, 3]]) @ camera.ground_axes
    assert clear_relations(far_and_near, camera) == {(0, "behind", 1), (1, "front", 0)}


@pytest.mark.parametrize(
    ("hidden", "camera"),
    [({"visibility": 0.3}, {}), ({"visibility": 0.8, "bbox": [0, 0, 20, 5]}, {"camera_after": []})],
    ids=["generated", "imported"],
)
def test_no_answer_rests_on_an_object_that_is_hardly_seen(hidden, camera):
    for row in built_in_rows("test_hard", ROWS):
        first, *others = row["objects_after"]
        row = row | {"objects_after": [first | hidden, *others]}
        without = row | {"objects_after": others}
        for question in ec.with_questions(row | camera)["questions"]:
            assert naive_answer(question["program"], without, "after") == question["answer_after"]
    assert ec.with_questions(row | {"masks_suspect": True})["questions"] == []


def test_rows_without_a_camera_or_places_have_questions():
    row = built_in_rows("test_hard", ROWS)[0]
    imported = row | {"camera_before": [], "camera_after": []}
    assert len(ec.with_questions(imported)["questions"]) == 4
    for frame in FRAMES:
        objects = [thing | {"position": None} for thing in row[f"objects_{frame}"]]
        imported[f"objects_{frame}"] = objects
    programs = [question["program"] for question in ec.with_questions(imported)["questions"]]
    assert len(programs) == 4 and "relate" not in str(programs)


def flip_is_predicted(rows):
    """Return the AUC of a classifier on the questions of pairs that it was not fitted on."""
    texts, labels, pairs = [], [], []
    for row in ec.with_questions(rows):
        for question in row["questions"]:
            texts.append(question["question"])
            labels.append(flips(question))
            pairs.append(row["pair_id"])
    counts = CountVectorizer(ngram_range=(1, 2)).fit_transform(texts)
    classifier = LogisticRegression(solver="liblinear")
    scores = cross_val_predict(
        classifier, counts, labels, groups=pairs, cv=GroupKFold(4), method="decision_function"
    )
    return roc_auc_score(labels, scores)


@pytest.mark.slow
def test_the_wording_does_not_tell_which_questions_flip(monkeypatch):
    rows = built_in_rows("add_remove", 100)
    assert flip_is_predicted(rows) < 0.56
    assert flip_is_predicted(built_in_rows("test_id", 150)) < 0.56

    # The same classifier succeeds if the questions that hold are drawn without regard to form.
    def any_hold(search, template, form):
        return find_hold(search, next(search.templates()), {})

    find_hold = pair_questions._Search._find_hold
    monkeypatch.setattr(pair_questions._Search, "_find_hold", any_hold)
    assert flip_is_predicted(rows) > 0.6


@pytest.mark.slow
@pytest.mark.floors
def test_a_stream_and_a_list_get_the_same_seeded_questions(tiny_original):
    rows = load_dataset(str(tiny_original), split="train")
    expected = list(ec.with_questions(rows)["questions"])
    stream = load_dataset(str(tiny_original), split="train", streaming=True)
    for form in (stream, list(rows)):
        assert [row["questions"] for row in ec.with_questions(form)] == expected
    assert list(ec.with_questions(rows, seed=1)["questions"]) != expected


# Not at the floors: there, that format imports a class that the newest torchvision has dropped.
@pytest.mark.slow
def test_rows_in_numpy_format_get_the_same_questions(tiny_original):
    rows = load_dataset(str(tiny_original), split="train")
    formatted = ec.with_questions(list(rows.with_format("numpy")))
    assert [row["questions"] for row in formatted] == list(ec.with_questions(rows)["questions"])


def test_the_words_stay_as_stored_replies_know_them():
    """Other questions or captions need a new version of the task that uses them."""
    rows = [row for split in EDITED for row in built_in_rows(split, ROWS)]
    texts = [
        [row["caption_before"], row["caption_after"], row["questions"]]
        for row in ec.with_questions(ec.with_text(rows))
    ]
    assert sha256(json.dumps(texts).encode()).hexdigest()[:12] == "a570aa637d56"


def test_crowded_pairs_under_a_moved_camera_have_questions():
    check_answers(built_in_rows("mixed", CROWDED_ROWS))


@pytest.mark.parametrize(("split", "factor"), [("graded_hue", "color"), ("graded_scale", "size")])
def test_no_question_rests_on_a_label_that_a_graded_edit_blurs(split, factor):
    rows = built_in_rows(split, 5)
    check_answers(rows)
    assert factor not in str([question["program"] for question in questions_in(rows)])
