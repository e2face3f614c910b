"""Encoding into a submission, against the backbone's bare forward passes."""

import argparse
import tempfile
from pathlib import Path

import torch
from measuring import against, seconds

import editclevr_hf as ec

EDITCLEVR = ec.Spec.load("editclevr")

FRAMES = 200
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="a build with at least 200 training pairs")
parser.add_argument("checkpoint", nargs="?", default="facebook/dinov2-small")
data, checkpoint = vars(parser.parse_args()).values()
encoder = ec.baseline(checkpoint)
backbone = encoder.encoder.backbone
pixels = torch.randn(16, 3, backbone.side, backbone.side, device=backbone.device)


def forward(size: int, frames: int) -> None:
    with torch.no_grad(), backbone.hardware.autocast():
        for _ in range(frames // size):
            backbone.model(pixel_values=pixels[:size]).last_hidden_state.sum().item()


best = min((2, 4, 8), key=lambda size: seconds(lambda: forward(size, 8), 2))
bare = seconds(lambda: forward(best, FRAMES))
with tempfile.TemporaryDirectory() as scratch:
    limits = dict.fromkeys(EDITCLEVR.splits, 0) | {"train": FRAMES}
    whole = seconds(lambda: ec.encode(encoder, data, Path(scratch, "submission"), limits=limits))
print(f"{checkpoint} on {backbone.device}: {FRAMES / whole:.1f} frames a second")
against("encoding over bare forward passes", whole / bare, most=1.1)
