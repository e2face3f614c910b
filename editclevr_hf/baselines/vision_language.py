"""A transformers image-text-to-text checkpoint, as a model for `ask`."""

import gc
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import transformers
from PIL.Image import Image

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.loading import cached_revision, loading
from editclevr_hf.baselines.vlm.decoding import ReplyDecoder, StopRambling
from editclevr_hf.baselines.vlm.placement import default_device_map, safe_hardware, weights_digest
from editclevr_hf.baselines.vlm.shared_images import SharedImages
from editclevr_hf.baselines.vlm.shared_prefix import after_shared_prefix, can_share_a_prefix
from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger

MOST_TOKENS = 16_384  # of a reply with its thinking, unless the caller sets a limit
# The options by which processors enlarge an image and cut it into tiles.
_TILING_OPTIONS = (
    "crop_to_patches",
    "do_image_splitting",
    "do_pan_and_scan",
    "slice_mode",
    "split_image",
)
# Fewer prompts about the same images gain more from a full batch than from sharing their features.
_FEWEST_PROMPTS_TO_SHARE = 4
_MOST_PROMPTS_TO_SHARE = 16  # in one batch, whose longest reply holds up the others
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|not enough memory|ALLOC_FAILED")


class _Message(NamedTuple):
    images: Sequence[Image]
    prompt: str


