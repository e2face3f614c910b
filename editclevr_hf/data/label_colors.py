"""The colour of each label of a mask, in stored files and in pictures alike."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# Black for the background, then the Okabe-Ito colours, which colour-blind readers tell apart,
# and five more for crowded scenes.
PALETTE = np.frombuffer(
    bytes.fromhex(
        "141414 E69F00 56B4E9 009E73 F0E442 0072B2 D55E00 CC79A7 DDDDDD 882255 999933 332288 AAFFDD"
    ),
    np.uint8,
).reshape(-1, 3)


def paint_labels(labels: NDArray[Any]) -> NDArray[np.uint8]:
    """Colour a label map. Past the palette's end, the objects' colours repeat."""
    colors = len(PALETTE) - 1
    return np.asarray(PALETTE[np.where(labels > 0, (labels - 1) % colors + 1, 0)])


def encode_mask(labels: NDArray[np.uint8]) -> bytes:
    """Encode a label map as a PNG whose pixels are the labels, and whose palette colours them.

    Labels this small would look black as shades of gray. And the Hub's viewer would alter them,
    since it makes a JPEG of any picture that can be one.
    """
    picture = Image.fromarray(labels)
    picture.putpalette(paint_labels(np.arange(256)).tobytes())
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue()
