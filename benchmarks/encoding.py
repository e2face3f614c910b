"""Time encoding into a submission, against the backbone's bare forward passes."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import torch
from measuring import against, seconds

import editclevr_hf as ec

FRAMES = 200
BATCH_SIZES = (2, 4, 8)  # the bare passes use whichever is fastest

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help=f"a build with at least {FRAMES} training pairs")
parser.add_argument("checkpoint", nargs="?", default="facebook/dinov2-small")
options = parser.parse_args()

encoder = ec.baseline(options.checkpoint)
backbone = encoder.encoder.backbone
pixels = torch.randn(max(BATCH_SIZES), 3, backbone.side, backbone.side, device=backbone.device)


def forward(batch_size: int, frames: int) -> None:
    """Pass this many frames of noise through the backbone."""
    with torch.no_grad(), backbone.hardware.autocast():
        for _ in range(frames // batch_size):
            output = backbone.model(pixel_values=pixels[:batch_size])
            output.last_hidden_state.sum().item()  # waits for a GPU to finish


def trial_seconds(batch_size: int) -> float:
    """Time a few frames at one batch size."""
    return seconds(partial(forward, batch_size, frames=max(BATCH_SIZES)), repeats=2)


best_batch_size = min(BATCH_SIZES, key=trial_seconds)
bare_seconds = seconds(lambda: forward(best_batch_size, FRAMES))

limits = dict.fromkeys(ec.Spec.load("editclevr").splits, 0)
limits["train"] = FRAMES
with tempfile.TemporaryDirectory() as scratch:
    submission = Path(scratch, "submission")
    encoding_seconds = seconds(lambda: ec.encode(encoder, options.data, submission, limits=limits))

print(f"{options.checkpoint} on {backbone.device}: {FRAMES / encoding_seconds:.1f} frames a second")
against("encoding over bare forward passes", encoding_seconds / bare_seconds, most=1.1)
