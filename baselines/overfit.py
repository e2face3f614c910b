"""Fit the paper's two slot architectures, made narrower, to a few frames, and draw their masks.

Neither has any of the CPU recipes' changes to the model, so objects here show that the paper's
layers are wired rightly. The true masks serve only to score the same frames afterwards.
"""

import itertools
import json
from dataclasses import asdict, dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from settings import parse
from sklearn.metrics import adjusted_rand_score

from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.hub_ids import DINOV2_SMALL
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.training import Examples, fit, seeded
from editclevr_hf.data.label_colors import paint_labels
from editclevr_hf.data.sheets import Pixels, contact_sheet
from editclevr_hf.files import decode_image
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.objects.masks import winners_of

FRAMES = 512  # on 64, DINOSAUR learns each frame by heart, and needs no objects to do so
SHOWN_WIDTH = 1280
COLORS = torch.tensor(
    [[0, 0, 255], [0, 255, 0], [0, 255, 255], [255, 0, 0], [255, 0, 255], [255, 255, 0]]
)


@dataclass(frozen=True)
class Experiment:
    """A model, how long to train it, and its frames: as inputs, as pictures and as true labels."""

    model: SlotAutoencoder | Dinosaur
    steps: int
    learning_rate: float
    inputs: torch.Tensor
    images: Pixels
    labels: NDArray[np.uint8]


def dinosaur_on_renders() -> Experiment:
    """Set DINOSAUR to DINOv2-small's tokens of the first training frames."""
    rows = open_source(options.data).rows("train", ["image_before", "mask_before"])
    pairs = list(itertools.islice(rows, FRAMES))
    frames = [decode_image(row["image_before"]["bytes"]) for row in pairs]
    masks = [decode_image(row["mask_before"]["bytes"]) for row in pairs]
    backbone = Backbone(DINOV2_SMALL, options.precision)
    parts = [backbone(frames[start : start + 32]) for start in range(0, len(frames), 32)]
    tokens = torch.cat(parts).flatten(1, 2).float().cpu()
    model = Dinosaur(DINOV2_SMALL, 256, 384, width=64, decoder_width=128, decoded_tokens=48)
    model.standardize_on(tokens)
    return Experiment(model, 1500, 4e-3, tokens, np.array(frames), np.array(masks))


def slot_attention_on_squares(side: int = 16, size: int = 4, squares: int = 3) -> Experiment:
    """Set Slot Attention to black frames with a few squares, each of another colour."""
    images = torch.zeros(FRAMES, side, side, 3, dtype=torch.uint8)
    labels = torch.zeros(FRAMES, side, side, dtype=torch.uint8)
    for image, mask in zip(images, labels, strict=True):
        for label, color in enumerate(COLORS[torch.randperm(len(COLORS))[:squares]], start=1):
            top, left = torch.randint(side - size + 1, (2,)).tolist()
            image[top : top + size, left : left + size] = color
            mask[top : top + size, left : left + size] = label
    model = SlotAutoencoder(side, channels=32, slots=squares + 1)
    return Experiment(model, 4000, 2e-3, images.flatten(1, 2), images.numpy(), labels.numpy())


def fg_ari(labels: NDArray[np.uint8], found: NDArray[np.uint16]) -> float:
    """Return the mean ARI of the frames, over the pixels of their true objects."""
    scores = []
    for true, slots in zip(labels, found, strict=True):
        foreground = true > 0
        scores.append(adjusted_rand_score(true[foreground], slots[foreground]))
    return float(np.mean(scores))


def overfit(name: str, experiment: Experiment) -> None:
    """Train the model, and write its scores and a picture of its masks."""
    schedule = Schedule(
        experiment.steps,
        16,
        experiment.learning_rate,
        warmup=100,
        cooldown=0.4,
        clip_norm=0.1,
        muon=True,
    )
    hardware = Hardware.best(options.precision)
    settings = {
        "frames": len(experiment.inputs),
        **asdict(schedule),
        "precision": hardware.precision,
    }
    examples = Examples(len(experiment.inputs), lambda rows: {"inputs": experiment.inputs[rows]})
    run = Run(options.work / f"overfit-{name}", settings)
    fit(experiment.model, examples, schedule, run, seed=0, hardware=hardware, inspect=lambda *_: {})
    with torch.no_grad():
        masks = torch.cat(
            [experiment.model.cpu()(part)["masks"] for part in torch.split(experiment.inputs, 32)]
        )
    found = np.stack([winners_of(planes, experiment.labels.shape[1:]) for planes in masks.numpy()])
    # Fixed stripes can score well too, but then they do so on any frame.
    scores = {"fg_ari": fg_ari(experiment.labels, found)}
    scores["on_other_frames"] = fg_ari(experiment.labels, np.roll(found, 1, axis=0))
    (folder / f"{name}.json").write_text(json.dumps(settings | scores, indent=1) + "\n")
    draw(experiment, found, name)
    print(name, scores)


def draw(experiment: Experiment, found: NDArray[np.uint16], name: str) -> None:
    """Save the first frames above their slots, enlarged where they are small."""
    zoom = max(1, 160 // found.shape[2])
    shown = slice(max(1, SHOWN_WIDTH // (zoom * found.shape[2])))
    strips = {
        "the first frames": experiment.images[shown],
        "each pixel's largest slot": paint_labels(found[shown]),
        "the same, within the true objects": paint_labels(
            found[shown] * (experiment.labels[shown] > 0)
        ),
    }
    enlarged = [
        (title, list(pictures.repeat(zoom, axis=1).repeat(zoom, axis=2)))
        for title, pictures in strips.items()
    ]
    contact_sheet(enlarged).save(folder / f"{name}.jpg", quality=85)


EXPERIMENTS = {"dinosaur": dinosaur_on_renders, "slot-attention": slot_attention_on_squares}
options = parse(__doc__, list(EXPERIMENTS))
folder = options.results / "overfit"
folder.mkdir(parents=True, exist_ok=True)
for name in options.models:
    with seeded("overfit"):
        experiment = EXPERIMENTS[name]()
    overfit(name, experiment)
