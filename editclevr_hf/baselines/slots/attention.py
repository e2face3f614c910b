"""Slot Attention (Locatello et al., 2020): slots compete for shares of the inputs."""

import itertools

import torch
from torch import Tensor, nn


def mlp(*widths: int) -> nn.Sequential:
    """Build linear layers from each width to the next, with a ReLU between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        # On more than two axes, a ReLU in place would cost a copy of the whole gradient.
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class SlotAttention(nn.Module):
    """Groups its inputs into slots.

    With `queries`, slots start from learned vectors in place of noise (Jia et al., 2023).
    """

    def __init__(
        self, slots: int, width: int, hidden: int, iterations: int, queries: bool = False
    ) -> None:
        super().__init__()
        self.iterations = iterations
        self.queries = nn.Parameter(torch.randn(slots, width)) if queries else None
        if not queries:
            self.mean = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, width)))
            self.log_spread = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, width)))
            # One stored draw starts every image at evaluation, so that no score depends on
            # chance, on the batch, or on the device.
            self.evaluation_noise = nn.Buffer(torch.randn(slots, width))
        self.input_norm, self.slot_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.gru = nn.GRUCell(width, width)
        self.refine = nn.Sequential(nn.LayerNorm(width), mlp(width, hidden, width))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Turn inputs [B, N, width] into slots [B, slots, width] and weights [B, slots, N]."""
        inputs = self.input_norm(inputs)
        keys, values = self.key(inputs), self.value(inputs)
        start = self._start(len(inputs))
        slots = start
        for _ in range(self.iterations - 1):
            slots, _ = self.step(slots, keys, values)
        if self.queries is not None:  # the gradient passes straight through to the queries
            slots = slots.detach() + start - start.detach()
        return self.step(slots, keys, values)

    def _start(self, rows: int) -> Tensor:
        if self.queries is not None:
            return self.queries.expand(rows, -1, -1)
        noise = self.evaluation_noise.expand(rows, -1, -1)
        noise = torch.randn_like(noise) if self.training else noise
        return self.mean + self.log_spread.exp() * noise

    def step(self, slots: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Run one iteration, and return the new slots and their weights on the inputs."""
        logits = self.query(self.slot_norm(slots)) @ keys.mT * keys.shape[-1] ** -0.5
        shares = logits.float().softmax(dim=1) + 1e-8  # over the slots: this is the competition
        weights = shares / shares.sum(dim=2, keepdim=True)
        updates = weights @ values
        updated = self.gru(updates.flatten(0, 1).float(), slots.flatten(0, 1))  # one slot a row
        slots = updated.view_as(slots).float()
        return slots + self.refine(slots), weights
