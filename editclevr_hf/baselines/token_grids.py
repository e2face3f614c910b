"""Find a vision model's patch tokens, and lay them out as the image has them."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from editclevr_hf.errors import InputError

_MAX_CLASS_TOKENS = 2  # CLS, and DeiT's distillation token
TIMM_VITS = {"VisionTransformer", "VisionTransformerDistilled", "Eva", "Beit"}  # timm's classes
# Their patches follow any other tokens, row by row. Other models must show that they do.
_IN_ROW_ORDER = {
    *("vit", "vit_mae", "vit_msn", "deit", "beit", "data2vec-vision", "ijepa", "swin", "swinv2"),
    *("dinov2", "dinov2_with_registers", "dinov3_vit", "clip_vision_model", "siglip_vision_model"),
    "detr",
    *TIMM_VITS,
}
# Their `hidden_states` begin with the output of the first block or stage.
_WITHOUT_EMBEDDINGS = {
    *("segformer", "glpn", "pvt", "pvt_v2", "poolformer", "cvt"),
    *("mobilenet_v1", "mobilenet_v2", "mobilevit", "mobilevitv2"),
}
# Places as shares of the height and the width: off the diagonal, which a transpose would keep.
_MARKS = (0.2, 0.8), (0.8, 0.2), (0.35, 0.65), (0.65, 0.1), (0.1, 0.55), (0.9, 0.4)
_GREY = 0.3  # not 0.5, which many processors turn into zeros, whose norm magnifies any change


class NoGridError(InputError):
    """A model's tokens cannot be laid out as the image's patches."""


def hidden_states(model: Any, pixels: Tensor, *, every_layer: bool) -> list[Tensor]:
    """Run the model, and return its output or, with `every_layer`, all its hidden states.

    Those are the embeddings, and then the output of each block or stage. A timm model's are read
    by `TimmLayers` instead.
    """
    kind = model.config.model_type
    options: dict[str, Any] = {}
    if is_timm(model):
        options["do_pooling"] = False
    if kind == "vit_mae":  # it shuffles its patches by this, even when it masks none
        count = math.prod(pixels.shape[2:]) // model.config.patch_size**2
        options["noise"] = torch.arange(count, device=pixels.device).expand(len(pixels), -1)
    needs_states = every_layer or kind == "hiera"
    output = model(pixel_values=pixels, output_hidden_states=needs_states, **options)
    if kind == "hiera":  # its other states are in the order of its windows
        states = [state.permute(0, 3, 1, 2) for state in output.reshaped_hidden_states]
        return states if every_layer else states[-1:]
    name = "hidden_states" if every_layer else "last_hidden_state"
    if "encoder_last_hidden_state" in output:  # DETR's decoder gives queries, and no patches
        name = f"encoder_{name}"
    found = output.get(name)
    if found is None:
        wanted = "hidden states by layer" if every_layer else "hidden state"
        raise InputError(f"its model returns no {wanted}")
    if every_layer:
        return list(found)
    if not isinstance(found, Tensor):
        raise NoGridError("its output is several sets of tokens, and not one grid of patches")
    if found.ndim == 4 and getattr(_core(model), "output_fmt", None) == "NHWC":
        found = found.permute(0, 3, 1, 2)
    return [found]


def as_grid(model: Any, hidden: Tensor, size: tuple[int, int]) -> Tensor:
    """Lay a hidden state out as [B, rows, columns, D], for an input of `size`."""
    if hidden.ndim == 4:
        grid = _with_channels_last(hidden, size)
    elif hidden.ndim == 3:
        grid = _fold_patches(model, hidden, size)
    else:
        raise NoGridError(f"it gives {list(hidden.shape[1:])} values an image, and no patches")
    rows, columns = grid.shape[1:3]
    if min(rows, columns) < 2:
        raise NoGridError(
            f"its tokens form a grid of {rows} x {columns}, which cannot tell objects apart. "
            "Try an earlier layer"
        )
    return grid


def _with_channels_last(hidden: Tensor, size: tuple[int, int]) -> Tensor:
    # The two axes with the image's aspect ratio are the rows and the columns.
    height, width = size
    first, second, third = hidden.shape[1:]
    channels_last = first * width == second * height and second * width != third * height
    return hidden if channels_last else hidden.permute(0, 2, 3, 1)


def _fold_patches(model: Any, tokens: Tensor, size: tuple[int, int]) -> Tensor:
    """Drop the class and register tokens of [B, N, D], and fold the rest into rows."""
    height, width = size
    count = tokens.shape[1]
    stated_prefix = getattr(_core(model), "num_prefix_tokens", None)  # by timm
    if stated_prefix is None:
        most_patches = count
        most_other_tokens = _MAX_CLASS_TOKENS + getattr(model.config, "num_register_tokens", 0)
    else:
        most_patches = max(count - stated_prefix, 0)
        most_other_tokens = stated_prefix
    # Hierarchical models merge patches, and end with fewer tokens than they began with.
    rows = math.isqrt(most_patches * height // width)
    columns = math.isqrt(most_patches * width // height)
    patch = getattr(model.config, "patch_size", None)
    if isinstance(patch, int):
        rows, columns = min(rows, height // patch), min(columns, width // patch)
    other_tokens = count - rows * columns
    if rows * columns == 0 or other_tokens > most_other_tokens:
        raise NoGridError(f"cannot tell which of its {count} tokens are patches")
    return torch.unflatten(tokens[:, other_tokens:], 1, (rows, columns))


def order_is_known(model: Any, hidden: Tensor) -> bool:
    """Tell whether the state's tokens are known to follow the image, row by row."""
    names = {model.config.model_type, type(_core(model)).__name__}
    return hidden.ndim == 4 or not names.isdisjoint(_IN_ROW_ORDER)


def require_row_order(tokens_of: Callable[[Tensor], Tensor], device: torch.device) -> None:
    """Refuse a model whose tokens do not follow the image, row by row.

    One cell of a plain image is painted. The token that changes most must be that cell's.
    """
    plain = tokens_of(torch.full((1, 3, 1, 1), _GREY, device=device))[0]
    rows, columns, _ = plain.shape
    hits = 0
    for down, across in _MARKS:
        row, column = int(down * rows), int(across * columns)
        cells = torch.full((1, 3, rows, columns), _GREY, device=device)
        cells[0, :, row, column] = torch.tensor([1.0, 0.0, 0.0], device=device)
        marked = tokens_of(cells.repeat_interleave(16, dim=2).repeat_interleave(16, dim=3))[0]
        most_changed = int((marked - plain).norm(dim=2).argmax())
        if most_changed == row * columns + column:
            hits += 1
    if hits <= len(_MARKS) // 2:
        raise NoGridError(
            "the order of its tokens is unknown: read row by row, they do not follow a mark that "
            "moves across the image. Try an earlier layer, or write an encoder of your own"
        )


def begins_with_embeddings(model: Any) -> bool:
    """Tell whether the first hidden state of a model from transformers has passed no block."""
    return model.config.model_type not in _WITHOUT_EMBEDDINGS


def is_timm(model: Any) -> bool:
    """Tell whether a model is transformers' wrapper around one of timm's."""
    return hasattr(model, "timm_model")


def _core(model: Any) -> Any:
    """Return the timm model inside transformers' wrapper, or any other model as it is."""
    return getattr(model, "timm_model", model)
