"""Models that `save_pretrained` and `from_pretrained` store as config.json and safetensors."""

import json
from pathlib import Path
from typing import Any, Self

from huggingface_hub import PyTorchModelHubMixin
from safetensors import SafetensorError
from torch import nn

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, require_format

FORMAT_VERSION = 2  # adds options to the slot models, whose defaults are version 1's models
RECORD_FILE = "training.json"


class Checkpointed(nn.Module, PyTorchModelHubMixin):
    """A model whose config is its constructor's arguments, `format_version` among them."""

    def __init__(self, format_version: int) -> None:
        super().__init__()
        require_format(format_version, FORMAT_VERSION, "the checkpoint")

    @classmethod
    def from_pretrained(cls, checkpoint: StrPath, **options: Any) -> Self:  # type: ignore[override]
        """Load a model from a folder or the Hub, in evaluation mode."""
        try:
            # By default, weights that the file lacks would silently stay random.
            model = super().from_pretrained(str(checkpoint), **{"strict": True, **options})
        except (OSError, RuntimeError, TypeError, ValueError, SafetensorError) as error:
            reason = str(error).strip()[:300]
            raise InputError(f"cannot load {checkpoint} as {cls.__name__}: {reason}") from None
        return model.eval()  # which older versions of the mixin leave out


def training_record(checkpoint: StrPath) -> dict[str, Any]:
    """Read how a local checkpoint was trained, and for how many steps. Without a record, {}."""
    path = Path(checkpoint, RECORD_FILE)
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
