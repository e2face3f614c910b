"""Fine-tune SmolVLM-256M to say what changed, on condition A, and ask it before and after.

The recipe is for one CPU core. Frames are 256 pixels wide, not 512. The vision tower is frozen, so
each frame's features are computed once. The chat template puts the prompt before the images, so a
batch shares one pass over it. Each pair is also shown in reverse. The model is asked in this same
way before and after, with the task's own prompt, so only its weights differ.
"""

import itertools
import random
import time
from pathlib import Path
from typing import Any

import torch
import transformers
import xxhash
from safetensors.torch import load_file, save_file
from settings import NO_PAIRS, parse
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutputWithPooling

import editclevr_hf as ec
from editclevr_hf.baselines.vision_language import VisionLanguageModel
from editclevr_hf.baselines.vlm.shared_prefix import cache_argument
from editclevr_hf.files import decode_image, replacing
from editclevr_hf.hub.download import open_source

Row = dict[str, Any]

CHECKPOINT = "HuggingFaceTB/SmolVLM-256M-Instruct"
FRAME_SIZE = 256
PIXELS_PER_TOKEN = 64  # along each side
NO_EDIT_SHARE = 0.15
BATCH_SIZE = 8
CONNECTOR_RATE, BLOCK_RATE = 3e-4, 1e-4  # the learning rates at their peak
WARMUP_SHARE = 0.05
REPLY_TOKENS = 64  # a right reply has about 50
IGNORED = -100  # the label of a token that has no loss
PROMPT_FIRST = (
    "<|im_start|>{% for message in messages %}{{ message.role | capitalize }}:"
    "{% for part in message.content if part.type == 'text' %} {{ part.text }}{% endfor %}"
    "{% for part in message.content if part.type == 'image' %}<image>{% endfor %}"
    "<end_of_utterance>{{ '\\n' }}{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}"
)

options = parse(
    __doc__,
    ["before", "after"],
    steps={"type": int, "default": 400, "help": f"of {BATCH_SIZE} pairs each"},
    saves={"type": int, "default": 20, "metavar": "STEPS", "help": "between two saves"},
    pairs={"type": int, "default": 1000, "help": "to train on, with and without an edit"},
    asked={"type": int, "default": 100, "help": "pairs of each of ID, OOD-core and no-edit"},
    checkpoint={"default": CHECKPOINT, "help": "a SmolVLM"},
)
source = open_source(options.data)
work = options.work / f"fine-tuning-{Path(options.checkpoint).name}"


def load() -> tuple[Any, Any]:
    """Load the pretrained model, and its processor for small frames after the prompt."""
    processor = transformers.AutoProcessor.from_pretrained(options.checkpoint)
    processor.chat_template = PROMPT_FIRST
    processor.image_seq_len = (FRAME_SIZE // PIXELS_PER_TOKEN) ** 2
    processor.image_processor.do_image_splitting = False
    processor.image_processor.size = {"longest_edge": FRAME_SIZE}
    processor.image_processor.max_image_size = {"longest_edge": FRAME_SIZE}
    model = transformers.AutoModelForImageTextToText.from_pretrained(
        options.checkpoint, dtype=torch.float32
    )
    return model, processor


def training_chats() -> list[Row]:
    """Return the chats of the training pairs and of new pairs without an edit, both ways round."""
    without_edit = round(NO_EDIT_SHARE * options.pairs)
    rows = list(itertools.islice(source.rows("train"), options.pairs - without_edit))
    rows += ec.fresh_pairs("no_edit", spec=options.data).decode(False).take(without_edit)
    if len(rows) < options.pairs:
        raise SystemExit(f"{options.data} has too few training pairs for --pairs {options.pairs}")
    return list(ec.as_chat([*rows, *map(in_reverse, rows)]))


def in_reverse(row: Row) -> Row:
    """Swap a pair's frames. Without `edits`, its edit is read from its objects."""
    swapped = {"edits": None}
    for column in ("image", "objects"):
        swapped[f"{column}_before"] = row[f"{column}_after"]
        swapped[f"{column}_after"] = row[f"{column}_before"]
    return row | swapped


class FrozenTower(torch.nn.Module):
    """A vision tower that keeps each frame's features in a file, for training and both askings."""

    def __init__(self, tower: Any) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, pixel_values: Tensor, **unused: Any) -> Any:
        """Return the features of frames. None is padded, so the patches need no mask."""
        features = torch.cat([self._features(frame) for frame in pixel_values])
        return BaseModelOutputWithPooling(last_hidden_state=features)

    @torch.no_grad()
    def _features(self, frame: Tensor) -> Tensor:
        digest = xxhash.xxh3_128_hexdigest(frame.numpy().tobytes())
        path = work / "features" / f"{digest}.safetensors"
        if not path.exists():
            with replacing(path) as draft:
                save_file({"features": self.tower(frame[None]).last_hidden_state}, draft)
        return load_file(path)["features"]


def prompt_tokens(processor: Any, chat: Row) -> Tensor:
    """Return the tokens of a chat up to its reply, with the placeholders of its images."""
    text = processor.apply_chat_template(chat["prompt"], add_generation_prompt=True)
    images = [decode_image(picture["bytes"]) for picture in chat["images"]]
    inputs = processor(text=text, images=[images], add_special_tokens=False, return_tensors="pt")
    tokens: Tensor = inputs["input_ids"][0]
    return tokens


