"""Encoding many layers, and an early one, against a full pass for the model's output."""

import argparse
import tempfile
from pathlib import Path

from measuring import against, seconds

import editclevr_hf as ec

FRAMES = 96

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help=f"a build with at least {FRAMES} training pairs")
parser.add_argument("checkpoint", nargs="?", default="facebook/dinov2-small")
options = parser.parse_args()


def encoding_seconds(layer: int | str | None) -> float:
    """Time the encoding of FRAMES frames into a submission, at the better of two tries."""
    encoder = ec.baseline(options.checkpoint, layer=layer)
    limits = {"editclevr": 0, "train": FRAMES}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "submission")
        return seconds(lambda: ec.encode(encoder, options.data, path, limits=limits), repeats=2)


full_pass = encoding_seconds(None)
against("all layers over a full pass", encoding_seconds("all") / full_pass, most=1.5)
against("block 6 alone over a full pass", encoding_seconds(6) / full_pass, most=0.6)
