"""Muon (Jordan et al., 2024) for devices that only emulate bfloat16."""

import torch
from torch import Tensor

_NEGLIGIBLE = 1e-10


class Float32Muon(torch.optim.Muon):
    """torch's always orthogonalises in bfloat16, which there takes a third of a training step."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        rate, momentum = group["lr"], group["momentum"]
        for weights in (one for one in group["params"] if one.grad is not None):
            average = self.state[weights].setdefault("momentum_buffer", torch.zeros_like(weights))
            update = weights.grad.lerp(average.lerp_(weights.grad, 1 - momentum), momentum)
            size = 0.2 * max(weights.shape) ** 0.5  # that of one of AdamW's updates
            weights.mul_(1 - rate * group["weight_decay"])
            weights.sub_(
                _orthogonal(update, group["ns_steps"], *group["ns_coefficients"]), alpha=rate * size
            )


def _orthogonal(matrix: Tensor, steps: int, a: float, b: float, c: float) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T, steps, a, b, c).T
    # A dead unit's momentum decays into subnormal numbers, which slow a processor tenfold.
    matrix = (matrix / matrix.norm().clamp(min=1e-7)).hardshrink(_NEGLIGIBLE)
    for _ in range(steps):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
