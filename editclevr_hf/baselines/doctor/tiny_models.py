"""Small random models of the real architectures, and inputs for them. Nothing is downloaded."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image, ImageDraw
from torch import Tensor

from editclevr_hf.baselines.checkpoints import Checkpointed
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import RECIPES
from editclevr_hf.baselines.training import seeded
from editclevr_hf.baselines.vqa.compact import CompactVqaTransformer
from editclevr_hf.baselines.vqa.models import VqaTransformer
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.scenes.studio import Camera

ModelAndInputs = tuple[Checkpointed, dict[str, Tensor]]  # the inputs of its `forward`

ROWS = 8
WORDS = ("<pad>", "is", "there", "a", "cube", "how", "many")


def frames(count: int) -> list[Image.Image]:
    """Draw grey frames with four coloured ellipses each."""
    rng = np.random.default_rng(0)
    images = []
    for _ in range(count):
        image = Image.new("RGB", Camera.view, "gray")
        for x, y, *color in rng.integers(0, 200, (4, 5)).tolist():
            ImageDraw.Draw(image).ellipse((x, y, x + 60, y + 40), tuple(color))
        images.append(image)
    return images


def save_backbone(folder: Path) -> str:
    """Save a tiny DINOv2 in `folder`, and return that as its checkpoint."""
    config = transformers.Dinov2Config(
        hidden_size=64, num_hidden_layers=2, num_attention_heads=2, image_size=112
    )
    with seeded("backbone"):
        transformers.Dinov2Model(config).save_pretrained(folder)
    square = {"height": 112, "width": 112}
    transformers.BitImageProcessor(size=square, crop_size=square).save_pretrained(folder)
    return str(folder)


def save_sam2(folder: Path) -> str:
    """Save a tiny SAM 2 in `folder`, and return that as its checkpoint."""
    widths, side = [16, 32, 64, 128], 128
    trunk = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": widths[0],
        "embed_dim_per_stage": widths,
        "blocks_per_stage": [1, 1, 2, 1],
        "global_attention_blocks": [3],
        "image_size": [side, side],
    }
    config = transformers.Sam2Config(
        vision_config={
            "backbone_config": trunk,
            "backbone_channel_list": widths[::-1],
            "backbone_feature_sizes": [[side // stride] * 2 for stride in (4, 8, 16)],
            "fpn_hidden_size": 64,
        },
        prompt_encoder_config={"hidden_size": 64, "image_size": side},
        mask_decoder_config={"hidden_size": 64, "mlp_dim": 64, "num_attention_heads": 2},
    )
    with seeded("sam2"), torch.no_grad():
        model = transformers.Sam2Model(config)
        for weights in model.parameters():
            if weights.ndim > 1:
                torch.nn.init.kaiming_normal_(weights, nonlinearity="linear")
        # Sure of itself, or no mask would get as far as the post-processing.
        model.mask_decoder.iou_prediction_head.proj_out.bias.fill_(3)
        for head in model.mask_decoder.output_hypernetworks_mlps:
            head.proj_out.weight.mul_(1000)
    model.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": side, "width": side}).save_pretrained(folder)
    return str(folder)


def save_text_model(folder: Path) -> str:
    """Save a tiny T5 that knows `WORDS` in `folder`, and return that as its checkpoint."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, WORDS[0]))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token=WORDS[0]
    ).save_pretrained(folder)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    with seeded("text"):
        model = transformers.T5EncoderModel(transformers.T5Config(vocab_size=len(WORDS), **sizes))
    model.save_pretrained(folder)
    return str(folder)


def _slot_attention(anchored: bool) -> ModelAndInputs:
    pixels = np.stack([np.asarray(image.resize((16, 16))) for image in frames(ROWS)])
    model = SlotAutoencoder(16, 16, width=32, anchored=anchored)
    inputs = torch.from_numpy(pixels).flatten(1, 2)
    if anchored:
        model.standardize_on(inputs)
    return model, {"inputs": inputs}


def _dinosaur(recipe: str) -> ModelAndInputs:
    sizes = {"width": 32, "decoder_width": 64}
    model = Dinosaur("any", 64, 48, **{**RECIPES["dinosaur"][recipe].architecture, **sizes})
    # Each token is one of four vectors, with some noise, which leaves something to learn.
    kinds = torch.randn(4, 48)[torch.randint(4, (ROWS, 64))]
    return model, {"inputs": (kinds + 0.1 * torch.randn_like(kinds)).half()}


def _vqa() -> ModelAndInputs:
    inputs = {"answers": torch.randint(len(ANSWERS), (ROWS,))}
    for kind, (tokens, width) in {"text": (12, 32), "image": (25, 48)}.items():
        inputs[kind] = torch.randn(ROWS, tokens, width).half()
        inputs[f"{kind}_real"] = torch.arange(tokens) < torch.randint(4, tokens, (ROWS, 1))
    return VqaTransformer(32, 48, resize=(7, 32)), inputs


def _compact_vqa() -> ModelAndInputs:
    _, inputs = _vqa()
    inputs["text"] = torch.randint(len(WORDS), (ROWS, 12, 1), dtype=torch.int16)
    return CompactVqaTransformer(WORDS, 48, layers=2, z_scored=True, patches=True), inputs


# Each model that the package trains.
TRAINED: dict[str, Callable[[], ModelAndInputs]] = {
    "Slot Attention": lambda: _slot_attention(anchored=False),
    "Slot Attention, CPU recipe": lambda: _slot_attention(anchored=True),
    "DINOSAUR": lambda: _dinosaur("paper"),
    "DINOSAUR, CPU recipe": lambda: _dinosaur("cpu"),
    "VQA model": _vqa,
    "VQA model, CPU recipe": _compact_vqa,
}
