"""The examples and the script that train a vision-language model, with a tiny one."""

import json

import pytest
import tiny_vlms
import torch
from safetensors.torch import load_file

import editclevr_hf as ec
from editclevr_hf.baselines.vlm.placement import weights_digest
from editclevr_hf.files import decode_image

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def smolvlm(tmp_path_factory):
    return tiny_vlms.smolvlm(tmp_path_factory.mktemp("smolvlm"))


def differ(first, second):
    old, new = (load_file(f"{folder}/model.safetensors") for folder in (first, second))
    return any(not torch.equal(old[name].float(), new[name].float()) for name in old)


def test_fine_tuning_with_trl(run_script, smolvlm, tiny_original, capsys):
    sizes = ["--steps", 1, "--batch-size", 2, "--asked", 1]
    run_script("examples/fine_tune_vlm.py", "--model", smolvlm, "--data", tiny_original, *sizes)
    assert differ(smolvlm, "runs/fine-tuned")
    assert "no_edit" in capsys.readouterr().out


def test_grpo_with_trl(run_script, smolvlm):
    found = run_script("examples/grpo_vlm.py", "--model", smolvlm, "--steps", 1, "--generations", 2)
    log = found["trainer"].state.log_history
    assert [entry["reward"] for entry in log if "reward" in entry] == [0.0]  # it writes noise


def test_the_cpu_recipe_keeps_its_replies_resumes_and_has_the_true_loss(
    run_script, smolvlm, tiny_original
):
    sizes = ["--steps", 1, "--pairs", 4, "--asked", 1]
    arguments = [tiny_original, "--checkpoint", smolvlm, "--model", "after", *sizes]
    script = run_script("baselines/fine_tuning.py", *arguments)
    assert differ(smolvlm, script["checkpoint_of"]("after"))
    [replies] = script["options"].results.glob("replies/*.submission")
    saved = json.loads(replies.with_suffix(".json").read_bytes())
    assert ec.score(replies, tiny_original)["suites"] == saved["suites"]

    state = script["work"] / "state.pt"
    whole, resumed = script["load"](), script["load"]()
    script["options"].steps, script["options"].saves = 3, 2
    script["train"](*whole, state)
    script["train"](*resumed, state)  # takes the third step alone
    assert weights_digest(resumed[0]) == weights_digest(whole[0])

    model, processor = script["load"]()
    chats = script["training_chats"]()[2:4]  # with an edit and without
    loss = script["loss_of"](model, processor, script["prompt_tokens"](processor, chats[0]), chats)
    texts = [
        processor.apply_chat_template(chat["prompt"] + chat["completion"]).strip() for chat in chats
    ]
    images = [[decode_image(image["bytes"]) for image in chat["images"]] for chat in chats]
    inputs = processor(
        text=texts, images=images, padding=True, padding_side="right", return_tensors="pt"
    )
    labels = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)
    labels[:, : len(script["prompt_tokens"](processor, chats[0]))] = -100
    assert loss.item() == pytest.approx(model(**inputs, labels=labels).loss.item(), rel=1e-3)
