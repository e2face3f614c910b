"""Time a step of each of the papers' training recipes, on random inputs of the papers' shapes."""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from editclevr_hf.baselines.checkpoints import Checkpointed
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.features import FLOAT8, Features, cached_features
from editclevr_hf.baselines.hub_ids import DINOV2_SMALL, T5_BASE, TEXT_WIDTHS, TOKEN_SHAPES
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import RECIPES as SLOT_RECIPES
from editclevr_hf.baselines.training import STEPS_PER_ENTRY, Examples, fit
from editclevr_hf.baselines.vqa.models import VqaTransformer
from editclevr_hf.baselines.vqa.recipes import (
    DEPTHS,
    ORACLE_SHAPE,
    QUESTION_TOKENS,
    RECIPES,
    SLOTS,
    Shape,
)

ROWS = 128
PIXELS = 128**2, 3
QUESTION = QUESTION_TOKENS, TEXT_WIDTHS[T5_BASE]
VQA_IMAGES = {
    "oracle": ORACLE_SHAPE,
    "dinosaurv2": (SLOTS, SLOT_RECIPES["dinosaurv2"]["paper"].architecture["width"]),
    "dinov2": TOKEN_SHAPES[DINOV2_SMALL],
}


@dataclass(frozen=True)
class Training:
    """A model, its schedule, and the (tokens, width) of each of its inputs."""

    make_model: Callable[[], Checkpointed]
    schedule: Schedule
    shapes: dict[str, Shape]


def paper_trainings() -> dict[str, Training]:
    """Return the papers' trainings by name."""
    trainings = {}
    make_model: Callable[[], Checkpointed]
    for name, recipes in SLOT_RECIPES.items():
        recipe = recipes["paper"]
        if recipe.backbone:
            shape = TOKEN_SHAPES[recipe.backbone]
            make_model = partial(Dinosaur, recipe.backbone, *shape, **recipe.architecture)
        else:
            shape = PIXELS
            make_model = partial(SlotAutoencoder, **recipe.architecture)
        trainings[name] = Training(make_model, recipe.schedule, {"inputs": shape})
    for name, shape in VQA_IMAGES.items():
        for depth in DEPTHS:
            make_model = partial(VqaTransformer, QUESTION[1], shape[1], layers=depth)
            shapes = {"text": QUESTION, "image": shape}
            trainings[f"vqa-{name}-{depth}"] = Training(
                make_model, RECIPES["paper"].schedule, shapes
            )
    return trainings


def random_features(name: str, shape: Shape, scratch: Path) -> Features:
    """Cache random values for an input, in the type that real training stores it in."""
    values = torch.randint(256, (ROWS, *shape))
    if shape == PIXELS:
        dtype = torch.uint8
    else:
        values = values / 128
        dtype = FLOAT8 if name == "text" else torch.float16
    return cached_features(scratch, {"of": name}, ROWS, lambda _: [values.unbind()], dtype)


def seconds_a_step(training: Training, hardware: Hardware, compile: bool, scratch: Path) -> float:
    """Time a step, through the cache and the loop that real training uses."""
    cached = {
        name: random_features(name, shape, scratch) for name, shape in training.shapes.items()
    }
    for features in cached.values():
        features.keep_on(hardware)
    started = []  # when each batch began to load

    def load(rows: NDArray[Any]) -> dict[str, Tensor]:
        started.append(time.perf_counter())
        if "inputs" in cached:
            return {"inputs": cached["inputs"].batch(rows)[0]}
        batch = {"answers": torch.from_numpy(rows % 2)}
        for name, features in cached.items():
            batch[name], batch[f"{name}_real"] = features.batch(rows)
        return batch

    short = replace(training.schedule, steps=2 * STEPS_PER_ENTRY + 2, checkpoints=1)
    options: dict[str, Any] = {"seed": 0, "hardware": hardware, "compile": compile}
    run = Run(scratch / "run", {})
    fit(training.make_model(), Examples(ROWS, load), short, run, inspect=lambda *_: {}, **options)
    # Batches are loaded one step ahead, so these two loads each follow a wait for the device.
    # The stretch before them only warms up.
    return (started[2 * STEPS_PER_ENTRY + 1] - started[STEPS_PER_ENTRY + 1]) / STEPS_PER_ENTRY


TRAININGS = paper_trainings()
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", dest="models", action="append", choices=TRAININGS)
parser.add_argument("--precision")
parser.add_argument("--compile", action="store_true")
arguments = parser.parse_args()
best = Hardware.best(arguments.precision)
on_cuda = best.device.type == "cuda"
print(torch.cuda.get_device_name() if on_cuda else best.device, "in", best.precision)
for model_name in arguments.models or TRAININGS:
    with tempfile.TemporaryDirectory() as folder:
        step = seconds_a_step(TRAININGS[model_name], best, arguments.compile, Path(folder))
    hours = step * TRAININGS[model_name].schedule.steps / 3600
    figures = [f"{1000 * step:.1f} ms a step", f"{hours:.1f} h"]
    if on_cuda:
        figures.append(f"{torch.cuda.max_memory_allocated() / 1e9:.1f} GB")
        torch.cuda.reset_peak_memory_stats()
    print(f"{model_name}:", ", ".join(figures), flush=True)
