"""A transformer layer whose attention never keeps its [batch, heads, tokens, tokens] weights.

The paper's 64 heads are 2 values wide. Fused kernels refuse that size, and plain attention on
DINOv2's tokens then needs tens of gigabytes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

_HEAD_MULTIPLE = 8
_MAX_WEIGHTS = 2**25  # held at one time where no fused kernel applies
_PLAIN = ContextVar("plain", default=False)


@contextmanager
def plain_attention() -> Iterator[None]:
    """Compute attention for a while as it is written down: not padded, fused or repeated."""
    token = _PLAIN.set(True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        _PLAIN.reset(token)


class EncoderLayer(nn.TransformerEncoderLayer):
    """torch's post-norm layer, with the same weights, outputs and gradients."""

    def forward(self, hidden: Tensor, real: Tensor) -> Tensor:  # type: ignore[override]
        """`hidden` is [B, T, width], and `real` [B, T] marks the tokens that are not padding."""
        attention = self.self_attn
        projected = functional.linear(hidden, attention.in_proj_weight, attention.in_proj_bias)
        heads = torch.unflatten(projected, 2, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)
        dropout = attention.dropout if self.training else 0.0
        mixed = _attend(heads, real[:, None, None], dropout)
        merged = attention.out_proj(mixed.transpose(1, 2).flatten(2))
        hidden = self.norm1(hidden + self.dropout1(merged))
        return torch.as_tensor(self.norm2(hidden + self._ff_block(hidden)))


def _attend(heads: Tensor, real: Tensor, dropout: float) -> Tensor:
    """Turn queries, keys and values [3, B, heads, T, size] into [B, heads, T, size]."""
    _, rows, head_count, tokens, size = heads.shape

    def attend(part: Tensor, attended: Tensor) -> Tensor:
        query, key, value = part.unbind()
        return functional.scaled_dot_product_attention(
            query, key, value, attended, dropout, scale=size**-0.5
        )

    if not torch.compiler.is_compiling() and _PLAIN.get():
        return attend(heads, real)
    # Zeros add nothing to any product, and the scale is given.
    heads = functional.pad(heads, (0, -size % _HEAD_MULTIPLE))
    rows_at_once = max(1, _MAX_WEIGHTS // (head_count * tokens**2))
    if heads.is_cuda or rows <= rows_at_once:
        return attend(heads, real)[..., :size]
    # Elsewhere, dropout has no fused kernel. Each few rows are computed again going backwards.
    head_parts = torch.split(heads, rows_at_once, dim=1)
    real_parts = torch.split(real, rows_at_once)
    parts = [
        checkpoint(attend, part, attended, use_reentrant=False)
        for part, attended in zip(head_parts, real_parts, strict=True)
    ]
    return torch.cat(parts)[..., :size]
