"""Small file helpers that every layer shares."""

import hashlib
import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from editclevr_hf.errors import InputError

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = scratch or path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    # Render noise does not compress, so higher levels take three times as long for nothing.
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def decode_image(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data))


def require_format(stored: Any, supported: int, what: str) -> None:
    if not isinstance(stored, int):
        raise InputError(f"{what} has no format version, so editclevr-hf did not write it")
    if stored > supported:
        raise InputError(
            f"{what} has format version {stored}, and this release reads up to {supported}: "
            "upgrade editclevr-hf"
        )


def bundled(name: str) -> Path:
    """A file that lives at the top of the repository, and that the wheel carries inside."""
    package = Path(__file__).parent
    return (package / "bundled" if (package / "bundled").is_dir() else package.parent) / name
