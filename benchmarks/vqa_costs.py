"""FLOPs per downstream step at the paper's shapes, and the size of a variant's cached features."""

import math

import numpy as np
import torch
from measuring import no_arguments
from transformers import AutoTokenizer

import editclevr_hf as ec
from editclevr_hf.baselines.vqa.models import VqaTransformer, flops_per_step
from editclevr_hf.baselines.vqa.recipes import DEPTHS, RECIPES
from editclevr_hf.language.generation import ask
from editclevr_hf.language.programs import Facts, relationships_in
from editclevr_hf.specs.images import plan_image

CLEVRTEX = ec.Spec.load("clevrtex")

IMAGES, TEXT_WIDTH, DINOV2, SLOTS = 200, 768, (256, 384), (7, 256)
SHAPES = {
    "dinov2": (DINOV2, None),
    "dinosaurv2": (SLOTS, None),
    "dinov2-resized": (DINOV2, SLOTS),
    "dinosaurv2-resized": (SLOTS, DINOV2),
}

no_arguments()
recipe, split, texts = RECIPES["paper"], "clevrtex_super_easy_train", []
for shot in (plan_image(CLEVRTEX, split, index) for index in range(IMAGES)):
    facts = Facts([thing.attributes for thing in shot.scene.objects], relationships_in(shot.scene))
    texts += [
        one["question"]
        for one in ask(
            shot.image_id, facts, CLEVRTEX.types["clevrtex_super_easy_train"].world.types
        )
    ]
lengths = [len(ids) for ids in AutoTokenizer.from_pretrained(recipe.text_model)(texts).input_ids]
batches = np.random.default_rng(0).choice(lengths, (100, recipe.schedule.batch_size))
words = round(batches.max(axis=1).mean())
print(f"tokens a question: {np.mean(lengths):.1f}, and {words} for a batch's longest")

for depth in DEPTHS:
    flops = {}
    for name, ((tokens, width), resize) in SHAPES.items():
        row = {"answers": torch.zeros(1, dtype=torch.long)}
        for kind, shape in (("text", (1, words, TEXT_WIDTH)), ("image", (1, tokens, width))):
            row |= {kind: torch.zeros(shape), f"{kind}_real": torch.ones(shape[:2]).bool()}
        model = VqaTransformer(TEXT_WIDTH, width, resize, depth, recipe.heads)
        flops[name] = flops_per_step(model, row) * recipe.schedule.batch_size / 1e9
    print(f"{depth} layers, GFLOPs:", ", ".join(f"{name} {x:.1f}" for name, x in flops.items()))
    print(f"  dinov2 over dinosaurv2: {flops['dinov2'] / flops['dinosaurv2']:.1f}")

per_image: dict[str, float] = {
    "text": sum(lengths) / IMAGES * TEXT_WIDTH,
    "dinov2": 2 * math.prod(DINOV2),
    "dinosaurv2": 2 * math.prod(SLOTS),
}
count = CLEVRTEX.splits[split].size
for name, size in per_image.items():
    print(f"cached {name}, {count:,} images: {size * count / 1e9:.2f} GB")
