"""Z-score a model's inputs, with statistics that are saved among its weights."""

import torch
from torch import Tensor, nn


class Standardizing(nn.Module):
    """Keeps a `mean` and a `spread` for each channel, and z-scores tokens with them.

    The slot models inherit from it, and the compact VQA model holds one.
    """

    mean: Tensor
    spread: Tensor

    def add_statistics(self, width: int, positions: int | None = None) -> None:
        """Start with statistics that change nothing. With `positions`, each gets its own mean."""
        self.mean = nn.Buffer(torch.zeros((positions, width) if positions else width))
        self.spread = nn.Buffer(torch.ones(width))

    def standardize_on(self, tokens: Tensor) -> None:
        """Take the statistics from whole frames [frames, positions, width].

        A position's own mean is the median there, which leaves the empty floor near zero.
        """
        tokens = tokens.float()
        if self.mean.ndim == 2:
            self.mean.copy_(tokens.median(dim=0).values)
        else:
            self.mean.copy_(tokens.mean(dim=(0, 1)))
        self.spread.copy_((tokens - self.mean).std(dim=(0, 1)).clamp(min=1e-6))

    def standardize_on_padded(self, tokens: Tensor, real: Tensor) -> None:
        """Take the statistics from the `real` ones of padded tokens [images, tokens, width].

        These may be a user's features at any scale, so no spread is too small but zero.
        """
        spread, mean = torch.std_mean(tokens[real].float(), dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(spread.where(spread > 0, 1))

    def standardize(self, tokens: Tensor) -> Tensor:
        """Z-score tokens [B, positions, width]."""
        return (tokens - self.mean) / self.spread