def loss_of(model: Any, processor: Any, prompt: Tensor, chats: list[Row]) -> Tensor:
    """Return the mean loss of the replies' tokens. All chats have the tokens `prompt`."""
    replies = []
    for chat in chats:
        text = f" {chat['completion'][0]['content'][0]['text']}<end_of_utterance>"
        replies.append(torch.tensor(processor.tokenizer.encode(text, add_special_tokens=False)))
    labels = pad_sequence(replies, batch_first=True, padding_value=IGNORED)

    # The words before the first image are the same in every chat, so they are read once.
    language_model = model.model.text_model
    shared = prompt.tolist().index(model.config.image_token_id)
    cache = transformers.DynamicCache(config=language_model.config)
    with_cache = {cache_argument(language_model): cache, "use_cache": True}
    language_model(input_ids=prompt[None, :shared], **with_cache)
    cache.batch_repeat_interleave(len(chats))

    # Padding follows each reply, where no token with a loss can see it.
    tokens = torch.cat([prompt[shared:].expand(len(chats), -1), labels[:, :-1].clamp(min=0)], dim=1)
    frames = [decode_image(picture["bytes"]) for chat in chats for picture in chat["images"]]
    [pixels] = processor.image_processor([frames], return_tensors="pt")["pixel_values"]
    features = FrozenTower(model.model.vision_model)(pixels).last_hidden_state
    embeddings = language_model.embed_tokens(tokens).masked_scatter(
        (tokens == model.config.image_token_id)[..., None], model.model.connector(features)
    )
    states = language_model(inputs_embeds=embeddings, **with_cache)
    has_loss = labels != IGNORED
    logits = model.lm_head(states.last_hidden_state[:, -labels.shape[1] :][has_loss])
    return torch.nn.functional.cross_entropy(logits, labels[has_loss])


def batch_of(chats: list[Row], step: int) -> list[Row]:
    """Return a step's chats. Each epoch has an order of its own."""
    epoch, place = divmod(step, len(chats) // BATCH_SIZE)
    shuffled = random.Random(epoch).sample(chats, len(chats))
    return shuffled[place * BATCH_SIZE : (place + 1) * BATCH_SIZE]


def share_of_peak(step: int) -> float:
    """Return the learning rates' schedule: they rise for a short while, and then fall to 0."""
    rising = (step + 1) / max(1, WARMUP_SHARE * options.steps)
    return float(min(rising, 1 - step / options.steps))


def train(model: Any, processor: Any, state_file: Path) -> None:
    """Train the connector and the language model's blocks, from the latest saved step."""
    model.requires_grad_(False)
    trained = torch.nn.ModuleList([model.model.connector, model.model.text_model.layers])
    trained.requires_grad_(True)
    groups = [
        {"params": trained[0].parameters(), "peak": CONNECTOR_RATE},
        {"params": trained[1].parameters(), "peak": BLOCK_RATE},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.95), fused=True)
    first_step = 0
    if state_file.exists():
        state = torch.load(state_file)
        trained.load_state_dict(state["weights"])
        optimizer.load_state_dict(state["optimizer"])
        first_step = state["steps"]

    chats = training_chats()
    prompt = prompt_tokens(processor, chats[0])
    for step in range(first_step, options.steps):
        started = time.process_time()
        loss = loss_of(model, processor, prompt, batch_of(chats, step))
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(trained.parameters(), 1.0)
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * share_of_peak(step)
        optimizer.step()
        optimizer.zero_grad()
        seconds = time.process_time() - started
        print(f"step {step + 1}: loss {loss.item():.4f}, {seconds:.1f} CPU seconds", flush=True)
        if (step + 1) % options.saves == 0:
            state = {"weights": trained.state_dict(), "optimizer": optimizer.state_dict()}
            with replacing(state_file) as draft:
                torch.save(state | {"steps": step + 1}, draft)


def checkpoint_of(stage: str) -> Path:
    """Return the folder of the model before or after training, which is made if it is missing."""
    digest = source.manifest.splits["train"].digest
    name = f"{options.steps}-steps-on-{options.pairs}-of-{digest}"
    folder: Path = work / (name if stage == "after" else "pretrained")
    if not folder.exists():
        model, processor = load()
        state_file = work / f"{name}.pt"
        if stage == "after":
            train(model, processor, state_file)
        draft = folder.with_suffix(".draft")
        model.save_pretrained(draft)
        processor.save_pretrained(draft)
        draft.rename(folder)
        if stage == "after":
            state_file.unlink(missing_ok=True)
    return folder


def measure(stage: str) -> None:
    """Ask the model before or after training, and save its result and its replies."""
    asked = VisionLanguageModel(str(checkpoint_of(stage)), REPLY_TOKENS, device="cpu")
    base = asked.model.base_model
    base.vision_model = FrozenTower(base.vision_model)
    asked.details["frame_size"] = FRAME_SIZE
    if stage == "after":
        asked.details["fine_tuning"] = {"steps": options.steps, "pairs": options.pairs}
    suites = dict.fromkeys(("atomic_id", "cogent_ood_core", "no_edit"), options.asked)
    name = f"{Path(options.checkpoint).name}-{stage}-tuning"
    result = ec.ask(
        asked,
        options.data,
        limits=NO_PAIRS | suites,
        name=name,
        output=options.results / "replies" / f"{name}-changes.json",
        batch_size=20,
    )
    print(result, end="\n\n", flush=True)


for stage in options.models:
    measure(stage)
