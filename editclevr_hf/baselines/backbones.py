"""Frozen vision backbones from transformers and timm, as grids of patch tokens."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor, nn

from editclevr_hf.baselines import token_grids
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.loading import cached_revision, loading
from editclevr_hf.baselines.pooling import pool
from editclevr_hf.baselines.preprocessing import Preprocessing
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.tasks.objects.weights import hash_weights

Images = Sequence[Image | NDArray[Any]]

_PIXELS_PER_CPU_BATCH = 2 * 224**2  # larger batches only overflow the processor's cache


def as_pixels(images: Images, hardware: Hardware) -> Tensor:
    """Stack images into a tensor [B, 3, H, W] in 0..1, on the device."""
    stacked = torch.from_numpy(np.stack([np.asarray(image) for image in images]))
    return hardware.move(stacked).permute(0, 3, 1, 2) / 255


class Backbone:
    """Maps images to a grid of patch tokens [B, rows, columns, D].

    Args:
        checkpoint: A Hub id or a folder.
        precision: "float32", "bfloat16", "float16" or "auto".
        layer: An index into the model's `hidden_states`, or "middle"; by default, its final output.
        device: Such as "cpu", "cuda:1" or "mps"; by default the GPU, if there is one.
        compile: Whether to run the model through `torch.compile`.
    """

    def __init__(
        self,
        checkpoint: str,
        precision: str | None = None,
        *,
        layer: int | str | None = None,
        device: str | None = None,
        compile: bool = False,
    ) -> None:
        self.checkpoint = checkpoint
        self.hardware = Hardware.best(precision, device)
        self.device = self.hardware.device
        self.layer: int | None = None
        with loading(checkpoint):
            self.model = _load(checkpoint)
            processor = transformers.AutoImageProcessor.from_pretrained(checkpoint)
            self._preprocessing = Preprocessing.measure(processor, self.device)
        self._revision = cached_revision(checkpoint)
        self.side = self._preprocessing.size[0]
        self.weights = _hash_backbone(self.model, self._preprocessing)
        self.model.to(self.device).eval().requires_grad_(False)
        for module in self.model.modules():
            if isinstance(module, nn.Linear):  # or autocast converts it on every call
                module.to(getattr(torch, self.hardware.precision))
        with error_context(checkpoint):
            self._choose_layer(layer)
        if compile:
            self.model.compile()

    @property
    def details(self) -> dict[str, Any]:
        """Return all that decides the tokens, with a hash of the weights, which a path lacks."""
        known = {
            "backbone": self.checkpoint,
            "backbone_revision": self._revision,
            "backbone_weights": self.weights,
            "layer": self.layer,
            "side": self.side,
        }
        given = {key: value for key, value in known.items() if value is not None}
        return given | self.hardware.details

    def prepare(self, images: Images) -> Tensor:
        """Resize images and scale their colours, as the model's input [B, 3, side, side]."""
        return self._preprocessing(as_pixels(images, self.hardware))

    def __call__(self, images: Images) -> Tensor:
        """Return the images' patch tokens [B, rows, columns, D]."""
        return self._tokens(self.prepare(images))

    def every_layer(self, images: Images, layers: Sequence[int]) -> list[Tensor]:
        """Return the grids of several `layers`, from one pass."""
        return [self._grid(hidden) for hidden in self._hidden(self.prepare(images), layers)]

    def _tokens(self, pixels: Tensor) -> Tensor:
        layers = None if self.layer is None else [self.layer]
        [hidden] = self._hidden(pixels, layers)
        return self._grid(hidden)

    def _grid(self, hidden: Tensor) -> Tensor:
        return token_grids.as_grid(self.model, hidden.float(), self._preprocessing.size)

    @torch.no_grad()
    def _hidden(self, pixels: Tensor, layers: Sequence[int] | None) -> list[Tensor]:
        """Run the model, and return its states at `layers` or, without them, its output alone."""
        batch_size = len(pixels)
        if self.device.type == "cpu":
            batch_size = max(1, _PIXELS_PER_CPU_BATCH // math.prod(self._preprocessing.size))
        by_layer: list[list[Tensor]] = [[] for _ in layers] if layers else [[]]
        with self.hardware.autocast():
            for batch in torch.split(pixels, batch_size):
                states = token_grids.hidden_states(self.model, batch, every_layer=bool(layers))
                wanted = [states[index] for index in layers] if layers else states
                for batches, state in zip(by_layer, wanted, strict=True):
                    batches.append(state)
        return [torch.cat(batches) for batches in by_layer]

    def _choose_layer(self, layer: Any) -> None:
        """Check on a blank image that the layer exists, and that its tokens form a grid."""
        blank = self._preprocessing(torch.zeros(1, 3, 1, 1, device=self.device))
        try:
            with torch.no_grad(), self.hardware.autocast():
                states = token_grids.hidden_states(self.model, blank, every_layer=layer is not None)
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"it does not run as a vision backbone: {error}") from None
        if layer is not None:
            layer = len(states) // 2 if layer == "middle" else layer
            if not hasattr(layer, "__index__") or not -len(states) <= layer < len(states):
                raise InputError(f"it has layers 0 to {len(states) - 1}, and no layer {layer}")
            self.layer = operator.index(layer) % len(states)
        hidden = states[self.layer or 0]
        self._grid(hidden)  # raises unless they do
        if not token_grids.order_is_known(self.model, hidden):
            token_grids.require_row_order(
                lambda pixels: self._tokens(self._preprocessing(pixels)), self.device
            )
        elif self.layer is not None and hidden.ndim == 3:
            _drop_blocks_after(self.model, self.layer, len(states) - 1)


