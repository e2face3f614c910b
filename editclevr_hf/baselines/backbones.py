"""Frozen vision backbones from transformers and timm, as grids of patch tokens."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor, nn

from editclevr_hf.arguments import as_list
from editclevr_hf.baselines import token_grids
from editclevr_hf.baselines.blocks import skip_blocks_after
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.loading import cached_revision, loading
from editclevr_hf.baselines.pooling import pool
from editclevr_hf.baselines.preprocessing import Preprocessing
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.tasks.objects.layers import LAYER_WIDTHS
from editclevr_hf.tasks.objects.weights import hash_weights

Images = Sequence[Image | NDArray[Any]]
LayerChoice = int | str | Sequence[int] | None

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
            With a list of them, or "all" for every block, use `grids` or `pooled`.
        device: Such as "cpu", "cuda:1" or "mps"; by default the GPU, if there is one.
        compile: Whether to run the model through `torch.compile`.
    """

    def __init__(
        self,
        checkpoint: str,
        precision: str | None = None,
        *,
        layer: LayerChoice = None,
        device: str | None = None,
        compile: bool = False,
    ) -> None:
        self.checkpoint = checkpoint
        self.hardware = Hardware.best(precision, device)
        self.device = self.hardware.device
        self.layers: list[int] = []  # empty for the final output
        self._widths: list[int] = []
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
            self._choose_layers(layer)
        if compile:
            self.model.compile()

    @property
    def layer(self) -> int | None:
        """Return the layer that was chosen, if that is a single one."""
        return self.layers[0] if len(self.layers) == 1 else None

    @property
    def details(self) -> dict[str, Any]:
        """Return all that decides the tokens, with a hash of the weights, which a path lacks."""
        known: dict[str, Any] = {
            "backbone": self.checkpoint,
            "backbone_revision": self._revision,
            "backbone_weights": self.weights,
            "layer": self.layer,
            "side": self.side,
        }
        if len(self.layers) > 1:
            known[LAYER_WIDTHS] = dict(zip(map(str, self.layers), self._widths, strict=True))
        given = {key: value for key, value in known.items() if value is not None}
        return given | self.hardware.details

    def prepare(self, images: Images) -> Tensor:
        """Resize images and scale their colours, as the model's input [B, 3, side, side]."""
        return self._preprocessing(as_pixels(images, self.hardware))

    def __call__(self, images: Images) -> Tensor:
        """Return the images' patch tokens [B, rows, columns, D]."""
        [grid] = self.grids(images)
        return grid

    def grids(self, images: Images) -> list[Tensor]:
        """Return the patch tokens of each chosen layer, from one pass."""
        return self._grids(self.prepare(images))

    def pooled(self, images: Images, masks: Sequence[Any]) -> list[Tensor]:
        """Average each image's tokens under its masks. Several layers stand side by side."""
        grids = self.grids(images)
        return [
            torch.cat([pool(grid[index], planes) for grid in grids], dim=1)
            for index, planes in enumerate(masks)
        ]

    def _grids(self, pixels: Tensor) -> list[Tensor]:
        return [self._grid(hidden) for hidden in self._hidden(pixels, self.layers)]

    def _grid(self, hidden: Tensor) -> Tensor:
        return token_grids.as_grid(self.model, hidden.float(), self._preprocessing.size)

    @torch.no_grad()
    def _hidden(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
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

    def _choose_layers(self, choice: LayerChoice) -> None:
        """Check on a blank image that the layers exist, and that their tokens form grids."""
        blank = self._preprocessing(torch.zeros(1, 3, 1, 1, device=self.device))
        try:
            with torch.no_grad(), self.hardware.autocast():
                states = token_grids.hidden_states(
                    self.model, blank, every_layer=choice is not None
                )
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"it does not run as a vision backbone: {error}") from None
        if choice is not None:
            self.layers = _layer_numbers(choice, len(states))
        chosen = [states[layer] for layer in self.layers] or states
        self._widths = [self._grid(hidden).shape[-1] for hidden in chosen]
        if not all(token_grids.order_is_known(self.model, hidden) for hidden in chosen):
            for index in range(len(chosen)):
                token_grids.require_row_order(partial(self._tokens_of_layer, index), self.device)
        elif self.layers and chosen[-1].ndim == 3:
            with torch.no_grad(), self.hardware.autocast():
                skip_blocks_after(self.model, self.layers[-1], len(states) - 1, blank)

    def _tokens_of_layer(self, index: int, pixels: Tensor) -> Tensor:
        return self._grids(self._preprocessing(pixels))[index]


def _layer_numbers(choice: Any, count: int) -> list[int]:
    """Turn a choice of layers into ascending indices of a model's `count` hidden states."""
    numbers: set[int] = set()
    for layer in as_list(choice):
        if layer == "all":
            numbers.update(range(1, count))  # state 0 has passed no block
        elif layer == "middle":
            numbers.add(count // 2)
        elif hasattr(layer, "__index__") and -count <= layer < count:
            numbers.add(operator.index(layer) % count)
        else:
            raise InputError(f"it has layers 0 to {count - 1}, and no layer {layer}")
    if not numbers:
        raise InputError("no layer was chosen")
    return sorted(numbers)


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


class PooledUnderTrueMasks:
    """Gives each object the mean of a backbone's tokens under its true mask."""

    def __init__(self, name: str, backbone: Backbone) -> None:
        self.name = name
        self.backbone = backbone
        self.details = backbone.details

    def __call__(self, images: Sequence[Image], masks: Sequence[NDArray[Any]]) -> list[Tensor]:
        """Return each image's vectors [K, D], given its true masks [K, H, W]."""
        return self.backbone.pooled(images, masks)
