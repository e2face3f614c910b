"""One step of gradient descent, and the state that it keeps. Nothing here waits for the device."""

import string
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.muon import Float32Muon
from editclevr_hf.baselines.schedule import Schedule

_LEAST_MATRIX_SIDE = 5  # thinner ones are lookup tables or single outputs, which Muon does not suit


def _suits_muon(name: str, weights: Tensor) -> bool:
    return "weight" in name and weights.ndim == 2 and min(weights.shape) >= _LEAST_MATRIX_SIDE


def _gradients(parameters: Iterable[Tensor]) -> list[Tensor]:
    return [weights.grad for weights in parameters if weights.grad is not None]


class Optimization:
    """Updates a model's weights by Adam and, if the schedule says so, its matrices by Muon."""

    def __init__(self, model: nn.Module, schedule: Schedule, hardware: Hardware) -> None:
        self._parameters = list(model.parameters())
        self._schedule = schedule
        matrices, others = [], []
        for name, weights in model.named_parameters():
            if schedule.muon and _suits_muon(name, weights):
                matrices.append(weights)
            else:
                others.append(weights)
        # By the prefix of their tensors in a saved state.
        self._optimizers: dict[str, torch.optim.Optimizer] = {
            "": torch.optim.Adam(others, fused=True)
        }
        if matrices:
            has_bfloat16 = Hardware.best("auto", str(hardware.device)).precision == "bfloat16"
            muon = torch.optim.Muon if has_bfloat16 else Float32Muon
            self._optimizers["muon"] = muon(matrices, adjust_lr_fn="match_rms_adamw")
        self.scaler = torch.GradScaler(
            hardware.device.type, enabled=hardware.precision == "float16"
        )

    def step(self, loss: Tensor, number: int) -> None:
        """Take the step of that number down the gradient of `loss`."""
        torch.autograd.backward(self.scaler.scale(loss))
        if self.scaler.is_enabled() and len(self._optimizers) > 1:
            self._share_overflow()
        if self._schedule.clip_norm:
            for optimizer in self._optimizers.values():
                self.scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(self._parameters, self._schedule.clip_norm)
        for optimizer in self._optimizers.values():
            optimizer.param_groups[0]["lr"] = self._schedule.rate(number)
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()

    def _share_overflow(self) -> None:
        """Make every optimizer skip the step if any gradient overflowed.

        The scaler checks each optimizer's own gradients. One that passed would take its step after
        clipping had spread the other's NaN to it.
        """
        norm = nn.utils.get_total_norm(_gradients(self._parameters))
        zero_or_nan = norm * 0
        for optimizer in self._optimizers.values():
            gradients = _gradients(optimizer.param_groups[0]["params"])
            if gradients:
                gradients[0].add_(zero_or_nan)

    def tensors(self) -> dict[str, Tensor]:
        """Return the state, under names such as "3/exp_avg" or "muon0/momentum_buffer".

        The number is that of the weights among those of their optimizer.
        """
        return {
            f"{prefix}{index}/{kind}": tensor
            for prefix, optimizer in self._optimizers.items()
            for index, moments in optimizer.state_dict()["state"].items()
            for kind, tensor in moments.items()
        }

    def restore(self, tensors: Mapping[str, Tensor], scaler: dict[str, Any]) -> None:
        """Load the state that `tensors` returned, and the gradient scaler's."""
        for prefix, optimizer in self._optimizers.items():
            moments: dict[int, dict[str, Tensor]] = {}
            for name, tensor in tensors.items():
                owner, kind = name.split("/")
                if owner.rstrip(string.digits) == prefix:
                    index = int(owner.removeprefix(prefix))
                    moments.setdefault(index, {})[kind] = tensor
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        self.scaler.load_state_dict(scaler)
