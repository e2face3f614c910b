"""Frozen vision backbones from transformers and timm, as grids of patch tokens."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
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
from editclevr_hf.baselines.timm_layers import TimmLayers, input_size
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.tasks.objects.layers import LAYER_WIDTHS
from editclevr_hf.tasks.objects.weights import hash_weights

Images = Sequence[Image | NDArray[Any]]
LayerChoice = int | str | Sequence[int] | None

# Recorded where a layer's number is not its index in timm's list. Earlier releases took that index,
# and what they stored must not pass for the same tokens.
LAYERS_COUNTED_FROM = "layers_counted_from"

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
        layer: The number of a block or stage, 0 for the embeddings, or "middle"; by default, the
            model's output. With a list of them, or "all" for every block, use `grids` or `pooled`.
        device: Such as "cpu", "cuda:1" or "mps"; by default the GPU, if there is one.
        compile: Whether to run the model through `torch.compile`.
        layer_is_index: Takes `layer` as an index into timm's own list of layers, which is what
            the checkpoints of earlier releases store.
    """

    def __init__(
        self,
        checkpoint: str,
        precision: str | None = None,
        *,
        layer: LayerChoice = None,
        device: str | None = None,
        compile: bool = False,
        layer_is_index: bool = False,
    ) -> None:
        self.checkpoint = checkpoint
        self.hardware = Hardware.best(precision, device)
        self.device = self.hardware.device
        self.layers: list[int] = []  # empty for the final output
        self.counts_from_one = False  # whether each is one above its index in timm's list
        self._widths: list[int] = []
        self._read_timm_layers: Callable[[Tensor, Sequence[int]], list[Tensor]] | None = None
        with loading(checkpoint):
            self.model = _load(checkpoint)
            processor = transformers.AutoImageProcessor.from_pretrained(checkpoint)
            self._preprocessing = Preprocessing.measure(processor, self.device)
        if token_grids.is_timm(self.model):
            size = input_size(self.model.timm_model, self._preprocessing.size)
            self._preprocessing = replace(self._preprocessing, size=size)
        self._revision = cached_revision(checkpoint)
        self.side = self._preprocessing.size[0]
        self.weights = _hash_backbone(self.model, self._preprocessing)
        self.model.to(self.device).eval().requires_grad_(False)
        for module in self.model.modules():
            if isinstance(module, nn.Linear):  # or autocast converts it on every call
                module.to(getattr(torch, self.hardware.precision))
        blank = self._preprocessing(torch.zeros(1, 3, 1, 1, device=self.device))
        with error_context(checkpoint), _first_run(), torch.no_grad(), self.hardware.autocast():
            if layer is None:
                self._choose_output(blank)
            elif token_grids.is_timm(self.model):
                self._choose_timm_layers(layer, blank, layer_is_index)
            else:
                self._choose_hidden_states(layer, blank)
        if compile and self._read_timm_layers:
            self._read_timm_layers = torch.compile(self._read_timm_layers)
        elif compile:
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
        if self.counts_from_one:
            known[LAYERS_COUNTED_FROM] = 1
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

    @torch.no_grad()
    def _grids(self, pixels: Tensor) -> list[Tensor]:
        batch_size = len(pixels)
        if self.device.type == "cpu":
            batch_size = max(1, _PIXELS_PER_CPU_BATCH // math.prod(self._preprocessing.size))
        with self.hardware.autocast():
            batches = [self._states(batch) for batch in torch.split(pixels, batch_size)]
        return [
            self._grid(torch.cat([states[index] for states in batches]))
            for index in range(len(batches[0]))
        ]

    def _grid(self, hidden: Tensor) -> Tensor:
        return token_grids.as_grid(self.model, hidden.float(), self._preprocessing.size)

    def _states(self, pixels: Tensor) -> list[Tensor]:
        """Run the model, and return the chosen layers or, without any, its output alone."""
        if self._read_timm_layers:
            return self._read_timm_layers(pixels, self.layers)
        states = token_grids.hidden_states(self.model, pixels, every_layer=bool(self.layers))
        return [states[layer] for layer in self.layers] if self.layers else states

    def _choose_output(self, blank: Tensor) -> None:
        """Take the model's output or, where a timm model's is no grid, its last layer."""
        try:
            self._check_grids(blank)
        except token_grids.NoGridError:
            if not token_grids.is_timm(self.model):
                raise
            self._choose_timm_layers(-1, blank, layer_is_index=False)

    def _choose_timm_layers(self, choice: LayerChoice, blank: Tensor, layer_is_index: bool) -> None:
        reader = TimmLayers(self.model.timm_model, blank)
        self._read_timm_layers = reader
        self.counts_from_one = reader.first_listed == 1
        if layer_is_index and isinstance(choice, int):
            choice += reader.first_listed
        self.layers = _layer_numbers(choice, reader.numbers, first_block=1)
        self._check_grids(blank)

    def _choose_hidden_states(self, choice: LayerChoice, blank: Tensor) -> None:
        states = token_grids.hidden_states(self.model, blank, every_layer=True)
        first_block = 1 if token_grids.begins_with_embeddings(self.model) else 0
        self.layers = _layer_numbers(choice, range(len(states)), first_block)
        self._check_grids(blank)
        last = states[self.layers[-1]]
        if last.ndim == 3 and token_grids.order_is_known(self.model, last):
            skip_blocks_after(self.model, self.layers[-1], len(states) - 1, blank)

    def _check_grids(self, blank: Tensor) -> None:
        """Refuse tokens that form no grid over the image, and note the width of each layer."""
        states = self._states(blank)
        self._widths = [self._grid(hidden).shape[-1] for hidden in states]
        for index, hidden in enumerate(states):
            if not token_grids.order_is_known(self.model, hidden):
                token_grids.require_row_order(partial(self._tokens_of_layer, index), self.device)

    def _tokens_of_layer(self, index: int, pixels: Tensor) -> Tensor:
        return self._grids(self._preprocessing(pixels))[index]


@contextmanager
def _first_run() -> Iterator[None]:
    """Turn the failure of a model that cannot take an image alone into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    # timm checks its input's size with assertions.
    except (TypeError, ValueError, AttributeError, AssertionError, RuntimeError) as error:
        raise InputError(f"it does not run as a vision backbone: {error}") from None


def _layer_numbers(choice: Any, available: range, first_block: int) -> list[int]:
    """Turn a choice of layers into ascending numbers. A negative one counts from the last."""
    numbers: set[int] = set()
    for layer in as_list(choice):
        if layer == "all":
            numbers.update(range(first_block, available.stop))
        elif layer == "middle":
            numbers.add(available.stop // 2)
        elif hasattr(layer, "__index__") and operator.index(layer) in available:
            numbers.add(operator.index(layer))
        elif hasattr(layer, "__index__") and -len(available) <= layer < 0:
            numbers.add(available[layer])
        else:
            raise InputError(
                f"it has layers {available[0]} to {available[-1]}, and no layer {layer}"
            )
    if not numbers:
        raise InputError("no layer was chosen")
    return sorted(numbers)


def _load(checkpoint: str) -> Any:
    """Load a checkpoint's vision model, without its text tower or its random masking."""
    config = transformers.AutoConfig.from_pretrained(checkpoint)
    config = getattr(config, "vision_config", config)
    if config.model_type == "vit_mae":
        config.mask_ratio = 0.0
    if config.model_type == "timm_wrapper" and config.model_args:
        # timm's `save_for_hf` records this, and transformers fails on getting it a second time.
        config.model_args.pop("num_classes", None)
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
