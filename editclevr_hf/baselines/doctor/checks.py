"""Each check runs one model path on a device, and on the CPU in float32.

It returns the relative error between the two and the items a second, and raises on any other fault.
"""

import copy
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.checkpoints import Checkpointed
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.doctor import tiny_models
from editclevr_hf.baselines.features import FLOAT8, Features, cached_features
from editclevr_hf.baselines.pooling import pool
from editclevr_hf.baselines.runs import Log, Run
from editclevr_hf.baselines.sam2 import PooledUnderProposals, Sam2Masks, select_masks
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.training import Examples, fit, seeded
from editclevr_hf.baselines.vqa.text import TextEncoder
from editclevr_hf.errors import EditCLEVRError

Check = Callable[[Hardware, Path], tuple[float, float]]

REFERENCE = Hardware(torch.device("cpu"), "float32")
_STEPS = 12
_LOSS_SCALE = 256  # or float16 gradients would underflow
_GPU_DRIFT = 0.2  # a GPU sums in no fixed order, so two runs there differ a little


class _Interrupt(Exception):
    """Stops a training before its last save, as a kill would."""


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise EditCLEVRError(fault)


def _relative_error(found: Tensor, expected: Tensor) -> float:
    found, expected = found.cpu().float(), expected.cpu().float()
    return float((found - expected).norm() / expected.norm())


def _worst(*errors: float) -> float:
    return float(np.max(errors))  # unlike `max`, it keeps a NaN


def _rate(count: int, work: Callable[[], object]) -> float:
    """Time `work`, which has run before and ends by bringing its `count` items to the CPU."""
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def _backbone(checkpoint: str, hardware: Hardware) -> Backbone:
    return Backbone(checkpoint, hardware.precision, device=str(hardware.device))


def _sam2(checkpoint: str, hardware: Hardware) -> Sam2Masks:
    return Sam2Masks(
        checkpoint, points_per_side=4, precision=hardware.precision, device=str(hardware.device)
    )


def check_backbone(hardware: Hardware, scratch: Path) -> tuple[float, float]:
    """Check a backbone's tokens, pooled under masks."""
    checkpoint, images = tiny_models.save_backbone(scratch), tiny_models.frames(16)
    masks = np.asarray(images[0]).transpose(2, 0, 1) != 128  # all but the grey background

    def pooled(backbone: Backbone) -> Tensor:
        return torch.stack([pool(tokens, masks) for tokens in backbone(images)]).cpu()

    ours, reference = _backbone(checkpoint, hardware), _backbone(checkpoint, REFERENCE)
    return _relative_error(pooled(ours), pooled(reference)), _rate(
        len(images), lambda: pooled(ours)
    )


def check_sam2(hardware: Hardware, scratch: Path) -> tuple[float, float]:
    """Check SAM 2's candidates, and the selection among them."""
    checkpoint, images = tiny_models.save_sam2(scratch), tiny_models.frames(2)
    ours, reference = _sam2(checkpoint, hardware), _sam2(checkpoint, REFERENCE)
    errors = []
    for found, expected in zip(ours.candidates(images), reference.candidates(images), strict=True):
        wrong_pixels = found.masks.cpu() != expected.masks
        errors.append(float(wrong_pixels.float().mean()))
        errors.append(_relative_error(found.quality, expected.quality))
        kept = select_masks(*found)
        count = len(found.masks)
        _require(0 < len(kept) < count, f"{len(kept)} of {count} masks were kept")
        on_cpu = select_masks(*(tensor.cpu() for tensor in found))
        _require(np.array_equal(kept, on_cpu), "the CPU keeps other masks of the same candidates")
    return _worst(*errors), _rate(len(images), lambda: ours.batch(images))


def check_mask_cache(hardware: Hardware, scratch: Path) -> tuple[float, float]:
    """Check that cached masks come back as they were, and give the same vectors."""
    images, checkpoint = tiny_models.frames(2), tiny_models.save_backbone(scratch / "backbone")
    masks = _sam2(tiny_models.save_sam2(scratch / "sam2"), hardware)
    cache = scratch / "masks"
    ours = PooledUnderProposals("any", _backbone(checkpoint, hardware), masks, cache)
    reference = PooledUnderProposals("any", _backbone(checkpoint, REFERENCE), masks, cache)
    fresh = ours(images)
    del masks.model  # from here on, only the cache can answer
    errors = []
    for found, cached in zip(fresh, reference(images), strict=True):
        _require(np.array_equal(found.masks, cached.masks), "the cache gives other masks back")
        errors.append(_relative_error(found.vectors, cached.vectors))
    return _worst(*errors), _rate(len(images), lambda: ours(images)[-1].vectors.cpu())


