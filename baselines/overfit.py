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
from editclevr_hf.data.sheets import Pixels, contact_sheet, paint_labels
from editclevr_hf.files import decode_image
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.objects.masks import winners_of

FRAMES = 512  # on 64, DINOSAUR learns each frame by heart, and needs no objects to do so
SHOWN_WIDTH = 1280
COLORS = torch.tensor([c for c in itertools.product((0, 255), repeat=3) if len(set(c)) > 1])


@dataclass(frozen=True)
class Task:
    model: SlotAutoencoder | Dinosaur
    steps: int
    learning_rate: float
    inputs: torch.Tensor
    images: Pixels
    labels: NDArray[np.uint8]


def dinosaur_on_renders() -> Task:
    rows = open_source(options.data).rows("train", ["image_before", "mask_before"])
    pairs = list(itertools.islice(rows, FRAMES))
    frames, masks = (
        [decode_image(row[f"{kind}_before"]["bytes"]) for row in pairs]
        for kind in ("image", "mask")
    )
    backbone = Backbone(DINOV2_SMALL, options.precision)
    parts = [backbone(frames[start : start + 32]) for start in range(0, len(frames), 32)]
    tokens = torch.cat(parts).flatten(1, 2).float().cpu()
    model = Dinosaur(DINOV2_SMALL, 256, 384, width=64, decoder_width=128, decoded_tokens=48)
    model.standardize_on(tokens)
    return Task(model, 1500, 4e-3, tokens, np.array(frames), np.array(masks))


def slot_attention_on_squares(side: int = 16, size: int = 4, squares: int = 3) -> Task:
    images = torch.zeros(FRAMES, side, side, 3, dtype=torch.uint8)
    labels = torch.zeros(FRAMES, side, side, dtype=torch.uint8)
    for image, mask in zip(images, labels, strict=True):
        for label, color in enumerate(COLORS[torch.randperm(len(COLORS))[:squares]], start=1):
            square = tuple(slice(at, at + size) for at in torch.randint(side - size + 1, (2,)))
            image[square], mask[square] = color, label
    model = SlotAutoencoder(side, channels=32, slots=squares + 1)
    return Task(model, 4000, 2e-3, images.flatten(1, 2), images.numpy(), labels.numpy())


def fg_ari(labels: NDArray[np.uint8], found: NDArray[np.uint16]) -> float:
    pairs = zip(labels, found, strict=True)
    return float(
        np.mean([adjusted_rand_score(true[true > 0], one[true > 0]) for true, one in pairs])
    )


def overfit(name: str, task: Task) -> None:
    schedule = Schedule(
        task.steps, 16, task.learning_rate, warmup=100, cooldown=0.4, clip_norm=0.1, muon=True
    )
    hardware = Hardware.best(options.precision)
    settings = {"frames": len(task.inputs), **asdict(schedule), "precision": hardware.precision}
    examples = Examples(len(task.inputs), lambda rows: {"inputs": task.inputs[rows]})
    run = Run(options.work / f"overfit-{name}", settings)
    fit(task.model, examples, schedule, run, seed=0, hardware=hardware, inspect=lambda *_: {})
    with torch.no_grad():
        masks = torch.cat(
            [task.model.cpu()(part)["masks"] for part in torch.split(task.inputs, 32)]
        )
    found = np.stack([winners_of(one, task.labels.shape[1:]) for one in masks.numpy()])
    # Fixed stripes can score well too, but then they do so on any frame.
    scores = {"fg_ari": fg_ari(task.labels, found)}
    scores["on_other_frames"] = fg_ari(task.labels, np.roll(found, 1, axis=0))
    (folder / f"{name}.json").write_text(json.dumps(settings | scores, indent=1) + "\n")
    draw(task, found, name)
    print(name, scores)


def draw(task: Task, found: NDArray[np.uint16], name: str) -> None:
    zoom = max(1, 160 // found.shape[2])
    shown = slice(max(1, SHOWN_WIDTH // (zoom * found.shape[2])))
    strips = {
        "the first frames": task.images[shown],
        "each pixel's largest slot": paint_labels(found[shown]),
        "the same, within the true objects": paint_labels(found[shown] * (task.labels[shown] > 0)),
    }
    sheet = contact_sheet([(t, list(x.repeat(zoom, 1).repeat(zoom, 2))) for t, x in strips.items()])
    sheet.save(folder / f"{name}.jpg", quality=85)


TASKS = {"dinosaur": dinosaur_on_renders, "slot-attention": slot_attention_on_squares}
options = parse(__doc__, list(TASKS))
folder = options.results / "overfit"
folder.mkdir(parents=True, exist_ok=True)
for name in options.models:
    with seeded("overfit"):
        task = TASKS[name]()
    overfit(name, task)
