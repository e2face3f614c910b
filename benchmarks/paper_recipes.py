"""Time a step of each of the papers' training recipes, on random inputs of the papers' shapes."""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from editclevr_hf.baselines.checkpoints import Checkpointed
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.features import FLOAT8, cached_features
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import RECIPES as SLOT_RECIPES
from editclevr_hf.baselines.training import STEPS_PER_ENTRY, Examples, fit
from editclevr_hf.baselines.vqa.models import VqaTransformer
from editclevr_hf.baselines.vqa.recipes import DEPTHS, RECIPES

Shape = tuple[int, int]
Case = tuple[Callable[[], Checkpointed], Schedule, dict[str, Shape]]

ROWS = 128
PIXELS, DINO, DINOV2, SLOTS, OBJECTS = (128**2, 3), (784, 384), (256, 384), (7, 256), (6, 21)
QUESTION = 44, 768  # as long as a batch's longest, on average


def slot_case(name: str, shape: Shape) -> Case:
    recipe = SLOT_RECIPES[name]["paper"]
    model = partial(Dinosaur, "any", *shape) if recipe.backbone else SlotAutoencoder
    return partial(model, **recipe.architecture), recipe.schedule, {"inputs": shape}


def vqa_case(shape: Shape, depth: int) -> Case:
    model = partial(VqaTransformer, QUESTION[1], shape[1], layers=depth)
    return model, RECIPES["paper"].schedule, {"text": QUESTION, "image": shape}


CASES = {
    name: slot_case(name, shape)
    for name, shape in {"slot-attention": PIXELS, "dinosaur": DINO, "dinosaurv2": DINOV2}.items()
} | {
    f"vqa-{name}-{depth}": vqa_case(shape, depth)
    for name, shape in {"oracle": OBJECTS, "dinosaurv2": SLOTS, "dinov2": DINOV2}.items()
    for depth in DEPTHS
}


def seconds_a_step(case: Case, hardware: Hardware, compile: bool, scratch: Path) -> float:
    """Through the cache and the loop that real training uses."""
    make_model, schedule, shapes = case
    cached, started = {}, []
    for name, shape in shapes.items():
        dtype = torch.uint8 if shape == PIXELS else FLOAT8 if name == "text" else torch.float16
        values = torch.randint(256, (ROWS, *shape)) / (1 if shape == PIXELS else 128)
        items = partial(lambda rows, _: [rows], values.unbind())
        cached[name] = cached_features(scratch, {"of": name}, ROWS, items, dtype)
        cached[name].keep_on(hardware)

    def load(rows: NDArray[Any]) -> dict[str, Tensor]:
        started.append(time.perf_counter())
        if "inputs" in cached:
            return {"inputs": cached["inputs"].batch(rows)[0]}
        batch = {"answers": torch.from_numpy(rows % 2)}
        for name, features in cached.items():
            batch[name], batch[f"{name}_real"] = features.batch(rows)
        return batch

    short = replace(schedule, steps=2 * STEPS_PER_ENTRY + 2, checkpoints=1)
    options: dict[str, Any] = {"seed": 0, "hardware": hardware, "compile": compile}
    run = Run(scratch / "run", {})
    fit(make_model(), Examples(ROWS, load), short, run, inspect=lambda *_: {}, **options)
    # Batches are loaded one step ahead, so these two loads each follow a wait for the device.
    # The stretch before them only warms up.
    return (started[2 * STEPS_PER_ENTRY + 1] - started[STEPS_PER_ENTRY + 1]) / STEPS_PER_ENTRY


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", dest="models", action="append", choices=CASES)
parser.add_argument("--precision")
parser.add_argument("--compile", action="store_true")
arguments = parser.parse_args()
best = Hardware.best(arguments.precision)
on_cuda = best.device.type == "cuda"
print(torch.cuda.get_device_name() if on_cuda else best.device, "in", best.precision)
for model_name in arguments.models or CASES:
    with tempfile.TemporaryDirectory() as folder:
        step = seconds_a_step(CASES[model_name], best, arguments.compile, Path(folder))
    figures = [f"{1000 * step:.1f} ms a step", f"{step * CASES[model_name][1].steps / 3600:.1f} h"]
    if on_cuda:
        figures.append(f"{torch.cuda.max_memory_allocated() / 1e9:.1f} GB")
        torch.cuda.reset_peak_memory_stats()
    print(f"{model_name}:", ", ".join(figures), flush=True)
