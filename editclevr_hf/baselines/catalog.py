"""The baselines and controls by name. Naming one imports nothing heavy; building it does."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from editclevr_hf.baselines.hub_ids import BACKBONES
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath
from editclevr_hf.tasks.objects.controls import CONTROLS
from editclevr_hf.tasks.objects.encoders import Oracle

SLOT_MODELS = ("slot-attention", "dinosaur", "dinosaur-mask-dino")
# The floor takes most of them. Of 7 to 40, this gave DINOv2-small its best FG-ARI on `val`.
CLUSTERS = 24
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
    layer: int | str | Sequence[int] | None = None,
    device: str | None = None,
    precision: str | None = None,
    compile: bool = False,
    points_per_side: int = 32,
    mask_cache: StrPath | None = None,
    clusters: int = CLUSTERS,
) -> Any:
    """Build an encoder by name, for `run` or `encode`.

    Args:
        name: A baseline or a control. Any other checkpoint id or folder is pooled under the true
            masks, `sam2:CHECKPOINT` under SAM 2's, and `kmeans:CHECKPOINT` under the clusters of
            its own tokens.
        checkpoint: For slot models, the folder that `train` wrote.
        layer: The backbone's block or stage to pool, counted from 1; 0 is its embeddings.
            A list of them, or "all", is encoded in one pass, for `encode` and `score_layers`.
        device: Such as "cpu", "cuda:1" or "mps"; by default the GPU, if there is one.
        precision: "float32", "bfloat16" or "float16"; by default half on CUDA alone. "auto" also
            takes bfloat16 on a processor that computes it natively.
        compile: Whether to run the model through `torch.compile`.
        points_per_side: Of SAM 2's grid of prompts.
        mask_cache: A folder for SAM 2's masks; by default in the Hub cache.
        clusters: The number of masks that k-means finds in an image.

    Returns:
        The encoder.
    """
    name = os.fspath(name)
    if checkpoint is not None and name not in SLOT_MODELS:
        raise InputError(f"only {', '.join(SLOT_MODELS)} take a checkpoint, and {name} does not")
    if layer is not None and name in (*CONTROLS, *SLOT_MODELS):
        raise InputError(f"{name} has no layer to choose; a slot model keeps that of its training")
    if name in CONTROLS:
        return CONTROLS[name]
    if name not in NAMES and "/" not in name and not Path(_backbone_checkpoint(name)).is_dir():
        raise InputError(
            f"unknown model {name!r}. Give a checkpoint such as facebook/dinov2-small, "
            f"my.module:encoder, or one of: {', '.join(NAMES)}"
        )
    with needs_extra("baselines"):
        from editclevr_hf.baselines import backbones, kmeans, sam2
        from editclevr_hf.baselines.slots.encoders import load_encoder

    hardware: dict[str, Any] = {"precision": precision, "device": device, "compile": compile}
    if name in SLOT_MODELS:
        if checkpoint is None:
            raise InputError(f"{name} needs --checkpoint: the folder that `editclevr train` wrote")
        return load_encoder(name, checkpoint, **hardware)
    if name.startswith("kmeans:") and layer is None:
        layer = "middle"  # on `val`, its clusters follow objects better than early or late ones
    under_sam2 = name.startswith(("sam2-", "sam2:"))
    backbone = backbones.Backbone(_backbone_checkpoint(name), layer=layer, **hardware)
    if backbone.layer is not None:
        name += f"-layer{backbone.layer}"
    if name.startswith("kmeans:"):
        return kmeans.KMeansObjects(name, backbone, clusters)
    if under_sam2:
        masks = sam2.Sam2Masks(points_per_side=points_per_side, **hardware)
        return sam2.PooledUnderProposals(name, backbone, masks, mask_cache)
    return Oracle(backbones.PooledUnderTrueMasks(name, backbone))


def _backbone_checkpoint(name: str) -> str:
    """Return the Hub id or folder of the backbone in a name, such as `sam2-dino` or `sam2:DIR`."""
    if name.startswith(("sam2-", "sam2:")):
        backbone = name[len("sam2-") :]
        return BACKBONES.get(backbone, backbone)
    if name.startswith("kmeans:"):
        backbone = name.removeprefix("kmeans:")
        return BACKBONES.get(backbone, backbone)
    return BACKBONES.get(name.removesuffix("-oracle"), name)
