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


class Resizer(nn.Module):
    """Learned queries attend to the tokens, and so give `tokens` of `width`, whatever came in."""

    def __init__(self, given_width: int, tokens: int, width: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(tokens, width))
        self.attention = nn.MultiheadAttention(
            width, 4, kdim=given_width, vdim=given_width, batch_first=True
        )

    def forward(self, tokens: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        queries = self.queries.expand(len(tokens), -1, -1)
        resized, _ = self.attention(queries, tokens, tokens, ~real, need_weights=False)
        return resized, real.new_ones(resized.shape[:2])


class VqaTransformer(Checkpointed):
    """Without an `image_width`, it sees the question alone. `resize` is (tokens, width)."""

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
            return nn.Sequential(nn.Linear(width, WIDTH - 2), nn.Dropout(dropout))

        self.resizer = Resizer(image_width, *resize) if image_width and resize else None
        self.image = projection(resize[1] if resize else image_width) if image_width else None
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
        """Features are [B, tokens, width], and each `real` marks those that are not padding."""
        words = _tagged(self.text(text.float()), 1) + _sinusoids(text.shape[1], text.device)
        tokens = [self.cls.expand(len(text), -1, -1), words]
        real = [text_real.new_ones(len(text), 1), text_real]
        if self.image:
            assert image is not None and image_real is not None
            seen = image.float(), image_real
            seen = self.resizer(*seen) if self.resizer else seen
            tokens.append(_tagged(self.image(seen[0]), 0))
            real.append(seen[1])
        hidden, attended = torch.cat(tokens, dim=1), torch.cat(real, dim=1)
        for layer in self.layers:
            hidden = layer(hidden, attended)
        logits = self.head(hidden[:, 0]).float()
        loss = {} if answers is None else {"loss": functional.cross_entropy(logits, answers)}
        return {"logits": logits, **loss}


def _tagged(tokens: Tensor, origin: int) -> Tensor:
    tag = torch.eye(2, device=tokens.device)[origin]
    return torch.cat([tokens.float(), tag.expand(*tokens.shape[:2], 2)], dim=2)


def _sinusoids(length: int, device: torch.device) -> Tensor:
    rates = 10_000 ** -(torch.arange(0, WIDTH, 2, device=device) / WIDTH)
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


def flops_per_step(model: nn.Module, batch: dict[str, Tensor]) -> int:
    """Forward and backward. Attention is plain: the counter overlooks fused kernels."""
    with FlopCounterMode(display=False) as counter, plain_attention():
        model.train()(**batch)["loss"].backward()
    model.zero_grad()
    return int(counter.get_total_flops())
