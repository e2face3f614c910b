"""Muon (Jordan et al., 2024) for devices that only emulate bfloat16."""

import torch
from torch import Tensor

_NEGLIGIBLE = 1e-10


class Float32Muon(torch.optim.Muon):
    """Takes torch's Muon steps in float32.

    torch's own orthogonalises in bfloat16, which takes a third of a step where it is emulated.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Move each matrix along its Nesterov momentum, made orthogonal."""
        [group] = self.param_groups
        rate, momentum = group["lr"], group["momentum"]
        for weights in group["params"]:
            if weights.grad is None:
                continue
            average = self.state[weights].setdefault("momentum_buffer", torch.zeros_like(weights))
            average.lerp_(weights.grad, 1 - momentum)
            update = weights.grad.lerp(average, momentum)
            update = _orthogonal(update, group["ns_steps"], *group["ns_coefficients"])
            size = 0.2 * max(weights.shape) ** 0.5  # that of one of AdamW's updates
            weights.mul_(1 - rate * group["weight_decay"])
            weights.sub_(update, alpha=rate * size)


def _orthogonal(matrix: Tensor, steps: int, a: float, b: float, c: float) -> Tensor:
    """Bring a matrix's singular values near 1, by Newton-Schulz steps with these coefficients."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T, steps, a, b, c).T
    # A dead unit's momentum decays into subnormal numbers, which slow a processor tenfold.
    matrix = (matrix / matrix.norm().clamp(min=1e-7)).hardshrink(_NEGLIGIBLE)
    for _ in range(steps):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)  # b G + c G G
        matrix = torch.addmm(matrix, polynomial, matrix, beta=a)  # a M + polynomial M
    return matrix
