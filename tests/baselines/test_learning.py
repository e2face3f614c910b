"""Every model fits a tiny task in seconds, so that one that cannot learn fails here."""

import copy

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.muon import Float32Muon, _orthogonal
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import RECIPES
from editclevr_hf.baselines.training import Examples, fit, seeded
from editclevr_hf.baselines.vqa.compact import CompactVqaTransformer
from editclevr_hf.baselines.vqa.models import VqaTransformer


@pytest.fixture(autouse=True)
def same_numbers():
    with seeded("learning"):
        yield


def fitted(model, inputs, folder, steps, batch_size, rate):
    """The model's outputs afterwards, and its last loss over its first."""
    examples = Examples(
        len(next(iter(inputs.values()))), lambda rows: {k: v[rows] for k, v in inputs.items()}
    )
    schedule = Schedule(
        steps, batch_size, rate, warmup=10, cooldown=0.4, clip_norm=1.0, checkpoints=1, muon=True
    )
    with torch.no_grad():
        first = model.eval()(**inputs)["loss"]
    fit(
        model,
        examples,
        schedule,
        Run(folder, {}),
        seed=0,
        hardware=Hardware.best(),
        inspect=lambda *_: {},
    )
    with torch.no_grad():
        found = model.cpu()(**inputs)
    return found, float(found["loss"] / first)


