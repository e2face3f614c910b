"""The downstream transformer, which answers a question from image and text features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from editclevr_hf.baselines.checkpoints import FORMAT_VERSION, Checkpointed
from editclevr_hf.baselines.vqa.attention import EncoderLayer, plain_attention
from editclevr_hf.language.programs import ANSWERS

WIDTH = 128
_IMAGE, _TEXT = 0, 1  # where a token comes from


class Resizer(nn.Module):
    """Turns any tokens into `tokens` of `width`, by learned queries that attend to them."""

    def __init__(self, given_width: int, tokens: int, width: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(tokens, width))
        self.attention = nn.MultiheadAttention(
            width, 4, kdim=given_width, vdim=given_width, batch_first=True
        )

    def forward(self, tokens: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Return the resized tokens, and which of them are real, which is all."""
        queries = self.queries.expand(len(tokens), -1, -1)
        resized, _ = self.attention(queries, tokens, tokens, ~real, need_weights=False)
        return resized, real.new_ones(resized.shape[:2])


class VqaTransformer(Checkpointed):
    """Answers a question from its frozen embeddings and an image's features, as the paper's does.

    Without an `image_width`, it sees the question alone. With `resize`, the image's features are
    first brought to that (tokens, width).
    """

    def __init__(
        self,
        text_width: int,
        image_width: int | None = None,
        resize: Sequence[int] | None = None,
        layers: int = 2,
        heads: int = 64,
        dropout: float = 0.1,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__(format_version)

        def projection(width: int) -> nn.Module:
            # Two channels are left for the token's origin.
            return nn.Sequential(nn.Linear(width, WIDTH - 2), nn.Dropout(dropout))

        self.resizer = None
        if image_width and resize:
            self.resizer = Resizer(image_width, *resize)
            _, image_width = resize
        self.image = projection(image_width) if image_width else None
        self.text = projection(text_width)
        self.cls = nn.Parameter(torch.randn(1, 1, WIDTH))
        self.layers = nn.ModuleList(
            EncoderLayer(WIDTH, heads, WIDTH, dropout, batch_first=True) for _ in range(layers)
        )
        self.head = nn.Sequential(
            nn.Linear(WIDTH, WIDTH),
            nn.LayerNorm(WIDTH),
            nn.Dropout(dropout),
            nn.ReLU(),
            nn.Linear(WIDTH, len(ANSWERS)),
        )

    def forward(
        self,
        text: Tensor,
        text_real: Tensor,
        image: Tensor | None = None,
        image_real: Tensor | None = None,
        answers: Tensor | None = None,
    ) -> dict[str, Tensor]:
        """Return the `logits` of the answers and, if the true `answers` are given, the `loss`.

        Features are [B, tokens, width], and each `real` marks the tokens that are not padding.
        """
        words = _tagged(self.text(text.float()), _TEXT) + _sinusoids(text.shape[1], text.device)
        tokens = [self.cls.expand(len(text), -1, -1), words]
        real = [text_real.new_ones(len(text), 1), text_real]
        if self.image:
            assert image is not None and image_real is not None
            image = image.float()
            if self.resizer:
                image, image_real = self.resizer(image, image_real)
            tokens.append(_tagged(self.image(image), _IMAGE))
            real.append(image_real)
        hidden, attended = torch.cat(tokens, dim=1), torch.cat(real, dim=1)
        for layer in self.layers:
            hidden = layer(hidden, attended)
        return logits_and_loss(self.head(hidden[:, 0]).float(), answers)


def logits_and_loss(logits: Tensor, answers: Tensor | None) -> dict[str, Tensor]:
    """Return a downstream model's output, which has a `loss` if the true `answers` are given."""
    if answers is None:
        return {"logits": logits}
    return {"logits": logits, "loss": functional.cross_entropy(logits, answers)}


def _tagged(tokens: Tensor, origin: int) -> Tensor:
    """Append to each token a one-hot pair that tells the image's tokens from the text's."""
    tag = torch.eye(2, device=tokens.device)[origin]
    return torch.cat([tokens.float(), tag.expand(*tokens.shape[:2], 2)], dim=2)


def _sinusoids(length: int, device: torch.device) -> Tensor:
    """Return the sinusoidal encoding of each position, [length, WIDTH]."""
    rates = 10_000 ** -(torch.arange(0, WIDTH, 2, device=device) / WIDTH)
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


def flops_per_step(model: nn.Module, batch: dict[str, Tensor]) -> int:
    """Count the FLOPs of a forward and a backward pass on `batch`."""
    # The counter overlooks fused kernels.
    with FlopCounterMode(display=False) as counter, plain_attention():
        model.train()(**batch)["loss"].backward()
    model.zero_grad()
    return int(counter.get_total_flops())
