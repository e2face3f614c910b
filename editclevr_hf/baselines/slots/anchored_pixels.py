"""The encoder and decoder of Slot Attention's CPU recipe, which are not the paper's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from editclevr_hf.baselines.slots.attention import mlp

STRIDE = 4  # pixels a side for each input of the attention
_SPAN = 16  # of the frame, in the decoder's offsets
_DECODED_PIXELS = 192


class _Convolution(nn.Linear):
    """A convolution and its ReLU, whose weights are stored as a matrix, which Muon needs."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__(inputs * kernel**2, outputs)
        self._kernel, self._stride = kernel, stride

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight.view(self.out_features, self._kernel, self._kernel, -1)
        return functional.conv2d(
            input, weight.permute(0, 3, 1, 2), self.bias, self._stride, padding=1
        ).relu_()


def strided_encoder(channels: int) -> nn.Sequential:
    """Build three convolutions, which shrink each side of a frame by `STRIDE`."""
    return nn.Sequential(
        _Convolution(3, channels // 2, 4, 2),
        _Convolution(channels // 2, channels, 4, 2),
        _Convolution(channels, channels, 3, 1),
    )


def _centres(side: int) -> Tensor:
    """Return the row and column of each cell of a grid over the frame, [side * side, 2]."""
    ramp = ((torch.arange(side) + 0.5) / side - 0.5) * _SPAN
    return torch.cartesian_prod(ramp, ramp)


class PixelDecoder(nn.Module):
    """Draws a pixel from a slot, and from its offset to the centre of that slot's attention."""

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        self.pixels = nn.Buffer(_centres(side), persistent=False)
        self.cells = nn.Buffer(_centres(side // STRIDE), persistent=False)
        self.slot, self.offset = nn.Linear(width, width), nn.Linear(2, width, bias=False)
        self.draw = nn.Sequential(nn.ReLU(inplace=True), *mlp(width, width, width, 4))

    def forward(self, slots: Tensor, weights: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the masks [B, slots, pixels], and the loss against `targets` [B, pixels, 3].

        Training draws a few pixels: half of them anywhere, and half by their contrast with the
        floor, which is near 0 in `targets`.
        """
        places = self.pixels[None]
        if self.training:
            contrast = targets.abs().mean(dim=2)
            odds = contrast + contrast.mean(dim=1, keepdim=True).clamp(min=1e-6)
            drawn = torch.multinomial(odds, _DECODED_PIXELS, replacement=True)
            places = self.pixels[drawn]
            targets = targets.take_along_dim(drawn[..., None], dim=1)
        # `offset` is linear, so it takes the slots' centres and the pixels' places apart.
        anchored = self.slot(slots) - self.offset(weights @ self.cells)
        decoded = self.draw(anchored[:, :, None] + self.offset(places)[:, None]).float()
        colors, logits = decoded.split([3, 1], dim=3)
        masks = logits.softmax(dim=1)
        return masks.squeeze(3), functional.mse_loss((masks * colors).sum(dim=1), targets)
