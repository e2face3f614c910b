"""Read a dataset's rows with pyarrow alone, and summarize them so that JSON can hold them."""

import io

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

SAMPLED_PER_SIDE = 16


def read_split(folder, split):
    shards = sorted((folder / "data" / split).glob("*.parquet"))
    return [row for shard in shards for row in pq.read_table(shard).to_pylist()]


def is_picture(value):
    return isinstance(value, dict) and "bytes" in value


def pixels_of(picture):
    return np.asarray(Image.open(io.BytesIO(picture["bytes"])))


def sampled_pixels(picture):
    """Take single pixels on a grid. Unlike averages, they tell one draw of noise from another."""
    pixels = pixels_of(picture)
    rows = np.linspace(0, pixels.shape[0] - 1, SAMPLED_PER_SIDE).astype(int)
    columns = np.linspace(0, pixels.shape[1] - 1, SAMPLED_PER_SIDE).astype(int)
    return pixels[np.ix_(rows, columns)].flatten().astype(int)


def summarize_row(row):
    """Keep a sample of each picture, and all other columns but the checksum.

    The checksum covers every pixel, and processors differ in the last bit of a few.
    """
    columns, pictures = {}, {}
    for name, value in row.items():
        if is_picture(value):
            pictures[name] = " ".join(map(str, sampled_pixels(value)))
        elif name != "checksum":
            columns[name] = value
    return {"columns": columns, "pictures": pictures}
