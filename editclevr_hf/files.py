"""Small file helpers that every layer shares."""

import hashlib
import io
import os
import struct
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_GRAY, _PNG_RGB = 0, 2  # the header's colour types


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
    """Hold the lock for writing `path`, after waiting for it. A thread may nest these."""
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
        if lock.lock_counter == 1:
            # Removed while it is still held: filelock then sends whoever waits to a new file.
            # Windows refuses to remove an open file, and there filelock does it on release.
            with suppress(OSError):
                name.unlink()
        lock.release()


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_arrays(path: Path, *names: str) -> list[NDArray[Any]]:
    """Read the named arrays from a cache's .npz file. Return [] if it is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return [stored[name] for name in names]
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        return []


def encode_png(pixels: NDArray[np.uint8] | NDArray[np.uint16]) -> bytes:
    """Encode gray [H, W] or RGB [H, W, 3] pixels, of 8 or 16 bits, as a PNG file."""
    height, width, *channels = pixels.shape
    if channels not in ([], [3]):
        raise ValueError(f"cannot write pixels of shape {pixels.shape}")
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8)
    # Each row starts with its filter. 0 is none: on noisy renders, a filter saves nothing.
    filters = np.zeros((height, 1), np.uint8)
    rows = np.hstack([filters, big_endian.reshape(height, -1)])
    bit_depth = 8 * pixels.itemsize
    color_type = _PNG_RGB if channels else _PNG_GRAY
    # The last three bytes are zero: the standard compression and filters, and no interlacing.
    header = struct.pack(">IIBB3x", width, height, bit_depth, color_type)
    return b"".join(
        [
            _PNG_SIGNATURE,
            _png_chunk(b"IHDR", header),
            _png_chunk(b"IDAT", isal_zlib.compress(rows.tobytes())),
            _png_chunk(b"IEND", b""),
        ]
    )


def _png_chunk(kind: bytes, data: bytes) -> bytes:
    body = kind + data
    return len(data).to_bytes(4) + body + isal_zlib.crc32(body).to_bytes(4)


def decode_image(data: bytes) -> Image.Image:
    """Open the bytes of an image file."""
    return Image.open(io.BytesIO(data))


def require_format(stored: Any, supported: int, what: str) -> None:
    """Raise an InputError unless this release can read the `stored` format version of `what`."""
    if not isinstance(stored, int):
        raise InputError(f"{what} has no format version, so editclevr-hf did not write it")
    if stored > supported:
        raise InputError(
            f"{what} has format version {stored}, and this release reads up to {supported}: "
            "upgrade editclevr-hf"
        )


def bundled(name: str) -> Path:
    """Find a file that lives at the top of the repository, and that the wheel carries inside."""
    package = Path(__file__).parent
    in_wheel = package / "bundled"
    if in_wheel.is_dir():
        return in_wheel / name
    return package.parent / name
