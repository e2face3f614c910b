"""Render one split again with a new seed, and replace it, and its configs, on the Hub.

All else about the split stays as it was: its engine, size, samples, noise and jitter.
"""

import argparse
from fractions import Fraction
from typing import Any

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("directory", help="a built folder")
parser.add_argument("repo", help="the dataset's Hub id")
parser.add_argument("split", help="a split, or a config for all of its splits")
parser.add_argument("seed", type=int, help="the new seed")
options = parser.parse_args()

try:
    source = open_source(options.directory)
    splits = source.splits_named([options.split])
    for name in splits:
        stored = source.manifest.splits[name]
        full_size = source.spec_of(name).splits[name].size
        # A fraction is exact, where a float could round up to one more row.
        scale: Any = Fraction(stored.rows, full_size)
        ec.build(
            options.directory,
            benchmark=stored.benchmark,
            scale=scale,
            splits=[name],
            seed=options.seed,
        )
    changes = ec.push(options.directory, options.repo, splits=splits)
    print(*changes, sep="\n")
except ec.EditCLEVRError as error:
    parser.exit(1, f"{parser.prog}: error: {error}\n")