def two_squares(frames, side):
    """Label maps with a square in the left half and one in the right, and each square's kind."""
    labels = torch.zeros(frames, side, side, dtype=torch.long)
    for frame in labels:
        for label in (1, 2):
            top, left = torch.randint(side * 5 // 8 + 1, ()), (label - 1) * side * 5 // 8
            frame[top : top + side * 3 // 8, left : left + side * 3 // 8] = label
    kinds = torch.stack([torch.cat([torch.tensor([0]), 1 + torch.randperm(4)[:2]]) for _ in labels])
    return labels.flatten(1), kinds.gather(1, labels.flatten(1))


def fg_ari(masks, labels):
    pairs = zip(labels.numpy(), masks.flatten(2).argmax(1).numpy(), strict=True)
    return np.mean([adjusted_rand_score(true[true > 0], found[true > 0]) for true, found in pairs])


def dinosaur_on_squares(recipe, folder):
    labels, kinds = two_squares(32, 8)
    places = torch.cartesian_prod(*[torch.linspace(-0.5, 0.5, 8)] * 2)  # as a ViT's tokens hold
    tokens = torch.randn(5, 16)[kinds] + places @ torch.randn(2, 16)
    sizes = {"slots": 3, "width": 32, "decoder_width": 64, "decoded_tokens": None}
    model = Dinosaur("any", 64, 16, **{**RECIPES["dinosaur"][recipe].architecture, **sizes})
    model.standardize_on(tokens)
    found, fall = fitted(model, {"inputs": tokens}, folder, 300, 8, 5e-3)
    return fall, fg_ari(found["masks"], labels)


@pytest.mark.slow
def test_the_papers_dinosaur_reconstructs_two_squares(tmp_path):
    assert dinosaur_on_squares("paper", tmp_path)[0] < 0.2


# From some seeds, so short a run ends in a poor optimum, or rounding decides whether it does.
# The two seeds below also pass when the initial weights are changed by one part in a million.
@pytest.mark.slow
@seeded(0)
def test_the_cpu_recipes_dinosaur_gives_each_square_a_slot(tmp_path):
    fall, ari = dinosaur_on_squares("cpu", tmp_path)
    assert fall < 0.2 and ari > 0.7


@pytest.mark.slow
def test_slot_attention_reconstructs_two_squares(tmp_path):
    colors = torch.tensor([[128] * 3, [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]])
    model, pixels = (
        SlotAutoencoder(side=8, channels=16, slots=3, width=16),
        colors[two_squares(8, 8)[1]],
    )
    found, _ = fitted(model, {"inputs": pixels}, tmp_path, 250, 8, 1e-2)
    loss_of_the_mean_frame = (pixels / 127.5).var(dim=0, correction=0).mean()
    assert found["loss"] < 0.4 * loss_of_the_mean_frame


@pytest.mark.slow
@seeded(3)
def test_the_cpu_recipes_slot_attention_gives_each_square_a_slot(tmp_path):
    colors = torch.tensor([[128] * 3, [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]])
    # Each frame gets a margin, so that every pixel's median is the floor.
    grids = (
        x.view(-1, 8, 8).repeat_interleave(2, 1).repeat_interleave(2, 2) for x in two_squares(32, 8)
    )
    labels, kinds = (torch.nn.functional.pad(grid, (8,) * 4).flatten(1) for grid in grids)
    model = SlotAutoencoder(side=32, channels=16, slots=3, width=32, anchored=True)
    model.standardize_on(colors[kinds])
    found, fall = fitted(model, {"inputs": colors[kinds]}, tmp_path, 500, 8, 1e-2)
    assert fall < 0.5 and fg_ari(found["masks"], labels) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["paper", "cpu"])
def test_the_vqa_model_finds_the_object_that_is_asked_about(recipe, tmp_path):
    """Each of three objects has a name and a colour. The question is a name."""
    names, colors = torch.rand(512, 3).argsort(), torch.randint(4, (512, 3))
    inputs = {
        "image": 3 * torch.cat([torch.eye(3)[names], torch.eye(4)[colors]], dim=2),
        "answers": colors[:, 1],
    }
    inputs |= {
        "image_real": torch.ones(512, 3, dtype=bool),
        "text_real": torch.ones(512, 1, dtype=bool),
    }
    if recipe == "paper":
        model, inputs["text"] = VqaTransformer(3, 7, layers=2), 3 * torch.eye(3)[names[:, 1:2]]
    else:
        model, inputs["text"] = CompactVqaTransformer("abc", 7, layers=2), names[:, 1:2, None]
    found, fall = fitted(model, inputs, tmp_path, 120, 32, 4e-3)
    assert fall < 0.1 and (found["logits"].argmax(1) == inputs["answers"]).float().mean() > 0.95


@pytest.mark.slow
def test_the_compact_model_finds_a_faint_patch_and_its_place(tmp_path):
    """A middle block's tokens are this small. The answer is the half that holds the odd one."""
    odd = torch.randint(16, (512,))
    image = 0.03 + 0.002 * torch.randn(512, 16, 8) + 0.02 * torch.eye(16)[odd, :, None]
    inputs = {"image": image, "image_real": torch.ones(512, 16, dtype=bool), "answers": odd // 8}
    inputs |= {"text": torch.zeros(512, 1, 1), "text_real": torch.ones(512, 1, dtype=bool)}
    model = CompactVqaTransformer("a", 8, layers=2, z_scored=True, patches=True)
    model.z_score.standardize_on_padded(image, inputs["image_real"])
    found, _ = fitted(model, inputs, tmp_path, 80, 32, 4e-3)
    assert (found["logits"].argmax(1) == inputs["answers"]).float().mean() > 0.95


def test_muon_in_float32_takes_torchs_own_steps():
    start, inputs = (
        torch.nn.Sequential(torch.nn.Linear(8, 16, False), torch.nn.Linear(16, 8, False)),
        torch.randn(64, 8),
    )
    moves = []
    for kind in (Float32Muon, torch.optim.Muon):
        model = copy.deepcopy(start)
        optimizer = kind(model.parameters(), lr=0.01, adjust_lr_fn="match_rms_adamw")
        for _ in range(5):
            (model(inputs) - inputs).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
        moves.append(
            torch.cat(
                [
                    (a - b).flatten()
                    for a, b in zip(model.parameters(), start.parameters(), strict=True)
                ]
            )
        )
    assert (moves[0] - moves[1]).norm() < 0.05 * moves[1].norm()


def test_a_dead_units_momentum_never_reaches_muons_products():
    momentum = torch.randn(8, 12, generator=torch.Generator().manual_seed(0))
    momentum[3] *= 1e-40
    update = _orthogonal(momentum, 5, 3.4445, -4.775, 2.0315)
    assert not update[3].any() and update[4].norm() > 0.5
