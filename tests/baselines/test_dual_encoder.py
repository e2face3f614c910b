"""Checkpoints with a text tower, for `contrast`: tiny random ones of the real architectures."""

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import editclevr_hf as ec
from editclevr_hf.baselines.dual_encoder import DualEncoder

pytestmark = pytest.mark.slow

TEXTS = ["a red cube", "a cube left of a blue sphere"]
MOST_TOKENS = 64
SIDE = 32


def save_model(family, folder):
    words = ["<pad>", "<unk>", *dict.fromkeys(" ".join(TEXTS).split()), "<end>"]
    end = len(words) - 1
    splitter = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    splitter.post_processor = processors.TemplateProcessing("$A <end>", None, [("<end>", end)])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="<pad>")
    tower = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.AutoConfig.for_model(
        family,
        text_config=tower
        | {"vocab_size": len(words), "max_position_embeddings": MOST_TOKENS}
        | {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": end},
        vision_config=tower | {"image_size": SIDE, "patch_size": 16},
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config).eval()
    processor = {
        "clip": lambda: transformers.CLIPImageProcessor(size=SIDE, crop_size=SIDE),
        "siglip": lambda: transformers.SiglipImageProcessor(size={"height": SIDE, "width": SIDE}),
        "siglip2": lambda: transformers.Siglip2ImageProcessor(max_num_patches=16),
    }[family]()
    for part in (model, tokenizer, processor):
        part.save_pretrained(folder)
    return model, transformers.AutoTokenizer.from_pretrained(folder), processor


def noise(seed, width=SIDE):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (SIDE, width, 3), np.uint8))


@pytest.mark.parametrize("family", ["clip", "siglip", "siglip2"])
@torch.no_grad()
def test_the_scores_are_the_models_own_logits_unscaled(family, tmp_path):
    model, tokenizer, processor = save_model(family, tmp_path)
    images = [noise(0), noise(1)]
    if family == "clip":
        tokens = tokenizer(TEXTS, padding=True, return_token_type_ids=False, return_tensors="pt")
    else:
        padded = tokenizer(TEXTS, padding="max_length", max_length=MOST_TOKENS, return_tensors="pt")
        tokens = {"input_ids": padded["input_ids"]}
    logits = model(**tokens, **processor(images, return_tensors="pt")).logits_per_image
    cosines = (logits - getattr(model, "logit_bias", 0)) / model.logit_scale.exp()
    torch.testing.assert_close(DualEncoder(str(tmp_path), "float32", "cpu")(images, TEXTS), cosines)


def test_clip_sees_the_sides_of_a_wide_frame(tmp_path):
    save_model("clip", tmp_path)
    frame, edited = noise(0, 2 * SIDE), noise(0, 2 * SIDE)
    edited.paste("red", (0, 0, SIDE // 4, SIDE))
    scores = DualEncoder(str(tmp_path), "float32", "cpu")([frame, edited], TEXTS)
    assert not torch.allclose(scores[0], scores[1])


def test_each_frame_and_caption_is_encoded_once(tiny_original, tmp_path, monkeypatch):
    save_model("siglip", tmp_path)
    seen = {"_embed_images": [], "_embed_texts": []}
    for name, inputs in seen.items():

        def recording(self, batch, inputs=inputs, embed=getattr(DualEncoder, name)):  # noqa: B008
            inputs.extend(batch)
            return embed(self, batch)

        monkeypatch.setattr(DualEncoder, name, recording)
    result = ec.contrast(tmp_path, tiny_original, batch_size=3)
    assert len(seen["_embed_images"]) == 2 * len(result["columns"]["pair_id"])
    assert len(seen["_embed_texts"]) == len(set(seen["_embed_texts"])) > 0


def test_a_caption_is_never_cut_short(tmp_path):
    save_model("clip", tmp_path)
    with pytest.raises(ec.InputError, match=f"reads {MOST_TOKENS} tokens"):
        DualEncoder(str(tmp_path), "float32", "cpu")([noise(0)], ["red " * MOST_TOKENS])


def test_a_checkpoint_without_both_towers_is_refused(tiny_original, tiny_vit, tmp_path):
    with pytest.raises(ec.InputError, match="no image tower and text tower"):
        ec.contrast(tiny_vit, tiny_original)
    model, *_ = save_model("clip", tmp_path)
    weights = {k: v for k, v in model.state_dict().items() if k != "text_projection.weight"}
    model.save_pretrained(tmp_path, state_dict=weights)
    with pytest.raises(ec.InputError, match=r"lacks weights .* text_projection"):
        ec.contrast(tmp_path, tiny_original)
