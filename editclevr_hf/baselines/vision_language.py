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
    """Decodes greedily. The frames are small, so a processor that would tile them does not."""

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
        return self.batch([images], [prompt])[0]

    @torch.no_grad()
    def batch(self, images: Sequence[Sequence[Image]], prompts: Sequence[str]) -> list[str]:
        chats: list[Any] = [
            [
                {
                    "role": "user",
                    "content": [*({"type": "image"} for _ in own), {"type": "text", "text": text}],
                }
            ]
            for own, text in zip(images, prompts, strict=True)
        ]
        texts = self._processor.apply_chat_template(
            chats, add_generation_prompt=True, tokenize=False
        )
        start = self._processor.tokenizer.bos_token
        inputs = self._processor(
            text=texts,
            images=[list(own) for own in images],
            padding=True,
            add_special_tokens=not (start and texts[0].startswith(start)),
            return_tensors="pt",
        ).to(self._hardware.device, self._model.dtype)
        tokens = self._model.generate(
            **inputs, max_new_tokens=self._max_new_tokens, do_sample=False
        )
        new = (
            tokens
            if self._model.config.is_encoder_decoder
            else tokens[:, inputs["input_ids"].shape[1] :]
        )
        return [
            text.strip() for text in self._processor.batch_decode(new, skip_special_tokens=True)
        ]
