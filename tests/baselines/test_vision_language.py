"""Checkpoints as models for `ask`, on tiny models of four architectures."""

import functools

import numpy as np
import pytest
import tiny_vlms
import torch
import transformers
from PIL import Image

import editclevr_hf as ec
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.vision_language import VisionLanguageModel
from editclevr_hf.baselines.vlm import placement
from editclevr_hf.baselines.vlm.decoding import ReplyDecoder, StopRambling, ends_in_a_loop
from editclevr_hf.baselines.vlm.shared_images import SharedImages
from editclevr_hf.tasks.replies.thinking import Truncated, text_to_judge

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
IMAGES = [Image.fromarray(RNG.integers(0, top, (240, 320, 3), np.uint8)) for top in (60, 256)]
QUESTIONS = ["How many?", "Is there a cube?", "Which?", "What is left of the cone?", "Why not?"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Give a function from the name of an architecture to its folder."""
    return functools.cache(lambda name: getattr(tiny_vlms, name)(tmp_path_factory.mktemp(name)))


def watch_the_tower(model):
    """Return a list that gains the size of each batch that the vision tower gets."""
    towers = ("vision_model", "visual", "vision_tower")
    tower = next(child for name, child in model.model.model.named_children() if name in towers)
    sizes = []
    tower.register_forward_hook(
        lambda module, inputs, output: sizes.append(len(output.last_hidden_state))
    )
    return sizes


@pytest.mark.parametrize("name", ["smolvlm", "qwen3_vl", "internvl", "gemma3"])
def test_an_image_is_encoded_once_for_its_questions_with_the_same_replies(checkpoint, name):
    model = VisionLanguageModel(checkpoint(name), 4)
    encoded = watch_the_tower(model)
    images = [[image] for _ in QUESTIONS for image in IMAGES]
    prompts = [f"Look. {question}" for question in QUESTIONS for _ in IMAGES]
    alone = [model(shown, prompt) for shown, prompt in zip(images, prompts, strict=True)]
    one_image = encoded[0]
    assert encoded == [one_image] * 10
    assert alone[0::2] != alone[1::2], "the replies must depend on the image"

    encoded.clear()
    assert model.batch(images, prompts) == alone
    if name in ("smolvlm", "internvl"):  # they share the language model's reading of it too
        assert encoded == [one_image, one_image]
    else:
        assert encoded == [one_image, 2 * one_image, one_image]  # the second shows the layout


def test_a_prefix_is_not_shared_if_the_image_comes_after_it(checkpoint):
    model = VisionLanguageModel(checkpoint("internvl"), 4)
    model._processor.chat_template = "Say: {{ messages[0].content[-1].text }}<context><reply>"
    alone = [model(IMAGES[:1], question) for question in QUESTIONS]
    assert model.batch([IMAGES[:1]] * len(QUESTIONS), QUESTIONS) == alone


def test_features_that_do_not_repeat_are_not_shared():
    class Model(torch.nn.Module):
        base_model = None

        def get_image_features(self, pixel_values):
            return pixel_values.cumsum(0)

    model, pixels = Model(), torch.ones(5, 3)
    with SharedImages(model).among(5):
        assert torch.equal(model.get_image_features(pixels), pixels.cumsum(0))


@pytest.mark.parametrize("name", ["smolvlm", "internvl"])
def test_a_frame_is_not_tiled(checkpoint, name):
    model = VisionLanguageModel(checkpoint(name), 1)
    encoded = watch_the_tower(model)
    model(IMAGES, "What changed?")
    assert encoded == [2]


def test_a_thought_that_the_template_opens_and_the_limit_cuts_off_is_no_answer(checkpoint):
    reply = VisionLanguageModel(checkpoint("internvl"), 3)(IMAGES[:1], "How many?")
    assert isinstance(reply, Truncated)
    assert reply.startswith("<think>")
    assert text_to_judge(reply) == ""


@pytest.mark.parametrize(
    ("after_prompt", "generated", "expected", "is_cut_off"),
    [
        ("<reply>", "<think>3?</think>2<end><pad>", "<think>3?</think>2", False),
        ("<reply><think>\n", "3?</think>2<end>", "<think>3?</think>2", False),
        ("<reply><think>\n\n</think>\n", "<reply> 2<end>", "2", False),
        ("<reply><think>\n", "There are 3", "<think>There are 3", True),
        ("<reply>", "There are 3", "There are 3", True),
    ],
)
def test_decoding_keeps_the_tags_of_thinking_alone(after_prompt, generated, expected, is_cut_off):
    tokenizer = tiny_vlms.byte_tokenizer()
    decoder = ReplyDecoder(tokenizer, [tokenizer.eos_token_id], after_prompt)
    reply = decoder.reply(tokenizer.encode(generated))
    assert (reply, isinstance(reply, Truncated)) == (expected, is_cut_off)


def test_a_thought_may_go_on_where_an_answer_or_a_loop_is_stopped():
    tokenizer = tiny_vlms.byte_tokenizer()
    counting = " ".join(map(str, range(200)))
    replies = [counting, f"<think>{counting}", "<think>" + "red, " * 60]
    replies.append(f"<think>{counting[:100]}</think>{counting}")
    tokens = torch.tensor([tokenizer.encode(reply)[:256] for reply in replies])
    stop = StopRambling(ReplyDecoder(tokenizer, [], ""), prompt_length=0, answer_tokens=40)
    for length in range(1, 257):
        is_stopped = stop(tokens[:, :length], None)
    assert stop.lengths == {0: 40, 2: 128, 3: 160}
    assert is_stopped.tolist() == [True, False, True, True]
    assert not ends_in_a_loop(list(range(45)) * 4)  # as in the changes of four twins


def test_without_a_limit_a_rambling_reply_is_truncated(checkpoint):
    model = VisionLanguageModel(checkpoint("qwen3_vl"), answer_tokens=3)
    limited = VisionLanguageModel(checkpoint("qwen3_vl"), 3)
    reply = model(IMAGES, "What changed?")
    assert isinstance(reply, Truncated)
    assert reply == limited(IMAGES, "What changed?")


def test_a_batch_that_runs_out_of_memory_is_halved(checkpoint):
    model = VisionLanguageModel(checkpoint("qwen3_vl"), 2)
    images = [IMAGES[:1]] * len(QUESTIONS)
    expected = model.batch(images, QUESTIONS)
    sizes, room = [], 1

    def allocate(module, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > room:
            torch.empty(2**60, dtype=torch.uint8)

    model.model.lm_head.register_forward_pre_hook(allocate)
    assert model.batch(images, QUESTIONS) == expected
    assert [size for size in sizes if size > 1] == [5, 2]
    room = 0
    with pytest.raises(RuntimeError, match="memory"):
        model.batch(images, QUESTIONS)


def test_gemma_never_runs_in_float16(checkpoint):
    with pytest.raises(ec.InputError, match="gemma3 overflow in float16"):
        VisionLanguageModel(checkpoint("gemma3"), precision="float16")
    old_gpu = Hardware(torch.device("cuda", 0), "float16")
    for name, precision in [("gemma3", "float32"), ("internvl", "float16")]:
        config = transformers.AutoConfig.from_pretrained(checkpoint(name))
        assert placement.safe_hardware(config, old_gpu, None).precision == precision


@pytest.mark.parametrize(
    ("free_bytes", "device", "is_spread"),
    [(10**9, None, False), (10**3, None, True), (10**3, "cuda:0", False)],
)
def test_weights_too_large_for_a_gpu_are_spread(
    checkpoint, monkeypatch, free_bytes, device, is_spread
):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_bytes, free_bytes))
    config = transformers.AutoConfig.from_pretrained(checkpoint("gemma3"))
    gpu = Hardware(torch.device("cuda", 0), "bfloat16")
    expected = "auto" if is_spread else {"": gpu.device}
    assert placement.default_device_map(config, gpu, device) == expected


def test_offloaded_weights_give_the_same_replies_and_digest(checkpoint):
    whole = VisionLanguageModel(checkpoint("internvl"), 3)
    device_map = dict.fromkeys(["model.vision_tower", "model.language_model", "lm_head"], "cpu")
    device_map["model.multi_modal_projector"] = "disk"
    offloaded = VisionLanguageModel(checkpoint("internvl"), 3, device_map=device_map)
    assert any(weight.is_meta for weight in offloaded.model.parameters())
    assert offloaded.details == whole.details
    images = [IMAGES] * len(QUESTIONS)
    assert offloaded.batch(images, QUESTIONS) == whole.batch(images, QUESTIONS)


def test_float8_weights_are_hashed():
    layers = [torch.nn.Linear(2, 2).to(torch.float8_e4m3fn) for _ in range(2)]
    assert len({placement.weights_digest(layer) for layer in layers}) == 2
