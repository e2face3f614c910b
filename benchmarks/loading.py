"""A DataLoader with `collate`, against the bare decoding of the same PNG files."""

import argparse
import io

import datasets
from measuring import against, seconds
from PIL import Image
from torch.utils.data import DataLoader

import editclevr_hf as ec

PAIRS = 320
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help=f"a build with at least {PAIRS} ID test pairs")
rows = datasets.load_dataset(parser.parse_args().data, "atomic_id", split=f"test[:{PAIRS}]")
pictures = [name for name, kind in rows.features.items() if isinstance(kind, datasets.Image)]
files = [cell["bytes"] for name in pictures for cell in rows.data[name].to_pylist()]


def decode() -> None:
    for content in files:
        Image.open(io.BytesIO(content)).load()


def load() -> None:
    for _ in DataLoader(rows, batch_size=32, collate_fn=ec.collate):
        pass


bare, whole = map(min, zip(*((seconds(decode), seconds(load)) for _ in range(5)), strict=True))
print(f"{len(rows) / whole:.0f} pairs a second, in one process")
against("loading over bare decoding", whole / bare, most=1.25)
