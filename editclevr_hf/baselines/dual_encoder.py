"""A transformers checkpoint with an image tower and a text tower, as a model for `contrast`."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL.Image import Image
from torch import Tensor
from torch.nn import functional

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.loading import cached_revision, loading
from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.weights import hash_weights

_USE_A_FUNCTION = "Wrap it in a function of your own, from images and texts to scores"


class DualEncoder:
    """Scores an image with a text by the cosine of their embeddings. Each text is encoded once."""

    def __init__(self, checkpoint: str, precision: str, device: str | None) -> None:
        self.name, self._hardware = checkpoint, Hardware.best(precision, device)
        with loading(checkpoint):
            model = _load_towers(checkpoint)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
            self._image_processor = transformers.AutoImageProcessor.from_pretrained(checkpoint)
        text_config = model.config.text_config
        self._most_tokens = min(
            text_config.max_position_embeddings, self._tokenizer.model_max_length
        )
        self._is_siglip = text_config.model_type.startswith("siglip")
        self.details = self._hardware.details | {
            "revision": cached_revision(checkpoint),
            "weights": hash_weights(model.state_dict().values()),
        }
        self._model = model.to(self._hardware.device).eval()
        self._text_embeddings: dict[str, Tensor] = {}

    def __call__(self, images: Sequence[Image], texts: Sequence[str]) -> Tensor:
        """Return the scores [images, texts]."""
        return self.batch([images], [texts])[0]

    @torch.no_grad()
    def batch(
        self, images: Sequence[Sequence[Image]], texts: Sequence[Sequence[str]]
    ) -> list[Tensor]:
        """Return the scores of each group of images with the texts at the same index."""
        all_texts = dict.fromkeys(text for group in texts for text in group)
        new_texts = [text for text in all_texts if text not in self._text_embeddings]
        if new_texts:
            self._text_embeddings.update(zip(new_texts, self._embed_texts(new_texts), strict=True))
        embeddings = self._embed_images([image for group in images for image in group])
        by_group = torch.split(embeddings, [len(group) for group in images])
        scores = []
        for image_embeddings, group in zip(by_group, texts, strict=True):
            text_embeddings = torch.stack([self._text_embeddings[text] for text in group])
            scores.append(image_embeddings @ text_embeddings.T)
        return scores

    def _embed_images(self, images: list[Image]) -> Tensor:
        options: dict[str, Any] = {}
        if getattr(self._image_processor, "do_center_crop", False):
            # A crop cuts off the sides of a wide frame, where the edited object may be.
            crop = self._image_processor.crop_size
            size = {"height": crop["height"], "width": crop["width"]}
            options = {"do_center_crop": False, "size": size}
        inputs = self._image_processor(images, return_tensors="pt", **options)
        with self._hardware.autocast():
            output = self._model.get_image_features(**inputs.to(self._hardware.device))
        return self._unit_vectors(output)

    def _embed_texts(self, texts: list[str]) -> Tensor:
        for text, tokens in zip(texts, self._tokenizer(texts)["input_ids"], strict=True):
            # Cutting a caption short could drop the very word that tells it from the other.
            if len(tokens) > self._most_tokens:
                raise InputError(
                    f"{self.name} reads {self._most_tokens} tokens, and this caption has "
                    f"{len(tokens)}: {text}"
                )
        if self._is_siglip:
            # SigLIP learned from lower case, and pools its last position, padding or not.
            inputs = self._tokenizer(
                [text.lower() for text in texts],
                padding="max_length",
                max_length=self._most_tokens,
                truncation=True,
                return_attention_mask=False,
                return_tensors="pt",
            )
        else:
            inputs = self._tokenizer(
                texts, padding=True, return_token_type_ids=False, return_tensors="pt"
            )
        with self._hardware.autocast():
            output = self._model.get_text_features(**inputs.to(self._hardware.device))
        return self._unit_vectors(output)

    def _unit_vectors(self, output: Any) -> Tensor:
        # transformers 4 returns the embeddings themselves, and 5 an output that holds them.
        embeddings = getattr(output, "pooler_output", output)
        if not isinstance(embeddings, Tensor) or embeddings.ndim != 2:
            raise InputError(f"{self.name} gives no single embedding. {_USE_A_FUNCTION}")
        return functional.normalize(embeddings.float(), dim=1).cpu()


def _load_towers(checkpoint: str) -> Any:
    model, report = transformers.AutoModel.from_pretrained(
        checkpoint, dtype=torch.float32, output_loading_info=True
    )
    if not (hasattr(model, "get_image_features") and hasattr(model, "get_text_features")):
        raise InputError(
            f"a {model.config.model_type} model has no image tower and text tower to match. "
            "`editclevr run` scores an image encoder, and `editclevr ask` a model that replies"
        )
    if report["missing_keys"]:  # transformers has filled them with random numbers
        missing = min(report["missing_keys"])
        raise InputError(f"it lacks weights of its towers, such as {missing}. {_USE_A_FUNCTION}")
    return model
