import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from datasets import load_dataset
from support import editclevr, stored_rows

import editclevr_hf as ec
from editclevr_hf.language.programs import ANSWERS

pytestmark = pytest.mark.floors

ID, COOD = "clevrtex_super_hard", "clevrtex_cood"


@pytest.fixture(scope="module")
def truth(textured):
    rows = [row for name in (ID, COOD) for row in stored_rows(textured, f"{name}_test")]
    return {q["question_id"]: ANSWERS[q["answer"]] for row in rows for q in row["questions"]}


def as_csv(answers, separator=",", top="question_id,answer\n"):
    return top + "".join(f"{name}{separator}{answer}\n" for name, answer in answers.items())


def as_json_lines(answers):
    typed = {"yes": True, "no": False} | {str(count): count for count in range(7)}
    return "\n\n".join(
        json.dumps({"question_id": n, "answer": typed.get(a, a)}) for n, a in answers.items()
    )


def as_spreadsheet(answers):
    shown = {name: f"{a}.0" if a.isdigit() else f" {a.title()} " for name, a in answers.items()}
    return as_csv(shown, ";", "\ufeffMy results;\n;\nQuestion ID;Answer\n") + ";\n"


def score(content, data, path):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return ec.score(path, data)


def as_sentences(answers):
    words = {"2": "two", "3": "Three", "sphere": "a ball", "large": "big", "cube": "a cube"}
    return as_csv({name: f"The answer is {words.get(a, a)}." for name, a in answers.items()})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", as_csv),
        ("a.CSV", as_spreadsheet),
        ("a.jsonl", as_json_lines),
        ("a.json", json.dumps),
        ("answers", as_csv),
        ("a.csv", as_sentences),
        ("a.csv.gz", lambda answers: gzip.compress(as_csv(answers).encode())),
    ],
)
def test_files_as_people_save_them(truth, textured, tmp_path, name, write):
    result = score(write(truth), textured, tmp_path / name)
    assert result.flat() == {f"{ID}/accuracy": 1, f"{COOD}/accuracy": 1}


@pytest.mark.slow
def test_a_workbook_with_a_title_and_typed_cells(truth, textured, tmp_path):
    book = openpyxl.Workbook()
    for row in [["My results"], [], ["Question ID", "Prediction"]]:
        book.active.append(row)
    for name, answer in truth.items():
        book.active.append([name, int(answer) if answer.isdigit() else answer])
    book.save(tmp_path / "a.xlsx")
    assert set(ec.score(tmp_path / "a.xlsx", textured).flat().values()) == {1}


@pytest.mark.slow
@pytest.mark.parametrize("column", ["prediction", "Pred", "model output"])
def test_a_column_of_true_answers_is_never_the_one_scored(truth, textured, tmp_path, column):
    text = as_csv(truth, ",yes,", f"question_id,{column},answer\n")
    always_yes = score(as_csv(dict.fromkeys(truth, "yes")), textured, tmp_path / "b.csv").flat()
    assert score(text, textured, tmp_path / "a.csv").flat() == always_yes
    assert max(always_yes.values()) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "cells"), [("llava,answer", ",yes,"), ("pred,response,answer", ",yes,no,")]
)
def test_two_columns_that_could_be_the_models_are_named(truth, textured, tmp_path, header, cells):
    with pytest.raises(ec.InputError, match=f"ambiguous.*{header.partition(',')[0]}"):
        score(as_csv(truth, cells, f"question_id,{header}\n"), textured, tmp_path / "a.csv")


@pytest.mark.slow
def test_the_gap_and_invalid_answers_are_reported(truth, textured, tmp_path, capsys):
    spoiled = [name for name in truth if name.startswith("cood")][:42]  # the whole first image
    answers = truth | dict.fromkeys(spoiled, "maybe")
    pq.write_table(
        pa.table({"answer": list(answers.values()), "question_id": list(answers)}), tmp_path / "a"
    )
    assert (
        editclevr("score", tmp_path / "a", "--data", textured, "-o", tmp_path / "result.json") == 0
    )
    assert "counted as wrong: 42: 'maybe' (42)" in capsys.readouterr().out
    result = ec.Result.load(tmp_path / "result.json")
    assert result["invalid"]["by_suite"] == {ID: 0, COOD: 42}
    table = ec.report(str(tmp_path / "result.json"), tmp_path / "report")[0].read_text("utf-8")
    assert "nvalid" in table and "| 42 |" in table
    assert result["gaps"][f"{ID} to {COOD}"]["accuracy"]["mean"] == -0.25
    # Resampled by question, the interval would be about 0.68 to 0.82.
    assert result.suites[COOD]["accuracy"] == {"mean": 0.75, "ci_low": 0.25, "ci_high": 1, "n": 168}


@pytest.mark.slow
def test_missing_unknown_and_repeated_ids_are_named(truth, textured, tmp_path):
    first, text = next(iter(truth)), as_csv(truth)
    for spoiled, message in [
        (text.replace(f"{first},{truth[first]}\n", ""), f"missing questions: {first}"),
        (text + "stranger,yes\n", "unknown question ids.*stranger"),
        (text + f"{first},no\n", f"duplicate question ids: {first}"),
        (text.replace("answer", "guess"), "names the columns question_id and answer"),
        ("question_id,answer\n", "holds no answers"),
    ]:
        with pytest.raises(ec.InputError, match=message):
            score(spoiled, textured, tmp_path / "a.csv")


@pytest.mark.slow
def test_the_evaluate_module(textured):
    questions = ec.per_question(load_dataset(str(textured), COOD, split="test"))
    metric, ids = ec.load_metric("clevrtex_vqa"), torch.tensor(questions[:]["answer"])
    metric.add_batch(predictions=ids, references=questions)
    with pytest.raises(ValueError, match="argmax"):
        metric.add_batch(predictions=torch.zeros(len(ids), 28), references=questions)
    metric.add_batch(predictions=["Yes.", "purple"], references=["yes", "no"])
    scores = metric.compute()
    assert (scores["accuracy"], scores["n_invalid"], scores["zero_hop/accuracy"]) == (
        169 / 170,
        1,
        1,
    )


@pytest.mark.slow
def test_the_module_counts_a_repeated_question_once_and_ignores_true_answers(textured):
    rows = list(load_dataset(str(textured), COOD, split="test")[0]["questions"])
    metric = ec.load_metric("clevrtex_vqa")
    metric.add_batch(predictions=[row | {"prediction": "maybe"} for row in rows], references=rows)
    metric.add(predictions=rows[0]["answer"], references=rows[0])
    scores = metric.compute()
    assert [scores[key] for key in ("accuracy", "n", "n_invalid", "n_repeated")] == [0, 42, 42, 1]
    assert metric.name == "clevrtex_vqa"


def test_the_metrics_intervals_resample_images():
    questions = [{"question_id": f"{i}-{n}", "answer": "yes"} for i in range(10) for n in range(40)]
    predictions, metric = ["yes"] * 200 + ["no"] * 200, ec.load_metric("clevrtex_vqa")
    scores = metric.compute(predictions=predictions, references=questions, intervals=True)
    assert (scores["accuracy_ci_low"], scores["accuracy_ci_high"]) == (0.2, 0.8)
    assert "accuracy_ci_low" not in metric.compute(predictions=predictions, references=questions)
