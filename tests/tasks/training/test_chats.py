"""`as_chat` and `reward`."""

import json
import pickle
import shutil

import datasets
import pytest
from PIL import Image
from support import ROOT
from toys import toy_edit, toy_task

import editclevr_hf as ec
from editclevr_hf.edits import registry as edit_registry
from editclevr_hf.tasks.registry import register_task, temporary_registry
from editclevr_hf.tasks.training import linked_pictures

NO_CHANGE = '{"changes": []}'


@pytest.fixture(scope="module")
def splits(tiny_original):
    return datasets.load_dataset(str(tiny_original))


def text_of(messages):
    [message] = messages
    return message["content"][-1]["text"]


def shown(images, prompt):
    return tuple(image.tobytes() for image in images), prompt


def rewards(chat, *completions):
    """Call `reward` as TRL does."""
    kept = [name for name in chat if name not in ("prompt", "completion")]
    columns = {name: [chat[name]] * len(completions) for name in kept}
    return ec.reward(completions=list(completions), trainer_state=None, **columns)


def ask_with(chats, data, task, **options):
    """Score a model that knows only the chats, and so fails on any other pictures or prompt."""
    known = {shown(c["images"], text_of(c["prompt"])): text_of(c["completion"]) for c in chats}
    return ec.ask(lambda *asked: known[shown(*asked)], data, task, retries=0, **options).flat()


def test_chats_have_the_pictures_and_prompt_of_ask_and_a_right_reply(splits, tiny_original):
    own = {"prompt": "{prompt} Think first."}
    chats = ec.as_chat(splits, **own)
    assert isinstance(chats, datasets.DatasetDict)
    assert {*splits["val"].column_names, "images", "prompt"} <= set(chats["val"].column_names)
    tests = [chat for name in chats if name.startswith("test") for chat in chats[name]]
    figures = ask_with(tests, tiny_original, "changes", **own)
    assert (figures["cogent_ood/change_exact"], figures["no_edit/false_alarm"]) == (1, 0)
    assert all(rewards(chat, chat["completion"]) == [1.0] for chat in tests)


def test_streams_lists_and_formats_give_the_same_chats_without_encoding(
    splits, tiny_original, monkeypatch
):
    rows = splits["test_id"]
    stream = datasets.load_dataset(str(tiny_original), split="test_id", streaming=True)
    forms = [rows.with_format("torch"), stream, stream.map(lambda row: row), list(rows)]
    monkeypatch.setattr(Image.Image, "save", None)
    expected = [
        (shown(chat["images"], chat["prompt"]), chat["completion"]) for chat in ec.as_chat(rows)
    ]
    for form in forms:
        chats = ec.as_chat(form)
        assert [
            (shown(chat["images"], chat["prompt"]), chat["completion"]) for chat in chats
        ] == expected


def test_pictures_are_not_copied_and_follow_their_rows(splits, monkeypatch):
    parts = [splits["train"].shuffle(seed=0).select([3, 1]), splits["test_noop"]]
    chats = datasets.concatenate_datasets([ec.as_chat(part) for part in parts])
    chats = chats.shuffle(seed=1).select_columns(["pair_id", "images"])
    assert chats.data.nbytes < 10_000
    pickled = pickle.dumps(chats)
    monkeypatch.setattr(linked_pictures, "_COLUMNS", {})  # as in a spawned worker
    chats = pickle.loads(pickled)

    rows = {row["pair_id"]: row for part in parts for row in part}
    stored = datasets.Dataset.from_list(list(chats.select([0])))
    for chat in [*chats, *chats.select([0]).map(), *stored]:
        row = rows[chat["pair_id"]]
        assert shown(chat["images"], "") == shown([row["image_before"], row["image_after"]], "")


def test_a_worker_needs_only_the_datasets_whose_pictures_it_reads(splits, tmp_path, monkeypatch):
    splits["val"].save_to_disk(tmp_path / "earlier")
    ec.as_chat(datasets.load_from_disk(tmp_path / "earlier"))
    shutil.rmtree(tmp_path / "earlier")
    chats = ec.as_chat(splits["test_id"])
    expected = shown(chats[0]["images"], "")
    for _ in ("a worker", "that worker's worker"):
        pickled = pickle.dumps(chats)
        monkeypatch.setattr(linked_pictures, "_COLUMNS", {})
        chats = pickle.loads(pickled)
        assert shown(chats[0]["images"], "") == expected


