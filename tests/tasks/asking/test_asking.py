"""Vision-language models by every way: `ask`, files, the evaluate module, and Inspect."""

import base64
import csv
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
import tiny_vlms
import yaml
from datasets import load_dataset
from support import editclevr, python, stored_rows

import editclevr_hf as ec
from editclevr_hf.files import decode_image
from editclevr_hf.hub.download import open_source
from editclevr_hf.integrations.lmms_eval import changes as lmms_changes
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.language.prompts import changes_prompt, edits_for_prompt
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.tasks.asking import replier

SPLITS = ("test_id", "test_noop", "test_hard", "test_cogent")


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(replier, "SECONDS_BEFORE_RETRY", 0)


@pytest.fixture(scope="module")
def rows(tiny_original):
    return ec.with_text([row for split in SPLITS for row in stored_rows(tiny_original, split)])


@pytest.fixture(scope="module")
def replies(rows):
    """Right for two pairs in three."""
    return [row["change_caption"] if i % 3 else '<i>Hm</i>,\n"hard"' for i, row in enumerate(rows)]


@pytest.fixture(scope="module")
def model(rows, replies):
    frames = ((row["image_before"].tobytes(), row["image_after"].tobytes()) for row in rows)
    known = dict(zip(frames, replies, strict=True))
    return lambda images, prompt: known[tuple(image.tobytes() for image in images)]


@pytest.fixture(scope="module")
def result(model, tiny_original):
    return ec.ask(model, tiny_original, name="mine")


def test_the_prompt_keeps_its_words_until_its_version_changes(result):
    assert result["details"]["prompt_version"] == 1
    assert digest_of(changes_prompt(ec.Spec.load("editclevr").factors))[:12] == "efe3ffffa35c"


@pytest.mark.parametrize(("edits_per_pair", "must_choose"), [([1, 1], True), ([0, 2], False)])
def test_the_prompt_forces_a_choice_only_if_each_pair_has_one_graded_edit(
    edits_per_pair, must_choose
):
    split = {"size": 2, "edits": ["hue"], "amount": [1, 90], "edits_per_pair": edits_per_pair}
    spec = ec.Spec(splits={"test": split})
    prompt = changes_prompt(spec.factors, edits_for_prompt(spec, "test"))
    assert ("Exactly one object" in prompt) == must_choose == ("If nothing changed" not in prompt)


def test_a_result_has_figures_gaps_a_comparison_and_a_report(result, tiny_original, tmp_path):
    flat = result.flat()
    assert flat["atomic_id/change_exact"] == pytest.approx(4 / 6) == 1 - flat["atomic_id/unparsed"]
    assert [flat[f"no_edit/{name}"] for name in ("correct", "unparsed", "false_alarm")] == [
        0.5,
        0.5,
        0,
    ]
    assert "atomic_id to cogent_ood_core" in result["gaps"]
    assert set(result["breakdowns"]["atomic_id"]) == {"edit_factor", "num_objects", "occlusion"}
    silent = ec.ask("no-change", tiny_original)
    assert (silent.flat()["no_edit/false_alarm"], silent.flat()["atomic_id/change_exact"]) == (0, 0)
    assert ec.compare(silent, result)["atomic_id"]["change_exact"]["mean"] == pytest.approx(4 / 6)
    markdown, html = (path.read_text("utf-8") for path in ec.report([silent, result], tmp_path))
    assert markdown.index("| mine") < markdown.index("| no-change") and "exact change" in str(
        result
    )
    assert "&lt;i&gt;Hm" in html and "<i>Hm" not in html and "data:image" in html
    with pytest.raises(ec.InputError, match="their task is"):
        ec.compare(result, ec.run(ec.baseline("constant"), tiny_original))


@pytest.mark.floors
def test_files_and_the_metric_give_the_same_figures(result, rows, replies, tiny_original, tmp_path):
    entries = [(row["pair_id"], reply) for row, reply in zip(rows, replies, strict=True)]
    with (tmp_path / "r.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [["My run"], ["Pair ID", "Response"], [], *entries]
        )
    (tmp_path / "r.json").write_text(json.dumps(dict(entries)))
    lines = [json.dumps({"pair_id": name, "reply": reply}) for name, reply in entries]
    (tmp_path / "r.jsonl").write_text("\n".join(lines))
    for name in ("r.csv", "r.json", "r.jsonl"):
        assert ec.score(tmp_path / name, tiny_original).suites == result.suites
    scores = ec.load_metric("editclevr_changes").compute(
        predictions=replies, references=rows, intervals=True
    )
    assert {name: scores[name] for name in result.flat()} == pytest.approx(result.flat())
    assert (
        scores["atomic_id/change_exact_ci_low"] < 4 / 6 < scores["atomic_id/change_exact_ci_high"]
    )
    failed = json.dumps({"pair_id": entries[0][0], "reply": None})
    for text, cause in [(lines[1:], "missing pairs"), ([failed, *lines[1:]], "call that failed")]:
        (tmp_path / "r.jsonl").write_text("\n".join(text))
        with pytest.raises(ec.InputError, match=cause):
            ec.score(tmp_path / "r.jsonl", tiny_original)


