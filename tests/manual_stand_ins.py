"""Tiny random models, which stand in for the checkpoints that the manual names."""

import tiny_vlms
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}


def backbone(folder):
    """Save a DINOv2 with as many blocks as the manual's highest `--layer`."""
    config = transformers.Dinov2Config(num_hidden_layers=6, image_size=224, **SMALL)
    torch.manual_seed(0)
    transformers.Dinov2Model(config).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 224, "width": 224}).save_pretrained(folder)


def image_text_model(folder):
    """Save a SigLIP that knows three words."""
    words = ["<pad>", "<unk>", "red", "blue", "cube"]
    splitter = Tokenizer(models.WordLevel({word: id for id, word in enumerate(words)}, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="<pad>")
    tower = SMALL | {"num_hidden_layers": 1}
    special_tokens = {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": None}
    config = transformers.SiglipConfig(
        text_config=tower | special_tokens | {"vocab_size": len(words)},
        vision_config=tower | {"image_size": 32},
    )
    torch.manual_seed(0)
    transformers.SiglipModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    transformers.SiglipImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)


CHECKPOINTS = {
    backbone: ["facebook/dinov2-small", "facebook/dinov2-base", "timm/resnet18.a1_in1k"],
    image_text_model: ["google/siglip2-base-patch16-384"],
    tiny_vlms.qwen3_vl: ["HuggingFaceTB/SmolVLM-256M-Instruct", "Qwen/Qwen3-VL-2B-Instruct"],
}


def save_all(folder):
    """Save each stand-in under the Hub id that it stands for. A folder comes before the Hub."""
    for save, names in CHECKPOINTS.items():
        for name in names:
            save(folder / name)
