"""A transformers image-text-to-text checkpoint, as a model for `ask`."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL.Image import Image

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.loading import cached_revision, loading
from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.weights import hash_weights


class VisionLanguageModel:
    """Replies to a prompt about some images, by greedy decoding.

    The frames are small, so a processor that would cut them into tiles is told not to.
    """

    def __init__(
        self, checkpoint: str, max_new_tokens: int, precision: str | None, device: str | None
    ) -> None:
        self.name, self._hardware = checkpoint, Hardware.best(precision, device)
        dtype = getattr(torch, self._hardware.precision)
        with loading(checkpoint):
            self._processor = transformers.AutoProcessor.from_pretrained(checkpoint)
            model = transformers.AutoModelForImageTextToText.from_pretrained(
                checkpoint, dtype=dtype
            )
        if not getattr(self._processor, "chat_template", None):
            raise InputError(
                f"{checkpoint} has no chat template; wrap it in a function of your own"
            )
        self._processor.tokenizer.padding_side = "left"
        if hasattr(self._processor.image_processor, "do_image_splitting"):
            self._processor.image_processor.do_image_splitting = False
        self._max_new_tokens = max_new_tokens
        self.details = self._hardware.details | {
            "revision": cached_revision(checkpoint),
            "weights": hash_weights(model.state_dict().values()),
            "max_new_tokens": max_new_tokens,
        }
        self._model = model.to(self._hardware.device).eval()

    def __call__(self, images: Sequence[Image], prompt: str) -> str:
        """Return the reply to one prompt about `images`."""
        return self.batch([images], [prompt])[0]

    @torch.no_grad()
    def batch(self, images: Sequence[Sequence[Image]], prompts: Sequence[str]) -> list[str]:
        """Return the reply to each prompt, which is about the images at the same index."""
        chats: list[Any] = [
            _chat(len(shown), prompt) for shown, prompt in zip(images, prompts, strict=True)
        ]
        texts = self._processor.apply_chat_template(
            chats, add_generation_prompt=True, tokenize=False
        )
        start_token = self._processor.tokenizer.bos_token
        has_start_token = bool(start_token) and texts[0].startswith(start_token)
        inputs = self._processor(
            text=texts,
            images=[list(shown) for shown in images],
            padding=True,
            add_special_tokens=not has_start_token,
            return_tensors="pt",
        ).to(self._hardware.device, self._model.dtype)
        tokens = self._model.generate(
            **inputs, max_new_tokens=self._max_new_tokens, do_sample=False
        )
        if not self._model.config.is_encoder_decoder:  # a decoder alone repeats the prompt first
            tokens = tokens[:, inputs["input_ids"].shape[1] :]
        replies = self._processor.batch_decode(tokens, skip_special_tokens=True)
        return [reply.strip() for reply in replies]


def _chat(images: int, prompt: str) -> list[dict[str, Any]]:
    """Return a chat of one user's message: that many images, and then the prompt."""
    content = [{"type": "image"} for _ in range(images)]
    content.append({"type": "text", "text": prompt})
    return [{"role": "user", "content": content}]