def check_feature_cache(hardware: Hardware, scratch: Path) -> tuple[float, float]:
    """Check the text encoder, and that its cached features come back as they were."""
    checkpoint = tiny_models.save_text_model(scratch / "text")
    texts = [" ".join(tiny_models.WORDS[1 : 2 + index % 6]) for index in range(64)]
    found = TextEncoder(checkpoint, hardware)(texts)
    expected = TextEncoder(checkpoint, REFERENCE)(texts)
    order = np.arange(len(texts))[::-1].copy()

    def read_back(features: Features) -> Tensor:
        values, real = features.batch(order)
        return hardware.move(values)[hardware.move(real)].cpu()

    for dtype in (torch.float16, FLOAT8):
        features = cached_features(scratch, {"of": "texts"}, len(texts), lambda _: [found], dtype)
        stored = torch.cat([found[index].cpu().to(dtype).half() for index in order])
        from_disk = read_back(features)
        features.keep_on(hardware)
        from_device = read_back(features)
        unchanged = torch.equal(from_disk, stored) and torch.equal(from_device, stored)
        _require(unchanged, f"{dtype} features come back changed")
    rate = _rate(len(texts), lambda: hardware.move(features.batch(order)[0]).cpu())
    return _relative_error(torch.cat(found), torch.cat(expected)), rate


def check_training(
    make: Callable[[], tiny_models.ModelAndInputs], hardware: Hardware, scratch: Path
) -> tuple[float, float]:
    """Check a model's first gradient, that it learns, and that it resumes to the same end."""
    with seeded("doctor"):
        model, inputs = make()
    loss, gradient = _loss_and_gradient(model, inputs, hardware)
    expected_loss, expected_gradient = _loss_and_gradient(model, inputs, REFERENCE)
    error = _worst(
        _relative_error(loss, expected_loss), _relative_error(gradient, expected_gradient)
    )

    _train_copy(model, inputs, hardware, scratch / "resumed", stop_at=_STEPS)
    resumed = _train_copy(model, inputs, hardware, scratch / "resumed")
    start = time.perf_counter()
    unbroken = _train_copy(model, inputs, hardware, scratch / "unbroken")
    rate = _STEPS * tiny_models.ROWS / (time.perf_counter() - start)

    last_loss, _ = _loss_and_gradient(unbroken, inputs, REFERENCE)
    _require(last_loss < expected_loss, "its loss does not fall")
    initial = _weights(model)
    drift = _relative_error(_weights(resumed) - initial, _weights(unbroken) - initial)
    allowed = 0 if hardware.device.type == "cpu" else _GPU_DRIFT
    _require(drift <= allowed, f"resuming ends {drift:.2g} away")
    return error, rate


def _loss_and_gradient(
    model: Checkpointed, inputs: dict[str, Tensor], hardware: Hardware
) -> tuple[Tensor, Tensor]:
    network = copy.deepcopy(model).to(hardware.device).eval()  # without dropout or noise
    with hardware.autocast():
        loss = network(**{name: hardware.move(value) for name, value in inputs.items()})["loss"]
    gradients = torch.autograd.grad(_LOSS_SCALE * loss, [*network.parameters()])
    return loss.detach().cpu(), torch.cat([gradient.flatten() for gradient in gradients])


def _train_copy(
    model: Checkpointed,
    inputs: dict[str, Tensor],
    hardware: Hardware,
    folder: Path,
    stop_at: int | None = None,
) -> Checkpointed:
    """Train a copy of the model, from what `folder` has saved, and return it on the CPU."""

    def load(rows: NDArray[Any]) -> dict[str, Tensor]:
        return {name: value[rows] for name, value in inputs.items()}

    def inspect(step: int, log: Log) -> dict[str, Any]:
        if step == stop_at:
            raise _Interrupt
        return {}

    trained = copy.deepcopy(model)
    examples = Examples(tiny_models.ROWS, load)
    schedule = Schedule(_STEPS, tiny_models.ROWS, 1e-3, clip_norm=1.0, checkpoints=2, muon=True)
    with suppress(_Interrupt):
        fit(
            trained, examples, schedule, Run(folder, {}), seed=0, hardware=hardware, inspect=inspect
        )
    return trained.cpu()


def _weights(model: Checkpointed) -> Tensor:
    return parameters_to_vector(model.parameters()).detach()


CHECKS: dict[str, Check] = {
    "backbone": check_backbone,
    "SAM 2": check_sam2,
    "mask cache": check_mask_cache,
    "text encoder, feature cache": check_feature_cache,
    **{
        f"{name}: training, resuming": partial(check_training, make)
        for name, make in tiny_models.TRAINED.items()
    },
}
