import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from datasets import load_dataset
from support import editclevr, stored_rows

import editclevr_hf as ec
from editclevr_hf.questions.programs import ANSWERS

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


def score(text, data, path):
    path.write_text(text)
    return ec.score(path, data)


@pytest.mark.parametrize(
    ("name", "write"), [("a.csv", as_csv), ("a.CSV", as_spreadsheet), ("a.jsonl", as_json_lines)]
)
def test_files_as_people_save_them(truth, textured, tmp_path, name, write):
    result = score(write(truth), textured, tmp_path / name)
    assert result.flat() == {f"{ID}/accuracy": 1, f"{COOD}/accuracy": 1}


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
    assert result["gaps"][f"{ID} to {COOD}"]["accuracy"]["mean"] == -0.25
    # Resampled by question, the interval would be about 0.68 to 0.82.
    assert result.suites[COOD]["accuracy"] == {"mean": 0.75, "ci_low": 0.25, "ci_high": 1, "n": 168}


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
