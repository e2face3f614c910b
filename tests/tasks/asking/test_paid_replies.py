"""Replies are never lost or mixed, and every reply task treats them alike by every route."""

import functools
import itertools
import json
import random

import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import editclevr, stored_rows
from toys import toy_task

import editclevr_hf as ec
from editclevr_hf.integrations.lmms_eval import changes as lmms_changes
from editclevr_hf.integrations.lmms_eval import vqa as lmms_vqa
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.tasks.asking import replier, reply_cache
from editclevr_hf.tasks.asking.fingerprint import fingerprint
from editclevr_hf.tasks.registry import register_task, task_named, temporary_registry
from editclevr_hf.tasks.replies import formats
from editclevr_hf.tasks.replies.thinking import Truncated

NO_CHANGE = '{"changes": []}'
OUTAGE = {"error": {"code": 429}}
NO_EDIT = {"editclevr": 0, "no_edit": None}  # four pairs
ID_PAIRS = {"editclevr": 0, "atomic_id": None}  # six


@pytest.fixture(autouse=True)
def surroundings(monkeypatch, tmp_path):
    monkeypatch.setattr(replier, "SECONDS_BEFORE_RETRY", 0)
    monkeypatch.setattr(reply_cache.constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    with temporary_registry():
        register_task(toy_task.TASK)
        yield


@pytest.fixture(params=["changes", "counting", pytest.param("vqa", marks=pytest.mark.slow)])
def asked(request):
    """The arguments of `ask` for a few prompts of each kind of task."""
    if request.param == "vqa":
        limits = {"clevrtex": 0, "clevrtex_cood": 1}
        return {"data": request.getfixturevalue("textured"), "task": "vqa", "limits": limits}
    data = request.getfixturevalue("tiny_original")
    return {"data": data, "task": request.param, "limits": ID_PAIRS}


@pytest.fixture(scope="module")
def frame(tiny_original):
    """Replies to the pairs without an edit, of which one is wrong."""
    ids = [row["pair_id"] for row in stored_rows(tiny_original, "test_noop")]
    return pd.DataFrame({"pair_id": ids, "reply": ["The cube moved.", *[NO_CHANGE] * 3]})


class Scripted:
    """Gives `reply` or its result, until it is interrupted at call number `stop_at`."""

    name = "mine"

    def __init__(self, reply, stop_at=None):
        self.reply, self.stop_at, self.calls = reply, stop_at, []

    def __call__(self, images, prompt):
        self.calls.append(prompt)
        if len(self.calls) == self.stop_at:
            raise KeyboardInterrupt
        return self.reply(images) if callable(self.reply) else self.reply


def interrupt(reply, stop_at, **arguments):
    with pytest.raises(KeyboardInterrupt):
        ec.ask(Scripted(reply, stop_at), **arguments)


def figures(result):
    suite = next(iter(result.suites.values()))
    return {name: estimate["mean"] for name, estimate in suite.items()}


def false_alarms(path, data):
    return figures(ec.score(path, data))["false_alarm"]


def test_an_outage_is_retried_and_never_scored(asked):
    model = Scripted(OUTAGE)
    with pytest.raises(ec.EditCLEVRError, match=r"nothing is scored.*429"):
        ec.ask(model, **asked)
    assert len(model.calls) == 3 * 3


def test_a_truncated_reply_stays_so_in_the_journal_and_the_submission(asked, tmp_path):
    thought = {"text": "Nothing changed, so no. I count 4", "finish_reason": "length"}
    path = tmp_path / "replies"
    interrupt(thought, 4, submission=path, **asked)
    result = ec.ask(Scripted(thought), submission=path, **asked)
    assert figures(result)["truncated"] == 1
    assert figures(result)[task_named(asked["task"]).ranked_by] == 0
    assert ec.score(path, asked["data"]) == result
    assert "the limit on tokens cut off replies of mine" in str(result)


def test_a_prompt_of_ones_own_is_sent_stored_and_compared(asked):
    ending = " Think first, as in /usr/share/doc."
    model = Scripted("4")
    own = ec.ask(model, prompt=lambda text: text + ending, **asked)
    assert own["prompt"]["template"] == "{prompt}" + ending
    assert own["prompt"]["texts"][0] == model.calls[0] and model.calls[-1].endswith(ending)
    assert ec.compare(own, ec.ask(Scripted("5"), prompt="{prompt}" + ending, **asked))
    with pytest.raises(ec.InputError, match="their prompt is"):
        ec.compare(own, ec.ask(Scripted("5"), **asked))


def test_a_run_resumes_with_its_own_prompt_only_whatever_its_limits(tiny_original, tmp_path):
    def shout(text):
        return text.replace("JSON alone", "JSON ALONE")

    arguments = {"data": tiny_original, "submission": tmp_path / "replies"}
    interrupt(NO_CHANGE, 3, prompt=shout, **arguments)
    for other in (None, str.lower):
        with pytest.raises(ec.InputError, match="work of another prompt"):
            ec.ask(Scripted(NO_CHANGE), prompt=other, **arguments)
    result = ec.ask(Scripted(NO_CHANGE), prompt=shout, limits=NO_EDIT, **arguments)
    assert result["prompt"]["template"] is None and "JSON ALONE" in result["prompt"]["texts"][0]
    assert pq.read_table(tmp_path / "replies").num_rows == 4 + 2  # those beyond the limits stay


def test_the_command_reads_a_prompt_from_a_file(tiny_original, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = "ask", "chance", "--data", tiny_original, "--prompt", "brief.txt"
    (tmp_path / "brief.txt").write_text("Be brief.")
    assert editclevr(*command) == 1 and "lacks {prompt}" in capsys.readouterr().err
    (tmp_path / "brief.txt").write_text("\ufeff{prompt} As in {this}.\n", "utf-8")
    assert editclevr(*command, "--limit", "editclevr=1") == 0
    stored = ec.Result.load("runs/chance-changes-brief.json")["prompt"]
    assert stored["template"] == "{prompt} As in {this}."


def test_without_a_path_a_run_resumes_and_another_model_starts_afresh(tiny_original):
    interrupt(NO_CHANGE, 13, data=tiny_original)
    other, same = Scripted("Hm"), Scripted(NO_CHANGE)
    assert ec.ask(other, tiny_original).flat()["atomic_id/unparsed"] == 1
    result = ec.ask(same, tiny_original)
    assert len(same.calls) == 9 + (18 - 12)  # to know the model again, and the rest
    kept = [ec.score(path, tiny_original) for path in reply_cache.cache_folder().glob("mine-*")]
    assert len(kept) == 2 and result in kept


def test_a_model_that_often_agrees_is_told_apart(tiny_original, tmp_path):
    def mostly_silent(images):
        return "The cube moved." if sum(images[0].tobytes()[:99]) % 3 == 0 else NO_CHANGE

    arguments = {"data": tiny_original, "submission": tmp_path / "replies"}
    interrupt(NO_CHANGE, 17, **arguments)
    with pytest.raises(ec.InputError, match="another model"):
        ec.ask(Scripted(mostly_silent), **arguments)
    with pytest.raises(ec.EditCLEVRError, match="failed on"):  # which proves nothing
        ec.ask(Scripted(OUTAGE), **arguments)


def test_a_model_that_samples_resumes_only_with_the_same_settings(tiny_original, tmp_path):
    rng = random.Random(0)

    def hosted(model_name):
        return lambda images: f"{model_name} says {rng.random()}"

    arguments = {"data": tiny_original, "limits": ID_PAIRS, "submission": tmp_path / "replies"}
    interrupt(hosted("small"), 4, **arguments)
    with pytest.raises(ec.InputError, match="code or settings have changed"):
        ec.ask(Scripted(hosted("large")), **arguments)
    interrupt(hosted("small"), 4, **arguments)  # two calls to check, and one more reply
    vouched_for = Scripted(hosted("small, renamed"))
    ec.ask(vouched_for, same_model=True, **arguments)
    assert len(vouched_for.calls) == 6 - 4


def test_a_model_that_seldom_varies_resumes(tiny_original, tmp_path):
    def seldom(images):
        return next(replies, NO_CHANGE)

    arguments = {"data": tiny_original, "limits": ID_PAIRS, "submission": tmp_path / "replies"}
    replies = iter(["Hm", "Well"])
    interrupt(seldom, 5, **arguments)
    replies = iter([*[NO_CHANGE] * 10, "Hm"])  # only the second prompt shows that it samples
    assert figures(ec.ask(Scripted(seldom), **arguments))["unparsed"] == 2 / 6


def test_vouching_never_picks_among_several_unfinished_runs(tiny_original):
    arguments = {"data": tiny_original, "limits": ID_PAIRS}
    interrupt("Hm", 3, **arguments)
    interrupt(NO_CHANGE, 4, **arguments)  # one call tells it from the first
    with pytest.raises(ec.InputError, match="2 models called mine") as refusal:
        ec.ask(Scripted(NO_CHANGE), same_model=True, **arguments)
    second = str(refusal.value).rpartition(", ")[2]
    result = ec.ask(Scripted(NO_CHANGE), same_model=True, submission=second, **arguments)
    assert figures(result)["unparsed"] == 0


def defined(**variables):
    """Return the function of a script that has these globals."""
    exec("def model(images, prompt):\n return retry(lambda: call(MODEL, calls))", variables)
    return variables["model"]


def test_any_fixed_setting_changes_the_fingerprint(tmp_path):
    def enclosing(setting):
        return lambda images, prompt: setting

    def with_keyword(setting):
        return functools.partial(print, max_tokens=setting)

    settings = ["a", "b", 0.5, 1024, 8192, True, False, ("a", 1), ("a", 2), tmp_path]
    for make in (enclosing, with_keyword, lambda setting: defined(MODEL=setting)):
        assert len({fingerprint(make(setting)) for setting in settings}) == len(settings)
        assert fingerprint(make(1024)) == fingerprint(make(1024))
    assert fingerprint(enclosing(["yes", "no"])) != fingerprint(enclosing(["yes", "maybe"]))


def test_what_a_model_tallies_leaves_its_fingerprint():
    count, cost, log = 0, 0.0, []

    def model(images, prompt):
        nonlocal count, cost
        count, cost = count + 1, cost + 0.5
        log.append(prompt)

    before = fingerprint(model)
    model([], "?")
    assert fingerprint(model) == before
    assert fingerprint(defined(calls=1)) == fingerprint(defined(calls=2))


def test_one_failure_in_a_batch_costs_no_other_reply(tiny_original):
    class Batched:
        __call__, sizes = None, []

        def batch(self, images, prompts):
            self.sizes.append(len(prompts))
            return [NO_CHANGE, OUTAGE, NO_CHANGE, NO_CHANGE][: len(prompts)]

    assert figures(ec.ask(Batched(), tiny_original, limits=NO_EDIT))["false_alarm"] == 0
    assert Batched.sizes == [4, 1]


def test_the_prompts_about_one_image_reach_a_batch_together(tiny_original):
    class Twice(toy_task.Counting):
        def prompts(self, pair):
            return [toy_task.Prompt("?", ["after"], key, answer=4) for key in "ab"]

    class Sharing:
        __call__, shares_images, sizes = None, True, []

        def batch(self, images, prompts):
            self.sizes.append((len(prompts), len({id(image) for [image] in images})))
            return ["4"] * len(prompts)

    register_task(Twice())
    ec.ask(Sharing(), tiny_original, "counting", limits=NO_EDIT, batch_size=3)
    assert Sharing.sizes == [(6, 3), (2, 1)]


def test_any_text_of_a_local_model_is_a_reply(tiny_original):
    model = Scripted("Error")
    model.details = {"weights": "abc"}
    assert figures(ec.ask(model, tiny_original, limits=NO_EDIT))["unparsed"] == 1


def test_a_file_with_failed_calls_scores_once_they_are_made_up_for(asked, tmp_path):
    result = ec.ask(Scripted("4"), submission=tmp_path / "replies", **asked)
    first, *others = pq.read_table(tmp_path / "replies").to_pylist()
    id_column = task_named(asked["task"]).id_column

    def score(*rows):
        (tmp_path / "own.json").write_text(json.dumps(rows))
        return ec.score(tmp_path / "own.json", **asked)

    for trace in ({"reply": None}, {"reply": OUTAGE}, {"error": "busy"}):
        failed = {id_column: first[id_column], **trace}
        with pytest.raises(ec.InputError, match=f"call that failed.*has 1: {first[id_column]}"):
            score(failed, *others)
    assert score(failed, *others, first).suites == result.suites
    with pytest.raises(ec.InputError, match=r"duplicate.*column `repeat`"):
        score(first, *others, first | {"reply": "5"})

    # Identical repeats are no more evidence, so the intervals stay as they are.
    repeated = [row | {"repeat": number} for number in (1, 2, 3) for row in (first, *others)]
    assert score(*repeated).suites == result.suites
    with pytest.raises(ec.InputError, match="repeat '1' lacks"):
        score(*repeated[1:])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_blank_cell_is_a_failed_call_unless_its_row_says_otherwise(asked, tmp_path, suffix):
    ec.ask(Scripted("4"), submission=tmp_path / "replies", **asked)
    id_column = task_named(asked["task"]).id_column
    table = pd.read_parquet(tmp_path / "replies")[[id_column]].assign(reply="4")
    table.loc[0, "reply"] = None

    def score(table):
        save = table.to_csv if suffix == ".csv" else table.to_excel
        save(tmp_path / f"own{suffix}", index=False)
        return ec.score(tmp_path / f"own{suffix}", **asked).suites

    for outage in (table, table.assign(finish_reason=None)):
        with pytest.raises(ec.InputError, match=r"call that failed.*has 1.*a blank cell"):
            score(outage)
    table.fillna("").to_json(tmp_path / "empty.json")
    with_an_empty_reply = ec.score(tmp_path / "empty.json", **asked).suites
    assert score(table.assign(error=None)) == with_an_empty_reply
    assert score(table.assign(finish_reason="stop")) == with_an_empty_reply


def test_a_column_of_true_answers_never_stands_in_for_a_failed_call(asked, tmp_path):
    ec.ask(Scripted("4"), submission=tmp_path / "replies", **asked)
    id_column = task_named(asked["task"]).id_column
    table = pd.read_parquet(tmp_path / "replies")[[id_column]].assign(answer="4", reply=None)
    table.to_json(tmp_path / "own.json")
    with pytest.raises(ec.InputError, match="call that failed"):
        ec.score(tmp_path / "own.json", **asked)


def test_repeats_are_averaged_within_each_pair(frame, tiny_original, tmp_path):
    both = pd.concat([frame.assign(repeat=0), frame.assign(repeat=1, reply=NO_CHANGE)])
    both.to_csv(tmp_path / "r.csv")
    result = ec.score(tmp_path / "r.csv", tiny_original)
    assert sorted(result["columns"]["false_alarm"]) == [0, 0, 0, 0.5]
    assert result.suites["no_edit"]["false_alarm"]["n"] == 4 and "2 repeats" in result.setting


def test_pandas_json_scores_in_every_orientation(frame, tiny_original, tmp_path):
    indexed, path = frame.set_index("pair_id"), tmp_path / "r.json"
    orientations = ["columns", "index", "split", "table"]
    for table, orient in [
        *itertools.product([frame, indexed, indexed.rename_axis(None)], orientations),
        *itertools.product([frame], ["records", "values"]),
        *itertools.product([indexed["reply"]], ["index", "split", "table"]),
    ]:
        table.to_json(path, orient=orient)
        assert false_alarms(path, tiny_original) == 1 / 4, path.read_text()


def test_a_csv_has_long_replies_and_finish_reasons(frame, tiny_original, tmp_path):
    long = f"<think>{'Hm. ' * 50_000}</think>" + frame["reply"]
    frame.assign(reply=long, finish_reason=["length", *["stop"] * 3]).to_csv(tmp_path / "r.csv")
    scores = figures(ec.score(tmp_path / "r.csv", tiny_original))
    assert scores["truncated"] == scores["unparsed"] == 1 / 4


def test_lmms_eval_counts_a_failed_call_apart(tiny_original):
    [pair, *_] = stored_rows(tiny_original, "test_noop")
    question = {"answer": ANSWERS.index("5")}
    for task, doc in [(lmms_changes, pair), (lmms_vqa, question)]:
        for reply in (None, "", "[LMMS_EVAL_REQUEST_FAILED after 5 retries] busy"):
            assert task.scores(doc, [reply]) == {"failed": 1}
        assert task.scores(doc, ["<think>Nothing changed. 5"])["truncated"] == 1
    assert lmms_vqa.scores(question, [Truncated("5")])["accuracy"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspect_logs_with_epochs_outages_and_cut_off_thoughts(
    log_format, tiny_original, tmp_path, monkeypatch
):
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    from editclevr_hf.integrations.inspect_tasks import changes

    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setattr(formats, "_MAX_BYTES", 1000)  # which no log is held to
    (tmp_path / "prompt.txt").write_text("{prompt} Think.")

    def run(*replies):
        outputs = []
        for text, reason in replies:
            outputs.append(ModelOutput.from_content("m", text, reason))
            outputs[-1].usage = ModelUsage()  # or the mock would download a tokenizer
        [log] = inspect_ai.eval(
            changes(tiny_original, NO_EDIT, prompt=str(tmp_path / "prompt.txt")),
            model=get_model("mockllm/model", custom_outputs=outputs),
            epochs=2,
            max_samples=1,
            fail_on_error=False,
            log_dir=str(tmp_path),
            log_format=log_format,
            display="none",
        )
        return log

    right, outage = (" " * 200 + NO_CHANGE, "stop"), ("Error code: 503", "unknown")
    log = run(outage, ("Nothing changed, or", "max_tokens"), *[right] * 7)
    result = ec.score(log.location, tiny_original)
    assert figures(result)["truncated"] == 1 / 8 and result.suites["no_edit"]["truncated"]["n"] == 4
    assert result["prompt"]["template"] == "{prompt} Think."
    shown = {name: metric.value for name, metric in log.results.scores[0].metrics.items()}
    assert shown == pytest.approx(result.flat())
    with pytest.raises(ec.InputError, match=r"call that failed.*has 1"):
        ec.score(run(*[outage] * 3, *[right] * 7).location, tiny_original)
