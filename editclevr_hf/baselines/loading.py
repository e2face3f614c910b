"""Load pretrained weights quietly, and fail with a message that names the checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from transformers.utils import logging

from editclevr_hf.errors import InputError


@contextmanager
def loading(checkpoint: str) -> Iterator[None]:
    """Silence transformers while `checkpoint` loads, and turn a failure into an `InputError`."""
    # transformers would list every weight of the text towers and heads that we leave out.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        raise InputError(f"cannot load {checkpoint}: {' '.join(str(error).split())}") from None
    finally:
        logging.set_verbosity(verbosity)


def cached_revision(checkpoint: str) -> str | None:
    """Return the Hub commit that was just loaded. A folder has none."""
    if Path(checkpoint).is_dir():
        return None
    config = try_to_load_from_cache(checkpoint, "config.json")
    return Path(config).parent.name if isinstance(config, str) else None
