"""Small file helpers that every layer shares."""

import hashlib
import io
import os
import struct
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from isal import isal_zlib
from numpy.typing import NDArray
from PIL import Image

from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Absolute, or pyarrow would take a name with a colon for a URI.
    draft = (scratch or path.with_name(f".{path.name}.{uuid.uuid4().hex}")).absolute()
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait until no other process or thread is writing `path`. A thread may nest these."""
    path.parent.mkdir(parents=True, exist_ok=True)
    name = path.parent.resolve() / f".{path.name}.lock"
    lock = FileLock(name, is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        logger.info(f"Waiting for another run that is writing {path}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_arrays(path: Path, *names: str) -> list[NDArray[Any]]:
    """Arrays from a cache's .npz file. A missing or damaged one gives none, to be made again."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return [stored[name] for name in names]
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        return []


def encode_png(pixels: NDArray[np.uint8] | NDArray[np.uint16]) -> bytes:
    """[H, W] or [H, W, 3]. Rows stay unfiltered: on noisy renders, a filter saves nothing."""
    height, width, *channels = pixels.shape
    if channels not in ([], [3]):
        raise ValueError(f"cannot write pixels of shape {pixels.shape}")
    values = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8)
    rows = np.hstack([np.zeros((height, 1), np.uint8), values.reshape(height, -1)])
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, 2 * (pixels.ndim == 3))
    chunks = b"IHDR" + header, b"IDAT" + isal_zlib.compress(rows.tobytes()), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + isal_zlib.crc32(chunk).to_bytes(4)
        for chunk in chunks
    )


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