def _load(checkpoint: str) -> Any:
    """Load a checkpoint's vision model, without its text tower or its random masking."""
    config = transformers.AutoConfig.from_pretrained(checkpoint)
    config = getattr(config, "vision_config", config)
    if config.model_type == "vit_mae":
        config.mask_ratio = 0.0
    model, report = transformers.AutoModel.from_pretrained(
        checkpoint, config=config, dtype=torch.float32, output_loading_info=True
    )
    missing = sorted(key for key in report["missing_keys"] if "pooler" not in key)
    if missing:
        raise InputError(f"it lacks weights that its model needs, such as {missing[0]}")
    return model


def _hash_backbone(model: Any, preprocessing: Preprocessing) -> str:
    """Hash the weights and the scaling of colours, which together decide the tokens."""
    # No token passes through a pooler, which is random where the checkpoint has none.
    weights = [tensor for name, tensor in model.state_dict().items() if "pooler" not in name]
    # The colours are measured, so their last bits vary. Adding 0 turns -0.0 into 0.0.
    colors = [
        tensor.cpu().round(decimals=3) + 0
        for tensor in (preprocessing.matrix, preprocessing.offset)
    ]
    return hash_weights([*weights, *colors])


def _drop_blocks_after(model: Any, layer: int, depth: int) -> None:
    """Delete the blocks that `layer` does not need, to save their time.

    One block more stays, since some models put their final norm on the last hidden state.
    """
    block_lists = [
        module
        for module in model.modules()
        if isinstance(module, nn.ModuleList) and len(module) == depth
    ]
    has_stages = hasattr(model.config, "depths")
    if len(block_lists) == 1 and not has_stages:
        del block_lists[0][layer + 1 :]


class PooledUnderTrueMasks:
    """Gives each object the mean of a backbone's tokens under its true mask."""

    def __init__(self, name: str, backbone: Backbone) -> None:
        self.name = name
        self.backbone = backbone
        self.details = backbone.details

    def __call__(self, images: Sequence[Image], masks: Sequence[NDArray[Any]]) -> list[Tensor]:
        """Return each image's vectors [K, D], given its true masks [K, H, W]."""
        grids = self.backbone(images)
        return [pool(tokens, planes) for tokens, planes in zip(grids, masks, strict=True)]
