"""A downstream model that a CPU can train. Unlike the paper's, it learns its own words."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from editclevr_hf.baselines.checkpoints import FORMAT_VERSION, Checkpointed
from editclevr_hf.baselines.slots.attention import mlp
from editclevr_hf.baselines.slots.models import grid_of
from editclevr_hf.baselines.standardizing import Standardizing
from editclevr_hf.baselines.vqa.models import Resizer, logits_and_loss
from editclevr_hf.language.programs import ANSWERS

_WINDOW = 7  # words: enough to join a noun to its adjectives and its relation
_MAX_WORDS = 128


class _PreNormLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))

    def forward(self, hidden: Tensor, real: Tensor, wanted: slice) -> Tensor:
        """Update the `wanted` tokens of [B, T, width], which attend to all that are `real`."""
        projected = torch.unflatten(self.project(self.norm(hidden)), 2, (3, self.heads, -1))
        query, key, value = (part.transpose(1, 2) for part in projected.unbind(2))
        mixed = functional.scaled_dot_product_attention(
            query[:, :, wanted], key, value, real[:, None, None]
        )
        hidden = hidden[:, wanted] + self.merge(mixed.transpose(1, 2).flatten(2))
        return torch.as_tensor(hidden + self.mlp(hidden))


def _with_places(patches: Tensor) -> Tensor:
    """Append each patch's row and column, on the scale of the slots' centres."""
    places = grid_of(math.isqrt(patches.shape[1]), patches.device)
    return torch.cat([patches, places.expand(len(patches), -1, -1)], dim=2)


class CompactVqaTransformer(Checkpointed):
    """Answers a question from its words and an image's features.

    It takes the inputs of `VqaTransformer`, but `text` holds indices into `words`, [B, T, 1].

    Args:
        z_scored: Image features are z-scored by `z_score`. That keeps scale out of a comparison:
            a ViT's middle tokens are a twentieth of a slot's size.
        patches: The image's tokens are a square grid, and each is told its place in it.
    """

    def __init__(
        self,
        words: Sequence[str],
        image_width: int | None = None,
        resize: Sequence[int] | None = None,
        layers: int = 4,
        heads: int = 4,
        width: int = 64,
        format_version: int = FORMAT_VERSION,
        *,
        z_scored: bool = False,
        patches: bool = False,
    ) -> None:
        super().__init__(format_version)
        self.z_score = None
        if image_width and z_scored:
            self.z_score = Standardizing()
            self.z_score.add_statistics(image_width)
        self._patches = patches
        if image_width and patches:
            image_width += 2  # the row and the column
        self.embeddings = nn.Parameter(torch.randn(len(words), width))
        self.positions = nn.Parameter(0.1 * torch.randn(_MAX_WORDS, width))
        self.phrases = nn.Linear(_WINDOW * width, width)  # a convolution, in a shape for Muon
        self.resizer = None
        if image_width and resize:
            self.resizer = Resizer(image_width, *resize)
            _, image_width = resize
        self.image = nn.Linear(image_width, width) if image_width else None
        self.cls = nn.Parameter(torch.randn(1, 1, width))
        self.layers = nn.ModuleList(_PreNormLayer(width, heads) for _ in range(layers))
        self.head = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, len(ANSWERS)))

    def forward(
        self,
        text: Tensor,
        text_real: Tensor,
        image: Tensor | None = None,
        image_real: Tensor | None = None,
        answers: Tensor | None = None,
    ) -> dict[str, Tensor]:
        """Return the `logits` of the answers and, if the true `answers` are given, the `loss`."""
        tokens = [self.cls.expand(len(text), -1, -1), self._read(text, text_real)]
        real = [text_real.new_ones(len(text), 1), text_real]
        if self.image:
            assert image is not None and image_real is not None
            image = self.z_score.standardize(image) if self.z_score else image.float()
            if self._patches:
                image = _with_places(image)
            if self.resizer:
                image, image_real = self.resizer(image, image_real)
            tokens.append(self.image(image).float())
            real.append(image_real)
        hidden, attended = torch.cat(tokens, dim=1), torch.cat(real, dim=1)
        for layer in self.layers:
            # Of the last layer's output, only the class token is read.
            wanted = slice(0, 1) if layer is self.layers[-1] else slice(None)
            hidden = layer(hidden, attended, wanted)
        return logits_and_loss(self.head(hidden[:, 0]).float(), answers)

    def _read(self, text: Tensor, real: Tensor) -> Tensor:
        """Embed each word with its position and with the phrase around it."""
        words = functional.embedding(text.squeeze(2).long(), self.embeddings) * real.unsqueeze(2)
        window = self.phrases.weight.view(-1, words.shape[2], _WINDOW)
        phrases = functional.conv1d(words.mT, window, self.phrases.bias, padding=_WINDOW // 2)
        return words + functional.gelu(phrases).mT + self.positions[: text.shape[1]]
