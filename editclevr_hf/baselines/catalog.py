"""The baselines and controls by name. Naming one imports nothing heavy; building it does."""

from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath
from editclevr_hf.scoring.controls import CONTROLS
from editclevr_hf.scoring.encoders import Oracle

BACKBONES = {
    "dino": "facebook/dino-vits8",
    "dinov2": "facebook/dinov2-base",
    "siglip2": "google/siglip2-base-patch16-384",
}
DINOV2_SMALL = "facebook/dinov2-small"
SLOT_MODELS = ("slot-attention", "dinosaur", "dinosaur-mask-dino")
NAMES = (
    *(f"{name}-oracle" for name in BACKBONES),
    *(f"sam2-{name}" for name in BACKBONES),
    *SLOT_MODELS,
    *CONTROLS,
)


def baseline(
    name: str,
    *,
    checkpoint: StrPath | None = None,
    precision: str | None = None,
    points_per_side: int = 32,
    mask_cache: StrPath | None = None,
) -> Any:
    """An encoder by name. Any other checkpoint id or folder is pooled under the true masks.

    Slot models need the `checkpoint` that `editclevr train` wrote. `precision` is "float32",
    "bfloat16" or "float16"; by default half on CUDA and full elsewhere. The other two options are
    SAM 2's. `sam2:CHECKPOINT` pools any backbone under its masks.
    """
    if checkpoint is not None and name not in SLOT_MODELS:
        raise InputError(f"only {', '.join(SLOT_MODELS)} take a checkpoint, and {name} does not")
    if name in CONTROLS:
        return CONTROLS[name]
    if name not in NAMES and "/" not in name and not Path(name.removeprefix("sam2:")).is_dir():
        raise InputError(
            f"unknown model {name!r}. Give a checkpoint such as facebook/dinov2-small, "
            f"my.module:encoder, or one of: {', '.join(NAMES)}"
        )
    with needs_extra("baselines"):
        from editclevr_hf.baselines import backbones, sam2
        from editclevr_hf.baselines.slots.encoders import load_encoder

    if name in SLOT_MODELS:
        if checkpoint is None:
            raise InputError(f"{name} needs --checkpoint: the folder that `editclevr train` wrote")
        return load_encoder(name, checkpoint, precision)
    if name.startswith(("sam2-", "sam2:")):
        backbone = backbones.Backbone(BACKBONES.get(name[5:], name[5:]), precision)
        masks = sam2.Sam2Masks(points_per_side=points_per_side, precision=precision)
        return sam2.PooledUnderProposals(name, backbone, masks, mask_cache)
    backbone = backbones.Backbone(BACKBONES.get(name.removesuffix("-oracle"), name), precision)
    return Oracle(backbones.PooledUnderTrueMasks(name, backbone))
