"""A spec with `questions` builds, validates, streams and scores like CLEVRTex."""

import json

import pytest
from datasets import load_dataset
from naive_interpreter import answer
from support import ROOT, editclevr, stored_rows

import editclevr_hf as ec
from editclevr_hf.builder.validate.image_rules import check_row
from editclevr_hf.data.image_rows import plan_questions
from editclevr_hf.data.manifest import Settings
from editclevr_hf.language.programs import answers_of, borderline_readings, execute, from_stored
from editclevr_hf.specs.images import plan_image

pytestmark = pytest.mark.slow

SPEC = """
questions = 13
resolution = [160, 120]
objects = [8, 10]

[factors]
color = ["red", "türkis", "light blue"]
material = ["rubber"]

[colors]
"türkis" = [0, 180, 170]
"light blue" = [150, 190, 255]

[splits]
train = { size = 2, exclude = [{ color = "türkis", shape = "cube" }] }
known = { size = 3, exclude = [{ color = "türkis", shape = "cube" }] }
new = { size = 4 }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("own_questions")
    (root / "crowded.toml").write_text(SPEC, "utf-8")
    ec.build(root / "mine", spec=root / "crowded.toml", workers=1)
    return root / "mine"


@pytest.fixture(scope="module")
def spec(folder):
    return ec.Spec.load(folder)


def test_it_validates_loads_streams_and_exports(folder, tmp_path):
    assert ec.validate(folder) == []
    data = load_dataset(str(folder))
    assert {name: len(rows) for name, rows in data.items()} == {"train": 2, "known": 3, "new": 4}
    stream = ec.per_question(load_dataset(str(folder), "new", split="test", streaming=True))
    questions = ec.per_question(data["new"])
    assert [row["question"] for row in stream] == list(questions["question"])
    assert len(questions) == 4 * 13
    names = questions.features["answer"].names
    assert names[10] == "10" and "türkis" in names and "teapot" not in names
    *_, exported = ec.export_clevr(folder, "new", tmp_path)
    answers = [entry["answer"] for entry in json.loads(exported.read_bytes())["questions"]]
    assert answers == [names[index] for index in questions["answer"]]
    assert "# Questions about scenes" in (folder / "README.md").read_text("utf-8")


def test_the_folder_needs_no_spec_again(folder, spec, capsys):
    assert ec.build(folder) == {"train": 2, "known": 3, "new": 4}
    assert editclevr("spec", folder) == 0
    assert "questions = 13" in capsys.readouterr().out and spec.name == "crowded"


def test_answers_are_right_past_six_and_clear_to_the_eye(spec):
    names, given = answers_of(spec), set()
    for index in range(40):
        plan, questions = plan_questions(spec, "train", index)
        scene, camera = plan.scene, plan.scene.studio.camera
        objects = [{**thing.attributes, "position": thing.position} for thing in scene.objects]
        types = [thing.attributes for thing in scene.objects]
        readings = borderline_readings(types, scene.places, camera.ground_axes)
        assert len(questions) == 13
        for question in questions:
            given.add(names[question["answer"]])
            assert (
                answer(question["program"], objects, camera.position) == names[question["answer"]]
            )
            program = from_stored(question["program"])
            assert len({execute(program, facts)[-1] for facts in readings}) == 1
            for word in ("material", "rubber", "türkis cube", "türkis block"):
                assert word not in question["question"]
    assert {"7", "8", "türkis", "light blue", "yes"} <= given


def test_validate_sees_a_wrong_answer_and_a_missing_question(folder, spec):
    row = stored_rows(folder, "new")[0]
    row["questions"][0]["answer"] ^= 1
    row["questions"].pop()
    rules = {rule for rule, _ in check_row(spec, "new", row, Settings("fast"))}
    assert {"answer", "question count"} <= rules


def test_another_spec_has_other_ids(spec):
    other = spec.changed(questions=12)
    assert plan_image(spec, "new", 0).image_id != plan_image(other, "new", 0).image_id


def test_cogent_has_its_conditions():
    spec = ec.Spec.load(ROOT / "examples/clevr_cogent.toml")
    red_cube = {"color": "red", "material": "metal", "size": "small", "shape": "cube"}
    assert [types.world.allows(red_cube) for types in spec.types.values()] == [False, False, True]
    assert spec.gaps == [("test_a", "test_b")]
    assert len(plan_questions(spec, "test_b", 0)[1]) == 10


def test_the_textured_world_takes_its_own_values():
    factors = {"shape": ["cone", "torus"], "material": ["blue denim", "red fabric"]}
    spec = ec.Spec(world="clevrtex", questions=5, factors=factors, splits={"test": {"size": 1}})
    assert len(plan_questions(spec, "test", 0)[1]) == 5
    assert answers_of(spec)[15:19] == ("blue denim", "red fabric", "cone", "torus")


def test_ask_takes_the_task_that_the_folder_has(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert editclevr("ask", "chance", "--data", folder) == 0
    assert "Scoring the column" not in capsys.readouterr().err
    assert ec.Result.load("runs/chance-vqa.json").task == ec.ask("chance", folder).task == "vqa"
    with pytest.raises(ec.InputError, match="only single images with questions"):
        ec.ask("chance", folder, "changes")


def test_pairs_are_sent_to_another_folder(folder):
    with pytest.raises(ec.InputError, match=r"holds images, and this would add pairs.*another"):
        ec.build(folder, spec=ec.Spec(splits={"train": {"size": 1}}), workers=1)


def test_ask_scores_each_suite_and_their_gap(folder, spec, tmp_path):
    names = answers_of(spec)
    rows = [row for split in ("known", "new") for row in stored_rows(folder, split)]
    truth = {q["question_id"]: names[q["answer"]] for row in rows for q in row["questions"]}
    replies = iter(truth.values())

    def oracle(images, prompt):
        assert "türkis" in prompt and "teapot" not in prompt
        return f"The answer is {next(replies).title()}."

    right, chance = ec.ask(oracle, folder, "vqa"), ec.ask("chance", folder, "vqa")
    accuracies = {suite: figures["accuracy"]["mean"] for suite, figures in right.suites.items()}
    assert accuracies == {"known": 1, "new": 1} and list(right["gaps"]) == ["known to new"]
    assert chance["invalid"]["n"] == 0 and "CLEVRTex" not in str(chance)
    assert ec.compare(chance, right)["new"]["accuracy"]["mean"] > 0.5
    ec.report([right, chance], tmp_path)
    assert "known to new" in (tmp_path / "vqa.md").read_text("utf-8")

    questions = ec.per_question(load_dataset(str(folder), split="new")).select_columns(
        ["question_id", "answer", "choices"]
    )
    table = questions.to_pandas().assign(prediction=[truth[i] for i in questions["question_id"]])
    table.to_csv(tmp_path / "answers.csv")
    assert ec.score(tmp_path / "answers.csv", folder).flat() == {"new/accuracy": 1}


def test_the_metric_knows_the_specs_answers(folder):
    images = load_dataset(str(folder), split="new")
    questions, metric = ec.per_question(images), ec.load_metric("clevrtex_vqa")
    names = questions.features["answer"].int2str(list(questions["answer"]))
    for references in (
        questions,
        questions[:],
        list(questions.with_format("torch")),
        ec.collate(list(questions)),
        ec.per_question(images.to_iterable_dataset()),
        questions.select_columns("answer"),
        questions["answer"],
    ):
        for predictions in (names, list(questions["answer"])):
            assert metric.compute(predictions=predictions, references=references)["accuracy"] == 1
    with pytest.raises(ec.InputError, match="bare class ids"):
        metric.compute(predictions=names, references=questions[:]["answer"])
    by_name = metric.compute(predictions=["nine", "Red.", "8"], references=["9", "red", "7"])
    assert (by_name["accuracy"], by_name["n_invalid"]) == (pytest.approx(2 / 3), 0)
    with pytest.raises(ec.InputError, match="per_question"):
        metric.compute(predictions=["türkis"], references=["türkis"])