def test_a_failed_call_is_retried_or_reported_and_the_run_resumes(
    model, result, tiny_original, tmp_path
):
    calls, path = [], tmp_path / "replies"

    def asked(fails):
        def mine(images, prompt):
            calls.append(images)
            return None if fails(len(calls)) else model(images, prompt)

        calls.clear()
        return ec.ask(mine, tiny_original, submission=path)

    with pytest.raises(ec.EditCLEVRError, match="failed 3 times on each of 3 prompts"):
        asked(lambda number: number > 10)
    with pytest.raises(ec.InputError, match="unfinished work of another model"):
        ec.ask(
            lambda images, prompt: "Nothing changed.", tiny_original, name="mine", submission=path
        )
    with (tmp_path / "replies.parts/journal.jsonl").open("a") as file:
        file.write('["cut sh')
    assert asked(lambda number: number == 5).suites == result.suites
    assert len(calls) == 8 + (18 - 10) + 1  # to know the model again, the rest, and one retry
    assert ec.score(path, tiny_original).suites == result.suites


def test_a_journal_of_format_1_resumes(model, result, rows, replies, tiny_original, tmp_path):
    details = {"task": "changes", "prompt_version": 1}
    digests = open_source(tiny_original).manifest.digests("editclevr")
    lines = [{"model": "mine", "digests": digests, "limits": None, "details": details}]
    lines += [[row["pair_id"], reply] for row, reply in zip(rows[:10], replies, strict=False)]
    (tmp_path / "paid.parts").mkdir()
    text = "".join(json.dumps(line) + "\n" for line in lines)
    (tmp_path / "paid.parts/replies.jsonl").write_text(text)
    calls = []

    def mine(images, prompt):
        calls.append(images)
        return model(images, prompt)

    assert ec.ask(mine, tiny_original, submission=tmp_path / "paid") == result
    assert len(calls) == 8 + (18 - 10)  # to know the model again, and the rest


def test_a_model_with_batches_gets_them_and_the_command_saves(
    model, tiny_original, tmp_path, monkeypatch
):
    class Batched:
        __call__, sizes = None, []

        def batch(self, images, prompts):
            self.sizes.append(len(images))
            return list(map(model, images, prompts))

    ec.ask(Batched(), tiny_original, limits={"editclevr": 0, "atomic_id": 5}, batch_size=3)
    assert Batched.sizes == [3, 2]
    monkeypatch.chdir(tmp_path)
    assert editclevr("ask", "chance", "--data", tiny_original, "--limit", "test_id=2") == 0
    assert ec.score("runs/chance-changes.submission", tiny_original) == ec.Result.load(
        "runs/chance-changes.json"
    )


@pytest.mark.slow
def test_questions_are_asked_and_compared(textured):
    [image] = stored_rows(textured, "clevrtex_cood_test")[:1]
    known = {one["question"]: ANSWERS[one["answer"]] for one in image["questions"]}
    limits = {"clevrtex": 0, "clevrtex_cood": 1}

    def oracle(images, prompt):
        assert "rusty metal" in prompt and [x.tobytes() for x in images] == [
            image["image"].tobytes()
        ]
        return f"<think>No.</think>It is {known[prompt.rpartition('Question: ')[2]]}."

    right, no = (ec.ask(one, textured, "vqa", limits=limits) for one in (oracle, "no-change"))
    figures = {"accuracy": 1, "unparsed": 0, "truncated": 0}
    assert right.flat() == {f"clevrtex_cood/{name}": mean for name, mean in figures.items()}
    gain = ec.compare(no, right)["clevrtex_cood"]["accuracy"]["mean"]
    assert gain == pytest.approx(1 - no.flat()["clevrtex_cood/accuracy"]) and 0.5 < gain < 1


