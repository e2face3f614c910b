"""Run stored checkpoints on fixed inputs, and train a slot model of a few kilobytes."""

from dataclasses import replace
from unittest import mock

import numpy as np
import torch

import editclevr_hf as ec
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import RECIPES
from editclevr_hf.baselines.vqa.compact import CompactVqaTransformer
from editclevr_hf.baselines.vqa.models import VqaTransformer

TINY_SLOTS = {"side": 16, "channels": 4, "width": 8}


def fixed_numbers(*shape):
    return torch.from_numpy(np.random.RandomState(0).uniform(0, 1, shape).astype(np.float32))


def no_padding(*shape):
    return torch.ones(shape, dtype=torch.bool)


@torch.no_grad()
def checkpoint_output(folder):
    """Run a checkpoint on fixed inputs. Its folder's name starts with the kind of model."""
    if folder.name.startswith("slot-attention"):
        model = SlotAutoencoder.from_pretrained(folder)
        output = model(255 * fixed_numbers(1, 256, 3))["slots"]
    elif folder.name.startswith("dinosaur"):
        model = Dinosaur.from_pretrained(folder)
        output = model(fixed_numbers(1, 4, 8))["masks"]
    elif folder.name.startswith("compact-vqa"):
        model = CompactVqaTransformer.from_pretrained(folder)
        words, image = (4 * fixed_numbers(2, 5, 1)).long(), fixed_numbers(2, 4, 4)
        output = model(words, no_padding(2, 5), image, no_padding(2, 4))["logits"]
    else:
        model = VqaTransformer.from_pretrained(folder)
        text, image = fixed_numbers(2, 5, 8), fixed_numbers(2, 5, 4)
        output = model(text, no_padding(2, 5), image, no_padding(2, 5))["logits"]
    return output.flatten().tolist()


def train_tiny_slots(data, output, recipe):
    """Train Slot Attention for four steps, by one of its recipes but with far fewer weights."""
    recipes = RECIPES["slot-attention"]
    tiny = replace(recipes[recipe], architecture={**recipes[recipe].architecture, **TINY_SLOTS})
    with mock.patch.dict(recipes, {recipe: tiny}):
        return ec.train("slot-attention", data, output, recipe=recipe, steps=4, batch_size=2)
