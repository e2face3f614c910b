"""Two autoencoders with a bottleneck of slots. Each returns `slots`, `masks` and its `loss`."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from editclevr_hf.baselines.checkpoints import FORMAT_VERSION, Checkpointed
from editclevr_hf.baselines.slots.anchored_pixels import STRIDE, PixelDecoder, strided_encoder
from editclevr_hf.baselines.slots.attention import SlotAttention, mlp
from editclevr_hf.baselines.standardizing import Standardizing

_BROADCAST_SIDE = 8
_OFFSET_GAIN = 8  # lets an offset of a few patches outweigh the slot from the first step


def grid_of(side: int, device: torch.device | None = None) -> Tensor:
    """Return the row and column of each cell of a square grid, [side * side, 2], around 0."""
    ramp = torch.linspace(-_OFFSET_GAIN, _OFFSET_GAIN, side, device=device)
    return torch.cartesian_prod(ramp, ramp)


class _Positions(nn.Module):
    """Adds to [B, C, side, side] a projection of each cell's distances from the four borders."""

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        ramp = torch.linspace(0, 1, side)
        grid = torch.stack(torch.meshgrid(ramp, ramp, indexing="ij"), dim=-1)
        self.grid = nn.Buffer(torch.cat([grid, 1 - grid], dim=-1), persistent=False)
        self.project = nn.Linear(4, width)

    def forward(self, features: Tensor) -> Tensor:
        placed: Tensor = features + self.project(self.grid).permute(2, 0, 1)
        return placed.contiguous(memory_format=torch.channels_last)


class _Anchors(nn.Module):
    """Tells the decoder each cell's offset from the centre of a slot's attention.

    It then need not learn to draw an object at every place anew (Biza et al., 2023).
    """

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        self.grid = nn.Buffer(grid_of(side), persistent=False)
        self.project = nn.Linear(2, width, bias=False)

    def forward(self, weights: Tensor, cells: Tensor | slice) -> Tensor:
        """Turn attention weights [B, slots, side * side] into codes [B, slots, cells, width]."""
        centres = weights @ self.grid
        codes: Tensor = self.project(self.grid[cells] - centres[:, :, None])
        return codes


