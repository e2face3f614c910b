"""Vision-language models of real architectures, small and randomly initialised."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SMALL = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "initializer_range": 1.0,  # so large that a reply depends on the image
}
SMALL_TEXT = SMALL | {"num_key_value_heads": 2, "head_dim": 8}
TEMPLATE = (
    "{% for part in messages[0].content %}"
    "{{ 'IMAGE' if part.type == 'image' else part.text }}"
    "{% endfor %}<reply>"
)


def save(folder, config, processor):
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config)
    for name, weight in model.named_parameters():
        if "projection" in name and not weight.any():  # Gemma's starts at zero, and so is blind
            torch.nn.init.normal_(weight)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def smolvlm(folder):
    """SmolVLM with its own processor, on images of 64 pixels."""
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    config = transformers.AutoConfig.from_pretrained(name)
    config.vision_config.update(SMALL | {"image_size": 64})
    config.text_config.update(SMALL_TEXT)
    processor = transformers.AutoProcessor.from_pretrained(name)
    processor.image_seq_len = 1
    processor.image_processor.size = {"longest_edge": 128}
    processor.image_processor.max_image_size = {"longest_edge": 64}
    return save(folder, config, processor)


def byte_tokenizer(**named_tokens):
    """Make a tokenizer with a token for each byte, in which the tags of thinking are special."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({byte: id for id, byte in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<think>", "</think>", "<reply>"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<start>",
        eos_token="<end>",
        pad_token="<pad>",
        extra_special_tokens=named_tokens,
    )


def text_config(tokenizer, **more):
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("eos", "pad")}
    return SMALL_TEXT | ids | {"vocab_size": len(tokenizer), "bos_token_id": None} | more


def qwen3_vl(folder):
    """Its patches are flattened, its positions have three axes, and several layers see features."""
    tokenizer = byte_tokenizer(
        image_token="<image>",
        video_token="<video>",
        vision_start_token="<vision>",
        vision_end_token="</vision>",
    )
    rope = {"rope_type": "default", "mrope_section": [2, 1, 1], "mrope_interleaved": True}
    vision = {"depth": 2, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    config = transformers.Qwen3VLConfig(
        text_config=text_config(tokenizer, num_hidden_layers=2, rope_parameters=rope),
        vision_config=vision
        | {"out_hidden_size": 16, "deepstack_visual_indexes": [0, 1], "initializer_range": 1.0},
        image_token_id=tokenizer.image_token_id,
        video_token_id=tokenizer.video_token_id,
        vision_start_token_id=tokenizer.vision_start_token_id,
        vision_end_token_id=tokenizer.vision_end_token_id,
    )
    size = {"shortest_edge": 32 * 32, "longest_edge": 128 * 96}
    processor = transformers.Qwen3VLProcessor(
        transformers.Qwen2VLImageProcessor(patch_size=16, size=size),
        tokenizer,
        transformers.Qwen3VLVideoProcessor(),
        chat_template=TEMPLATE.replace("IMAGE", "<vision><image></vision>"),
    )
    return save(folder, config, processor)


def internvl(folder):
    """Its processor tiles by default. This one's template opens a thought."""
    tokenizer = byte_tokenizer(
        start_image_token="<img>",
        end_image_token="</img>",
        context_image_token="<context>",
        video_token="<video>",
    )
    config = transformers.InternVLConfig(
        text_config=text_config(tokenizer, model_type="qwen2"),
        vision_config=SMALL | {"image_size": [56, 56]},
        image_token_id=tokenizer.context_image_token_id,
        image_seq_length=4,
    )
    processor = transformers.InternVLProcessor(
        transformers.GotOcr2ImageProcessor(size={"height": 56, "width": 56}),
        tokenizer,
        transformers.InternVLVideoProcessor(),
        image_seq_length=4,
        chat_template=TEMPLATE.replace("IMAGE", "<context>") + "<think>\n",
    )
    return save(folder, config, processor)


def gemma3(folder):
    """Its image tokens attend to each other both ways, and a layer has a sliding window."""
    tokenizer = byte_tokenizer(boi_token="<img>", eoi_token="</img>", image_token="<soft>")
    config = transformers.Gemma3Config(
        text_config=text_config(
            tokenizer,
            num_hidden_layers=2,
            layer_types=["full_attention", "sliding_attention"],
            sliding_window=16,
        ),
        vision_config=SMALL | {"image_size": 56, "patch_size": 14},
        mm_tokens_per_image=4,
        tie_word_embeddings=False,  # or it would only repeat the prompt's last token
        boi_token_index=tokenizer.boi_token_id,
        eoi_token_index=tokenizer.eoi_token_id,
        image_token_index=tokenizer.image_token_id,
    )
    processor = transformers.Gemma3Processor(
        transformers.Gemma3ImageProcessor(size={"height": 56, "width": 56}),
        tokenizer,
        chat_template=TEMPLATE.replace("IMAGE", "<img>"),
        image_seq_length=4,
    )
    return save(folder, config, processor)