def test_only_a_right_reply_earns(splits):
    [edited, *_], [unchanged, *_] = (ec.as_chat(splits[name]) for name in ("train", "test_noop"))
    right = text_of(edited["completion"])
    [entry] = json.loads(right)["changes"]
    colors = ec.Spec.load("editclevr").factors["color"]
    everything = [entry | {"attribute": "color", "new_value": color} for color in colors]
    wrong = [
        NO_CHANGE,
        "",
        "The cube",
        json.dumps({"changes": [entry, *everything]}),
        json.dumps({"changes": [entry, entry | {"attribute": "position", "new_value": "moved"}]}),
        json.dumps({"changes": [entry | {"new_value": f"{entry['new_value']} or red"}]}),
        f"Either {right} or {NO_CHANGE}",
        f"<think>It could be {right}",
        [{"role": "assistant", "content": "", "reasoning_content": right}],
        '{"error": {"code": 429}}',
        None,
    ]
    assert rewards(edited, *wrong) == [0.0] * len(wrong)
    thought = f"<think>Perhaps {NO_CHANGE}</think>{right}"
    assert rewards(edited, right, thought, [{"role": "assistant", "content": right}]) == [1.0] * 3
    assert rewards(unchanged, NO_CHANGE, right, "", "The cube") == [1.0, 0.0, 0.0, 0.0]


@pytest.mark.slow
def test_every_kind_of_edit_has_its_splits_prompt_and_earns(tmp_path, monkeypatch):
    monkeypatch.setitem(edit_registry.EDIT_KINDS, "dim", toy_edit.DimKind())
    kinds = ["color", *(name for name in edit_registry.EDIT_KINDS if name != "attribute")]
    spec_file = tmp_path / "spec.toml"
    lines = ['world = "clevr"', "[splits.test]", f"size = {len(kinds)}"]
    spec_file.write_text("\n".join([*lines, f"edits = {json.dumps(kinds[::-1])}"]))
    ec.build(tmp_path / "data", spec=spec_file, workers=1)

    rows = datasets.load_dataset(str(tmp_path / "data"), split="test")
    chats = list(ec.as_chat(rows))
    assert ask_with(chats, tmp_path / "data", "changes")["test/change_exact"] == 1
    assert "darker" in text_of(chats[0]["prompt"])
    for part in (rows.select([0]), ec.fresh_pairs(spec=spec_file).take(1)):
        [chat] = ec.as_chat(part)
        assert chat["prompt"] == chats[0]["prompt"]
    for chat in chats:
        is_unchanged = text_of(chat["completion"]) == NO_CHANGE
        assert rewards(chat, chat["completion"], NO_CHANGE) == [1.0, float(is_unchanged)]


@pytest.mark.parametrize("task", ["counting", "pair_vqa"])
def test_a_task_with_several_prompts_has_a_chat_for_each(splits, tiny_original, task):
    with temporary_registry():
        register_task(toy_task.TASK)
        chats = list(ec.as_chat(splits["test_id"].select([0]), task))
        assert len(chats) > 1
        figures = ask_with(chats, tiny_original, task, limits={"editclevr": 0, "test_id": 1})
        assert figures.get("atomic_id/both_counts") or figures["atomic_id/pair_accuracy"] == 1
        for chat in chats:
            assert rewards(chat, chat["completion"], "11") == [1.0, 0.0]


def test_each_question_is_a_chat():
    textured = ROOT / "tests/released/2f3115f/clevrtex"
    images = datasets.load_dataset(str(textured), "clevrtex_cood", split="test").select([0])
    limits = {"clevrtex": 0, "clevrtex_cood": 1}
    for form in (images, images.to_iterable_dataset(), ec.per_question(images)):
        chats = list(ec.as_chat(form, "vqa"))
        assert len(chats) == len(images[0]["questions"])
        assert ask_with(chats, textured, "vqa", limits=limits)["clevrtex_cood/accuracy"] == 1
    for chat in chats:
        assert rewards(chat, chat["completion"], "yes or no", "") == [1.0, 0.0, 0.0]


@pytest.mark.slow
def test_the_questions_of_your_own_spec_have_its_words(tmp_path):
    spec_file = tmp_path / "spec.toml"
    spec_file.write_text('world = "clevr"\nquestions = 6\n[splits.test]\nsize = 1\n')
    ec.build(tmp_path / "data", spec=spec_file, workers=1)
    chats = list(ec.as_chat(datasets.load_dataset(str(tmp_path / "data"), split="test"), "vqa"))
    assert ask_with(chats, tmp_path / "data", "vqa")["test/accuracy"] == 1
    assert [rewards(chat, chat["completion"], "") for chat in chats] == [[1.0, 0.0]] * 6


def test_bad_input_is_named(splits):
    rows = splits["val"]
    with pytest.raises(ec.InputError, match="needs the columns question, answer"):
        ec.as_chat(rows, "vqa")
    with pytest.raises(ec.InputError, match="needs the columns image_after"):
        ec.as_chat(rows.remove_columns("image_after"))
    with pytest.raises(ec.InputError, match="transform"):
        ec.as_chat(rows.with_transform(dict))
    with pytest.raises(ec.InputError, match="`task` is missing"):
        ec.reward([NO_CHANGE], **rows[:1])
    with pytest.raises(ec.InputError, match="each of 2 completions"):
        ec.reward([NO_CHANGE] * 2, **ec.as_chat(rows)[:1])
