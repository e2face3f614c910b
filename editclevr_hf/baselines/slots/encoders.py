"""Trained slot models behind the Encoder protocol."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.checkpoints import training_record
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.hub_ids import BACKBONES
from editclevr_hf.baselines.pooling import pool
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.tasks.objects.encoders import details_of
from editclevr_hf.tasks.objects.predictions import Objects


def pixel_tokens(images: Sequence[Image.Image], side: int) -> Tensor:
    """Resize images to a square, and list their pixels as [B, side * side, 3]."""
    resized = [image.resize((side, side), Image.Resampling.BILINEAR) for image in images]
    return torch.from_numpy(np.stack([np.asarray(image) for image in resized])).flatten(1, 2)


class SlotEncoder:
    """Gives slots and decoder masks. With `pooled`, the backbone's tokens under those masks.

    In eval mode the slots start from one stored draw, so the seed of a run changes nothing.
    """

    name: str
    details: dict[str, Any]

    def __init__(
        self,
        model: SlotAutoencoder | Dinosaur,
        hardware: Hardware,
        backbone: Backbone | None = None,
        *,
        pooled: bool = False,
    ) -> None:
        self.model, self._hardware = model.to(hardware.device), hardware
        self.backbone, self._pooled = backbone, pooled

    @torch.no_grad()
    def __call__(self, images: Sequence[Image.Image]) -> Objects:
        if self.backbone is None:
            assert isinstance(self.model, SlotAutoencoder)
            inputs = self._hardware.move(pixel_tokens(images, self.model.side))
        else:
            grids = self.backbone(images)
            inputs = grids.flatten(1, 2)
        with self._hardware.autocast():
            found = self.model(inputs)
        slots, masks = found["slots"], found["masks"]
        if self._pooled:
            slots = torch.stack([pool(*parts) for parts in zip(grids, masks, strict=True)])
        return Objects(slots, masks.half())


def load_encoder(
    name: str, checkpoint: StrPath, precision: str | None, device: str | None, compile: bool
) -> SlotEncoder:
    """Load a trained slot model, under a name that shows how it departs from the paper's."""
    hardware, record = Hardware.best(precision, device), training_record(checkpoint)
    if name == "slot-attention":
        autoencoder = SlotAutoencoder.from_pretrained(checkpoint)
        encoder = SlotEncoder(autoencoder, hardware)
        name += "-anchored" if autoencoder.anchored else ""
    else:
        model, pooled = Dinosaur.from_pretrained(checkpoint), name == "dinosaur-mask-dino"
        backbone = Backbone(
            model.backbone,
            precision,
            layer=model.layer,
            device=device,
            compile=compile,
            layer_is_index=model.layer_is_index,
        )
        if model.layer is None and backbone.layer is not None:
            raise InputError(
                f"{checkpoint} was trained on the output of {model.backbone}, which is no grid of "
                "patches. Train it again, in another folder"
            )
        if record.get("backbone_weights", backbone.weights) != backbone.weights:
            raise InputError(
                f"{model.backbone} holds other weights than {checkpoint} was trained on"
            )
        encoder = SlotEncoder(model, hardware, backbone, pooled=pooled)
        if model.backbone != BACKBONES["dino"]:  # then it is not the paper's model
            name = f"{name.removesuffix('-dino')}-{Path(model.backbone).name}"
        name += "" if backbone.layer is None else f"-layer{backbone.layer}"
        name += "-anchored" if model.anchors else ""
        name += "" if model.attention.queries is None else "-queries"
    encoder.name = f"{name}-untrained" if record.get("steps_done") == 0 else name
    encoder.details = details_of(encoder.model) | (encoder.backbone or hardware).details
    encoder.details["training"] = record
    if compile:
        encoder.model.compile()
    return encoder
