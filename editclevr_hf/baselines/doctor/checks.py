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
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.doctor import specimens
from editclevr_hf.baselines.features import FLOAT8, cached_features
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


class _Interrupt(Exception):
    pass


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise EditCLEVRError(fault)


def _error(found: Tensor, expected: Tensor) -> float:
    found, expected = found.cpu().float(), expected.cpu().float()
    return float((found - expected).norm() / expected.norm())


def _worst(*errors: float) -> float:
    return float(np.max(errors))  # unlike `max`, it keeps a NaN


def _rate(count: int, work: Callable[[], object]) -> float:
    """`work` has run before, and ends by bringing its result to the CPU."""
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def _backbone(checkpoint: str, hardware: Hardware) -> Backbone:
    return Backbone(checkpoint, hardware.precision, device=str(hardware.device))


def check_backbone(hardware: Hardware, scratch: Path) -> tuple[float, float]:
    checkpoint, images = specimens.save_backbone(scratch), specimens.frames(16)
    masks = np.asarray(images[0]).transpose(2, 0, 1) != 128

    def pooled(backbone: Backbone) -> Tensor:
        return torch.stack([pool(tokens, masks) for tokens in backbone(images)]).cpu()

    ours, reference = (_backbone(checkpoint, one) for one in (hardware, REFERENCE))
    return _error(pooled(ours), pooled(reference)), _rate(len(images), lambda: pooled(ours))


def check_sam2(hardware: Hardware, scratch: Path) -> tuple[float, float]:
    checkpoint, images = specimens.save_sam2(scratch), specimens.frames(2)
    ours, reference = (
        Sam2Masks(checkpoint, 4, one.precision, device=str(one.device))
        for one in (hardware, REFERENCE)
    )
    errors = []
    for found, expected in zip(ours.candidates(images), reference.candidates(images), strict=True):
        errors += [
            float((found[0].cpu() != expected[0]).float().mean()),
            _error(found[1], expected[1]),
        ]
        kept = select_masks(*found)
        _require(0 < len(kept) < len(found[0]), f"{len(kept)} of {len(found[0])} masks were kept")
        on_cpu = select_masks(*(tensor.cpu() for tensor in found))
        _require(np.array_equal(kept, on_cpu), "the CPU keeps other masks of the same candidates")
    return _worst(*errors), _rate(len(images), lambda: ours.batch(images))


def check_mask_cache(hardware: Hardware, scratch: Path) -> tuple[float, float]:
    images, checkpoint = specimens.frames(2), specimens.save_backbone(scratch / "backbone")
    masks = Sam2Masks(
        specimens.save_sam2(scratch / "sam2"), 4, hardware.precision, device=str(hardware.device)
    )
    ours, reference = (
        PooledUnderProposals("any", _backbone(checkpoint, one), masks, scratch / "masks")
        for one in (hardware, REFERENCE)
    )
    fresh = ours(images)
    del masks.model  # from here on, only the cache can answer
    errors = []
    for found, cached in zip(fresh, reference(images), strict=True):
        _require(np.array_equal(found.masks, cached.masks), "the cache gives other masks back")
        errors.append(_error(found.vectors, cached.vectors))
    return _worst(*errors), _rate(len(images), lambda: ours(images)[-1].vectors.cpu())


def check_feature_cache(hardware: Hardware, scratch: Path) -> tuple[float, float]:
    checkpoint = specimens.save_text_model(scratch / "text")
    texts = [" ".join(specimens.WORDS[1 : 2 + index % 6]) for index in range(64)]
    found, expected = (TextEncoder(checkpoint, one)(texts) for one in (hardware, REFERENCE))
    order = np.arange(len(texts))[::-1].copy()
    for dtype in (torch.float16, FLOAT8):
        features = cached_features(scratch, {"of": "texts"}, len(texts), lambda _: [found], dtype)
        stored = torch.cat([found[index].cpu().to(dtype).half() for index in order])
        for _ in ("from the disk", "from the device"):
            values, real = map(hardware.move, features.batch(order))
            _require(torch.equal(values[real].cpu(), stored), f"{dtype} features come back changed")
            features.keep_on(hardware)
    rate = _rate(len(texts), lambda: hardware.move(features.batch(order)[0]).cpu())
    return _error(torch.cat(found), torch.cat(expected)), rate


def check_training(
    make: Callable[[], specimens.Specimen], hardware: Hardware, scratch: Path
) -> tuple[float, float]:
    """The first gradient is compared; then the model must learn, and resume to the same end."""
    with seeded("specimen"):
        model, inputs = make()

    def loss_and_gradient(trained: Any, place: Hardware) -> tuple[Tensor, Tensor]:
        network = copy.deepcopy(trained).to(place.device).eval()  # without dropout or noise
        with place.autocast():
            loss = network(**{name: place.move(value) for name, value in inputs.items()})["loss"]
        gradients = torch.autograd.grad(_LOSS_SCALE * loss, [*network.parameters()])
        return loss.detach().cpu(), torch.cat([one.flatten() for one in gradients])

    def train(name: str, stop_at: int | None = None) -> Any:
        def inspect(step: int, log: Log) -> dict[str, Any]:
            if step == stop_at:
                raise _Interrupt
            return {}

        examples = Examples(specimens.ROWS, lambda rows: {k: v[rows] for k, v in inputs.items()})
        schedule = Schedule(_STEPS, specimens.ROWS, 1e-3, clip_norm=1.0, checkpoints=2, muon=True)
        trained, run = copy.deepcopy(model), Run(scratch / name, {"name": name})
        with suppress(_Interrupt):
            fit(trained, examples, schedule, run, seed=0, hardware=hardware, inspect=inspect)
        return trained.cpu()

    found, expected = (loss_and_gradient(model, one) for one in (hardware, REFERENCE))
    train("resumed", stop_at=_STEPS)
    resumed, start = train("resumed"), time.perf_counter()
    whole = train("whole")
    rate = _STEPS * specimens.ROWS / (time.perf_counter() - start)
    _require(loss_and_gradient(whole, REFERENCE)[0] < expected[0], "its loss does not fall")
    first, *ends = (
        parameters_to_vector(one.parameters()).detach() for one in (model, resumed, whole)
    )
    # A GPU sums in no fixed order, so two runs there differ a little.
    drift = _error(ends[0] - first, ends[1] - first)
    _require(
        drift <= (0.2 if hardware.device.type != "cpu" else 0), f"resuming ends {drift:.2g} away"
    )
    return _worst(*map(_error, found, expected)), rate


CHECKS: dict[str, Check] = {
    "backbone": check_backbone,
    "SAM 2": check_sam2,
    "mask cache": check_mask_cache,
    "text encoder, feature cache": check_feature_cache,
    **{
        f"{name}: training, resuming": partial(check_training, make)
        for name, make in specimens.TRAINED.items()
    },
}
