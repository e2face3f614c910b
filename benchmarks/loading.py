"""Time a DataLoader with `collate`, against the bare decoding of the same PNG files."""

import argparse
import io

import datasets
from measuring import against, seconds
from PIL import Image
from torch.utils.data import DataLoader

import editclevr_hf as ec

PAIRS = 320
REPEATS = 5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help=f"a build with at least {PAIRS} ID test pairs")
options = parser.parse_args()

rows = datasets.load_dataset(options.data, "atomic_id", split=f"test[:{PAIRS}]")
png_files: list[bytes] = []
for name, feature in rows.features.items():
    if isinstance(feature, datasets.Image):
        png_files.extend(cell["bytes"] for cell in rows.data[name].to_pylist())


def decode() -> None:
    """Decode every image and mask, and do nothing else."""
    for content in png_files:
        Image.open(io.BytesIO(content)).load()


def load() -> None:
    """Go through the rows once, as a training loop does."""
    for _ in DataLoader(rows, batch_size=32, collate_fn=ec.collate):
        pass


# The two take turns, so that a busy moment of the machine slows both alike.
decoding_times = []
loading_times = []
for _ in range(REPEATS):
    decoding_times.append(seconds(decode))
    loading_times.append(seconds(load))

print(f"{len(rows) / min(loading_times):.0f} pairs a second, in one process")
against("loading over bare decoding", min(loading_times) / min(decoding_times), most=1.25)