@pytest.mark.slow
def test_a_checkpoint_that_is_still_thinking_is_truncated(tiny_original, tmp_path):
    checkpoint = tiny_vlms.internvl(tmp_path)  # its template opens a thought
    limits = {"editclevr": 0, "no_edit": 2}
    found = ec.ask(checkpoint, tiny_original, limits=limits, max_new_tokens=4, device_map="cpu")
    assert found.flat()["no_edit/truncated"] == 1 and found["details"]["weights"]


# Inspect's command. Its mock model would download a tokenizer, only to count what it was sent.
INSPECT = """
from inspect_ai._cli.main import main
from inspect_ai.model._providers.mockllm import MockLLM

async def count(self, text):
    return len(text.split())

MockLLM.count_text_tokens = count
main()
"""


def inspect(*arguments, cwd, env=None):
    from inspect_ai.log import read_eval_log

    options = "--log-dir", cwd / "logs", "--display", "none"
    homes = {name: str(cwd / "home") for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME")}
    python("-c", INSPECT, "eval", *arguments, *options, cwd=cwd, env=homes | (env or {}))
    [path] = (cwd / "logs").glob("*.eval")
    log = read_eval_log(path)
    assert log.status == "success", log.error
    return path, {name: one.value for name, one in log.results.scores[0].metrics.items()}


@pytest.mark.slow
def test_inspect_sends_both_frames_in_order_and_gives_the_same_figures(
    model, result, tiny_original, tmp_path
):
    requests = []

    class StandIn(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request)
            *pictures, text = request["messages"][0]["content"]
            files = (
                base64.b64decode(one["image_url"]["url"].partition(",")[2]) for one in pictures
            )
            message = {
                "role": "assistant",
                "content": model(list(map(decode_image, files)), text["text"]),
            }
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": "1", "model": "m", "choices": choices}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "LOCAL_API_KEY": "none",
            "LOCAL_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        }
        task = "editclevr_hf/changes", "-T", f"data={tiny_original}", "--max-retries", 0
        path, scores = inspect(*task, "--model", "openai-api/local/m", cwd=tmp_path, env=env)
        server.shutdown()
    assert scores == pytest.approx(result.flat())
    assert not any("temperature" in request or "max_tokens" in request for request in requests)
    assert path.stat().st_size < 10_000 * len(requests)  # a pair's images take over 200 kB
    again = ec.score(path, tiny_original)
    assert again.suites == result.suites and (again["model"], again["tied_by"]) == (
        "openai-api/local/m",
        "digest",
    )


@pytest.mark.slow
def test_inspect_asks_its_mock_model_the_questions(textured, tmp_path):
    task = (
        "editclevr_hf/vqa",
        "-T",
        f"data={textured}",
        "-T",
        "limits={clevrtex: 0, clevrtex_cood: 1}",
    )
    path, scores = inspect(*task, "--model", "mockllm/model", cwd=tmp_path)
    assert (
        scores
        == ec.score(path, textured).flat()
        == {"clevrtex_cood/accuracy": 0, "clevrtex_cood/unparsed": 1, "clevrtex_cood/truncated": 0}
    )


@pytest.mark.slow
def test_the_lmms_tasks_name_every_suite_and_judge_alike(plus_and_tex, tmp_path):
    assert editclevr("lmms-tasks", plus_and_tex, "-o", tmp_path) == 0
    task = yaml.safe_load((tmp_path / "editclevr_changes_swap.yaml").read_text())
    rows = load_dataset(task["dataset_path"], task["dataset_name"], split=task["test_split"])
    for doc in lmms_changes.docs(rows):
        assert lmms_changes.scores(doc, [lmms_changes.target(doc)])["change_exact"] == 1
        assert lmms_changes.prompt(doc) == changes_prompt(
            open_source(plus_and_tex).spec_of("swap").factors
        )
    assert len(list(tmp_path.glob("*.yaml"))) == 13


def test_a_result_becomes_an_entry_of_a_hub_leaderboard(result, tmp_path, capsys):
    result.save(path := tmp_path / "result.json")
    assert editclevr("eval-results", path) == 1 and "--dataset" in capsys.readouterr().err
    assert editclevr("eval-results", path, "--dataset", "me/editclevr") == 0
    first = huggingface_hub.parse_eval_result_entries(yaml.safe_load(capsys.readouterr().out))[0]
    assert (first.dataset_id, first.task_id, first.value) == (
        "me/editclevr",
        "atomic_id_correct",
        0.6667,
    )
