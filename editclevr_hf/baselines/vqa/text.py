"""T5's embeddings of the questions, cached at one byte a value."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import transformers
from torch import Tensor

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.features import FLOAT8, Features, cached_features
from editclevr_hf.baselines.frames import Frames
from editclevr_hf.baselines.loading import loading
from editclevr_hf.tasks.objects.weights import hash_weights
from editclevr_hf.tasks.vqa.questions import Questions

_SORTED_TOGETHER = 2048
_BATCH_SIZE = 64


class TextEncoder:
    """Embeds the tokens of texts with a frozen model, such as T5."""

    def __init__(self, checkpoint: str, hardware: Hardware) -> None:
        # T5 overflows in float16.
        precision = "float32" if hardware.precision == "float16" else hardware.precision
        self._hardware = Hardware(hardware.device, precision)
        with loading(checkpoint):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
            self._model = transformers.AutoModelForTextEncoding.from_pretrained(checkpoint).eval()
        self.weights = hash_weights(self._model.state_dict().values())

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> list[Tensor]:
        """Return [tokens, width] for each text."""
        model = self._model.to(self._hardware.device)
        ids = self._tokenizer(list(texts))["input_ids"]
        lengths = [len(text_ids) for text_ids in ids]
        # Texts of like length share a batch, to save padding.
        order = np.argsort(lengths, kind="stable").tolist()
        embeddings: dict[int, Tensor] = {}
        for start in range(0, len(order), _BATCH_SIZE):
            chosen = order[start : start + _BATCH_SIZE]
            batch = {"input_ids": [ids[index] for index in chosen]}
            inputs = self._tokenizer.pad(batch, return_tensors="pt")
            with self._hardware.autocast():
                hidden = model(**inputs.to(self._hardware.device)).last_hidden_state
            for index, tokens in zip(chosen, hidden, strict=True):
                embeddings[index] = tokens[: lengths[index]]
        return [embeddings[index] for index in range(len(ids))]

    def features(self, frames: Frames, questions: Questions) -> Features:
        """Return the embeddings of a split's questions, from the cache where they are there."""

        def compute(done: int) -> Iterator[list[Tensor]]:
            texts = questions.table["question"]
            for start in range(done, len(texts), _SORTED_TOGETHER):
                yield self(texts[start : start + _SORTED_TOGETHER].to_pylist())

        key = {"of": f"questions of {frames.split}", "digest": frames.digest}
        key |= {"weights": self.weights, **self._hardware.details}
        found = cached_features(frames.cache, key, len(questions.table), compute, FLOAT8)
        self._model.cpu()  # training needs the room
        return found
