"""A downstream model that a CPU can train. Unlike the paper's, it learns its own words."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from editclevr_hf.baselines.checkpoints import FORMAT_VERSION, Checkpointed
from editclevr_hf.baselines.slots.attention import mlp
from editclevr_hf.baselines.slots.models import grid_of
from editclevr_hf.baselines.vqa.models import Resizer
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
        """Updates the `wanted` tokens of [B, T, width], which attend to all that are `real`."""
        projected = torch.unflatten(self.project(self.norm(hidden)), 2, (3, self.heads, -1))
        query, key, value = (one.transpose(1, 2) for one in projected.unbind(2))
        mixed = functional.scaled_dot_product_attention(
            query[:, :, wanted], key, value, real[:, None, None]
        )
        hidden = hidden[:, wanted] + self.merge(mixed.transpose(1, 2).flatten(2))
        return torch.as_tensor(hidden + self.mlp(hidden))


class _ZScore(nn.Module):
    """Keeps scale out of a comparison: a ViT's middle tokens are a twentieth of a slot's size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.spread = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))

    def fit(self, tokens: Tensor, real: Tensor) -> None:
        spread, mean = torch.std_mean(tokens[real].float(), dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(spread.where(spread > 0, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        return (tokens - self.mean) / self.spread


def _with_places(patches: Tensor) -> Tensor:
    """Appends each patch's row and column, on the scale of the slots' centres."""
    places = grid_of(math.isqrt(patches.shape[1]), patches.device)
    return torch.cat([patches, places.expand(len(patches), -1, -1)], dim=2)


class CompactVqaTransformer(Checkpointed):
    """Takes the inputs of `VqaTransformer`, but `text` holds indices into `words`, [B, T, 1].

    Args:
        z_scored: Image features are z-scored, with the statistics that `z_score.fit` was given.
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
        self.z_score = _ZScore(image_width) if image_width and z_scored else None
        self._patches, image_width = patches, image_width and image_width + 2 * patches
        self.embeddings = nn.Parameter(torch.randn(len(words), width))
        self.positions = nn.Parameter(0.1 * torch.randn(_MAX_WORDS, width))
        self.phrases = nn.Linear(_WINDOW * width, width)  # a convolution, in a shape for Muon
        self.resizer = Resizer(image_width, *resize) if image_width and resize else None
        self.image = nn.Linear(resize[1] if resize else image_width, width) if image_width else None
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
        tokens = [self.cls.expand(len(text), -1, -1), self._read(text, text_real)]
        real = [text_real.new_ones(len(text), 1), text_real]
        if self.image:
            assert image is not None and image_real is not None
            image = self.z_score(image) if self.z_score else image.float()
            seen = _with_places(image) if self._patches else image, image_real
            seen = self.resizer(*seen) if self.resizer else seen
            tokens.append(self.image(seen[0]).float())
            real.append(seen[1])
        hidden, attended = torch.cat(tokens, dim=1), torch.cat(real, dim=1)
        for layer in self.layers:  # of the last one's output, only the class token is read
            hidden = layer(hidden, attended, slice(1 if layer is self.layers[-1] else None))
        logits = self.head(hidden[:, 0]).float()
        loss = {} if answers is None else {"loss": functional.cross_entropy(logits, answers)}
        return {"logits": logits, **loss}

    def _read(self, text: Tensor, real: Tensor) -> Tensor:
        words = functional.embedding(text.squeeze(2).long(), self.embeddings) * real.unsqueeze(2)
        window = self.phrases.weight.view(-1, words.shape[2], _WINDOW)
        phrases = functional.conv1d(words.mT, window, self.phrases.bias, padding=_WINDOW // 2)
        return words + functional.gelu(phrases).mT + self.positions[: text.shape[1]]