class VisionLanguageModel:
    """Replies to a prompt about some images, by greedy decoding.

    The frames are small, so a processor that would cut them into tiles is told not to.

    Args:
        checkpoint: A Hub id or a folder.
        max_new_tokens: The limit on a whole reply. Without one, a reply may think for up to
            `MOST_TOKENS`, but is stopped once it loops or has `answer_tokens` outside its thinking.
        precision: As for `baseline`.
        device: As for `baseline`.
        answer_tokens: See `max_new_tokens`.
        device_map: transformers' option. By default, weights that do not fit one GPU are spread.

    Attributes:
        model: The transformers model.
    """

    shares_images = True  # so `ask` gives all the prompts about an image to one call of `batch`

    def __init__(
        self,
        checkpoint: str,
        max_new_tokens: int | None = None,
        precision: str | None = None,
        device: str | None = None,
        *,
        answer_tokens: int = 1024,
        device_map: Any = None,
    ) -> None:
        if device and device_map:
            raise InputError("give device or device_map, not both")
        self.name = checkpoint
        hardware = Hardware.best(precision, "cpu" if device_map == "cpu" else device)
        with loading(checkpoint):
            config = transformers.AutoConfig.from_pretrained(checkpoint)
            self._processor = transformers.AutoProcessor.from_pretrained(checkpoint)
        if not getattr(self._processor, "chat_template", None):
            raise InputError(
                f"{checkpoint} has no chat template; wrap it in a function of your own"
            )
        hardware = safe_hardware(config, hardware, precision)
        with loading(checkpoint):
            self.model = transformers.AutoModelForImageTextToText.from_pretrained(
                checkpoint,
                dtype=getattr(torch, hardware.precision),
                device_map=device_map or default_device_map(config, hardware, device),
            ).eval()
        self._device, self._dtype = hardware.device, getattr(torch, hardware.precision)
        self._max_new_tokens, self._answer_tokens = max_new_tokens, answer_tokens
        self._largest_batch: int | None = None  # known once a batch has run out of memory
        self._shared_images = SharedImages(self.model)

        tokenizer = self._processor.tokenizer
        tokenizer.padding_side = "left"
        self._end_tokens = _end_tokens(self.model, tokenizer)
        _, _, after_prompt = self._templated(1, "LAST WORDS").rpartition("LAST WORDS")
        self._decoder = ReplyDecoder(tokenizer, self._end_tokens, after_prompt)

        self.details: dict[str, Any] = hardware.details | {
            "revision": cached_revision(checkpoint),
            "weights": weights_digest(self.model),
            "max_new_tokens": max_new_tokens or MOST_TOKENS,
        }
        if max_new_tokens is None:
            self.details["answer_tokens"] = answer_tokens

    def __call__(self, images: Sequence[Image], prompt: str) -> str:
        """Return the reply to one prompt about `images`."""
        return self.batch([images], [prompt])[0]

    @torch.no_grad()
    def batch(self, images: Sequence[Sequence[Image]], prompts: Sequence[str]) -> list[str]:
        """Return the reply to each prompt, which is about the images at the same index.

        A reply that was stopped before its end is `Truncated`.
        """
        messages = [_Message(*message) for message in zip(images, prompts, strict=True)]
        replies: dict[int, str] = {}
        for indices in _indices_by_images(messages):
            if len(indices) >= _FEWEST_PROMPTS_TO_SHARE:
                texts = self._replies([messages[index] for index in indices], same_images=True)
                replies.update(zip(indices, texts, strict=True))
        others = [index for index in range(len(messages)) if index not in replies]
        texts = self._replies([messages[index] for index in others], same_images=False)
        replies.update(zip(others, texts, strict=True))
        return [replies[index] for index in range(len(messages))]

    def _replies(self, messages: list[_Message], same_images: bool) -> list[str]:
        """Reply in as few batches as memory allows."""
        replies: list[str] = []
        while len(replies) < len(messages):
            batch = messages[len(replies) :][: self._largest_batch]
            if same_images:
                batch = batch[:_MOST_PROMPTS_TO_SHARE]
            try:
                replies += self._about_same_images(batch) if same_images else self._plainly(batch)
                continue
            except (RuntimeError, MemoryError) as error:
                if len(batch) == 1 or not _is_out_of_memory(error):
                    raise
            # The `except` block would keep the failed batch's tensors alive.
            gc.collect()
            torch.cuda.empty_cache()
            self._largest_batch = len(batch) // 2
            logger.info(f"Out of memory, so batches are halved to {self._largest_batch}.")
        return replies

    def _plainly(self, messages: list[_Message]) -> list[str]:
        return self._generate(self._inputs(messages))

    def _about_same_images(self, messages: list[_Message]) -> list[str]:
        inputs = self._inputs(messages)
        if can_share_a_prefix(self.model):
            with self._shared_images.among(1):
                continued = after_shared_prefix(self.model, inputs, self._inputs(messages[:1]))
            if continued is not None:
                return self._generate(continued)
        with self._shared_images.among(len(messages)):
            return self._generate(inputs)

    def _generate(self, inputs: Any) -> list[str]:
        # A decoder alone repeats the prompt first. With an encoder, it begins with a start token.
        start = 1 if self.model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        stop = StopRambling(self._decoder, start, self._answer_tokens)
        criteria = [stop] if self._max_new_tokens is None else []
        generated = self.model.generate(
            **inputs,
            max_new_tokens=self._max_new_tokens or self._room_after(start),
            do_sample=False,
            eos_token_id=self._end_tokens,
            stopping_criteria=transformers.StoppingCriteriaList(criteria),
        )
        return [
            self._decoder.reply(tokens[: stop.lengths.get(index)])
            for index, tokens in enumerate(generated[:, start:].tolist())
        ]

    def _room_after(self, prompt_length: int) -> int:
        """Return how many tokens a reply may have, within the model's context."""
        context = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if context is None:
            return MOST_TOKENS
        return max(1, min(MOST_TOKENS, int(context) - prompt_length))

    def _inputs(self, messages: list[_Message]) -> Any:
        texts = [self._templated(len(message.images), message.prompt) for message in messages]
        start_token = self._processor.tokenizer.bos_token
        has_start_token = bool(start_token) and texts[0].startswith(start_token)
        # These go into the call, since a processor's defaults override its image processor's.
        no_tiling = {
            option: False
            for option in _TILING_OPTIONS
            if hasattr(self._processor.image_processor, option)
        }
        inputs = self._processor(
            text=texts,
            images=[list(message.images) for message in messages],
            padding=True,
            add_special_tokens=not has_start_token,
            return_tensors="pt",
            **no_tiling,
        )
        return inputs.to(self._device, self._dtype)

    def _templated(self, images: int, prompt: str) -> str:
        """Write a user's message in the model's own format: so many images, and then the prompt."""
        content = [{"type": "image"} for _ in range(images)]
        content.append({"type": "text", "text": prompt})
        text: str = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False
        )
        return text


def _end_tokens(model: Any, tokenizer: Any) -> list[int]:
    """List the ids that end a reply. Some checkpoints state one in their tokenizer alone."""
    stated = model.generation_config.eos_token_id
    ids = [*stated] if isinstance(stated, list | tuple) else [stated]
    return [id for id in dict.fromkeys([*ids, tokenizer.eos_token_id]) if id is not None]


def _indices_by_images(messages: Sequence[_Message]) -> list[list[int]]:
    """Group the indices of the messages that show the same pixels."""
    groups = defaultdict(list)
    for index, message in enumerate(messages):
        pixels = tuple((image.mode, image.size, image.tobytes()) for image in message.images)
        groups[pixels].append(index)
    return list(groups.values())


def _is_out_of_memory(error: Exception) -> bool:
    """Recognise the error on any device. On the CPU and on MPS it is a plain `RuntimeError`."""
    is_typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return is_typed or bool(_OUT_OF_MEMORY.search(str(error)))