class SlotAutoencoder(Checkpointed, Standardizing):
    """Slot Attention on pixels: a CNN encoder, and a spatial broadcast decoder.

    With `anchored` it departs from the paper: it sees each pixel less its median, its slots start
    from learned vectors, and its encoder and decoder are those of `anchored_pixels`.
    """

    def __init__(
        self,
        side: int = 128,
        channels: int = 64,
        slots: int = 7,
        width: int = 64,
        iterations: int = 3,
        format_version: int = FORMAT_VERSION,
        *,
        anchored: bool = False,
    ) -> None:
        super().__init__(format_version)
        self.side, self.anchored = side, anchored
        self.encoder = strided_encoder(channels) if anchored else _encoder(channels)
        self.encoder.append(_Positions(side // STRIDE if anchored else side, channels))
        self.project = nn.Sequential(nn.LayerNorm(channels), mlp(channels, width, width))
        self.attention = SlotAttention(slots, width, 2 * width, iterations, queries=anchored)
        self.decoder = PixelDecoder(side, width) if anchored else _decoder(side, width, channels)
        if anchored:
            self.add_statistics(width=3, positions=side**2)

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        """Find the slots in RGB values from 0 to 255, [B, side * side, 3], and redraw those."""
        pixels = self.standardize(inputs) if self.anchored else inputs / 127.5 - 1
        images = pixels.reshape(-1, self.side, self.side, 3).permute(0, 3, 1, 2)
        features = self.encoder(images).flatten(2).mT  # [B, cells, channels]
        slots, weights = self.attention(self.project(features))
        if self.anchored:
            masks, loss = self.decoder(slots, weights, pixels)
            if not self.training:  # in training, only some pixels are drawn
                masks = masks.view(*slots.shape[:2], self.side, self.side)
            return {"slots": slots, "masks": masks, "loss": loss}
        # Each slot is decoded alone, as an image of one pixel that the decoder broadcasts.
        decoded = self.decoder(slots.flatten(0, 1)[..., None, None]).float()
        colors, logits = decoded.unflatten(0, slots.shape[:2]).split([3, 1], dim=2)
        masks = logits.softmax(dim=1)
        loss = functional.mse_loss((masks * colors).sum(dim=1), images)
        return {"slots": slots, "masks": masks.squeeze(2), "loss": loss}


def _encoder(channels: int) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs in (3, channels, channels, channels):
        layers.extend([nn.Conv2d(inputs, channels, 5, padding=2), nn.ReLU()])
    return layers


def _decoder(side: int, width: int, channels: int) -> nn.Sequential:
    layers = nn.Sequential(_Positions(_BROADCAST_SIDE, width))
    inputs = width
    for _ in range(int(math.log2(side // _BROADCAST_SIDE))):
        doubling = nn.ConvTranspose2d(inputs, channels, 5, stride=2, padding=2, output_padding=1)
        layers.extend([doubling, nn.ReLU()])
        inputs = channels
    layers.extend([nn.Conv2d(inputs, channels, 5, padding=2), nn.ReLU()])
    return layers.append(nn.Conv2d(channels, 4, 3, padding=1))


class Dinosaur(Checkpointed, Standardizing):
    """Slot Attention on a frozen backbone's z-scored tokens (Seitzer et al., 2023).

    With `decoded_tokens`, a training step reconstructs only that many, drawn at random. The
    decoder treats each position alone, so the loss keeps its expected value.
    The other options depart from the paper:

    Args:
        layer: The backbone's block that gives the tokens. Slots of its last keep little colour.
        anchored: The decoder is told each patch's offset from the centre of a slot's attention.
        queries: Slots start from learned vectors, and learned positions are added to their inputs.
        centred: Each position's median token is subtracted, which leaves the floor near zero.
        layer_is_index: `layer` is an index into timm's list of layers, as in every checkpoint
            that does not say otherwise.
    """

    def __init__(
        self,
        backbone: str,
        tokens: int,
        token_width: int,
        slots: int = 7,
        width: int = 128,
        iterations: int = 3,
        decoder_width: int = 1024,
        decoded_tokens: int | None = None,
        anchored: bool = False,
        format_version: int = FORMAT_VERSION,
        *,
        layer: int | None = None,
        queries: bool = False,
        centred: bool = False,
        layer_is_index: bool = True,
    ) -> None:
        super().__init__(format_version)
        self.backbone, self.layer, self.layer_is_index = backbone, layer, layer_is_index
        self._decoded_tokens = decoded_tokens
        self.add_statistics(token_width, positions=tokens if centred else None)
        self.project = nn.Sequential(nn.LayerNorm(token_width), mlp(token_width, 2 * width, width))
        self.attention = SlotAttention(slots, width, 4 * width, iterations, queries)
        self.positions = nn.Parameter(torch.randn(tokens, width) * width**-0.5)
        self.decoder = mlp(width, decoder_width, decoder_width, decoder_width).append(nn.ReLU())
        self.to_logit = nn.Linear(decoder_width, 1)
        self.to_token = nn.Linear(decoder_width, token_width)
        self.anchors = _Anchors(math.isqrt(tokens), width) if anchored else None
        self.input_positions = nn.Parameter(0.02 * torch.randn(tokens, width)) if queries else None

    def find_slots(self, inputs: Tensor, with_centres: bool = False) -> Tensor:
        """Return the slots [B, slots, width], without decoding them.

        `with_centres` appends the row and column on which each slot's attention centres.
        """
        _, slots, weights = self._encode(inputs)
        if not with_centres:
            return slots
        grid = grid_of(math.isqrt(len(self.positions)), inputs.device)
        centres = (weights.unsqueeze(3) * grid).sum(dim=2)
        return torch.cat([slots, centres], dim=2)

    def _encode(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the z-scored tokens, the slots, and the slots' weights on the tokens."""
        tokens = self.standardize(inputs)
        projected = self.project(tokens)
        if self.input_positions is not None:
            projected = projected + self.input_positions
        slots, weights = self.attention(projected)
        return tokens, slots, weights

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        """Find the slots in a backbone's tokens [B, N, token_width], and reconstruct those."""
        tokens, slots, weights = self._encode(inputs)
        cells: Tensor | slice = slice(None)
        if self.training and self._decoded_tokens:
            cells = torch.randperm(tokens.shape[1], device=tokens.device)[: self._decoded_tokens]
        placed = slots[:, :, None] + self.positions[cells]
        if self.anchors is not None:
            placed = placed + self.anchors(weights, cells)
        hidden = self.decoder(placed)
        masks = self.to_logit(hidden).float().softmax(dim=1)
        # The last layer is affine and the masks sum to 1, so it can follow the mixing.
        decoded = self.to_token((masks.to(hidden.dtype) * hidden).sum(dim=1))
        loss = functional.mse_loss(decoded.float(), tokens[:, cells])
        masks = masks.squeeze(3)
        if not self.training:  # in training, only some tokens may be decoded
            side = math.isqrt(len(self.positions))
            masks = masks.view(*slots.shape[:2], side, side)
        return {"slots": slots, "masks": masks, "loss": loss}
