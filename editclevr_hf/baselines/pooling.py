"""Pool patch tokens under masks. Importing this needs no torch; calling it does."""

from typing import Any

from editclevr_hf.errors import InputError, needs_extra


def pool(tokens: Any, masks: Any) -> Any:
    """Average patch tokens under masks, weighting each patch by the area of it that is covered.

    Sampling the masks at the patches' centres instead would lose small objects altogether.

    Args:
        tokens: [rows, columns, D], a tensor or an array, covering the whole image.
        masks: [K, h, w], boolean or in 0..1, covering the whole image at any resolution.

    Returns:
        A tensor [K, D] on the tokens' device. An empty mask gets the mean of all tokens.
    """
    with needs_extra("baselines"):
        import torch

    tokens = torch.as_tensor(tokens)
    planes = torch.as_tensor(masks).to(tokens.device, torch.float32)
    if tokens.ndim != 3 or planes.ndim != 3:
        raise InputError(
            "expected one image's tokens [rows, columns, D] and masks [K, h, w], "
            f"not {tuple(tokens.shape)} and {tuple(planes.shape)}"
        )
    if _is_list(*tokens.shape[:2]) or _is_list(*planes.shape[1:]):
        raise InputError(
            f"tokens of {tuple(tokens.shape)} and masks of {tuple(planes.shape)}: one of them is "
            "a list of patches. Fold it into the rows and columns of the image"
        )

    def overlap(axis: int) -> Any:
        """Return how much of each pixel lies in each patch along an axis, [patches, pixels]."""
        pixels = planes.shape[axis + 1]
        edges = torch.linspace(0, pixels, tokens.shape[axis] + 1, device=tokens.device)[:, None]
        starts = torch.arange(pixels, device=tokens.device)
        shared_start = edges[:-1].maximum(starts)
        shared_end = edges[1:].minimum(starts + 1)
        return (shared_end - shared_start).clamp(min=0)

    with torch.autocast(tokens.device.type, enabled=False):
        covered = overlap(0) @ planes @ overlap(1).T  # [K, rows, columns]
        weights = covered.flatten(1) + 1e-12  # so that an empty mask weighs all patches alike
        return (weights / weights.sum(dim=1, keepdim=True)) @ tokens.flatten(0, 1).float()


def _is_list(rows: int, columns: int) -> bool:
    """Tell whether a grid is a single row or column, of several cells."""
    return min(rows, columns) == 1 and max(rows, columns) > 1
