"""Fit probes on DINOv2-small's block 6, and score other datasets with them.

Run readouts.py first: this takes the training vectors from its submission.
"""

import argparse
from pathlib import Path

import editclevr_hf as ec
from editclevr_hf.tasks.objects.layers import layers_in

LAYER = 6

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("submission", type=Path, help="that of readouts.py for dinov2-small")
parser.add_argument("data", help="the dataset that it is of")
parser.add_argument("others", nargs="+", type=Path, metavar="DIR", help="the datasets to score")
parser.add_argument("--results", type=Path, default=Path("runs/results"))
options = parser.parse_args()

[layer] = [layer for layer in layers_in(options.submission) if layer.number == LAYER]
encoder = ec.baseline("facebook/dinov2-small", layer=LAYER)
for probe in ("linear", "additive"):
    scorer = ec.Scorer(options.data, probe=probe, limits=layer.header().limits).fit(layer)
    for folder in options.others:
        result = scorer.score(encoder, data=folder)
        result.save(options.results / "readouts" / f"{folder.name}-{probe}.json")
        print(result, end="\n\n", flush=True)
