"""Count the FLOPs of a VQA training step at the paper's shapes, and the size of cached features."""

import math

import numpy as np
import torch
from measuring import no_arguments
from transformers import AutoTokenizer

import editclevr_hf as ec
from editclevr_hf.baselines.vqa.models import VqaTransformer, flops_per_step
from editclevr_hf.baselines.vqa.recipes import DEPTHS, RECIPES
from editclevr_hf.language.generation import generate_questions
from editclevr_hf.language.programs import Facts, relationships_in
from editclevr_hf.specs.images import plan_image

CLEVRTEX = ec.Spec.load("clevrtex")
RECIPE = RECIPES["paper"]
SPLIT = "clevrtex_super_easy_train"
IMAGES = 200
SAMPLED_BATCHES = 100
TEXT_WIDTH = 768

Shape = tuple[int, int]  # the tokens of an image, and their width
DINOV2 = (256, 384)
SLOTS = (7, 256)
# The shape of each representation, and the shape that it is resized to, if any.
SHAPES = {
    "dinov2": (DINOV2, None),
    "dinosaurv2": (SLOTS, None),
    "dinov2-resized": (DINOV2, SLOTS),
    "dinosaurv2-resized": (SLOTS, DINOV2),
}


def question_lengths() -> list[int]:
    """Count the tokens of each question about the split's first images."""
    types = CLEVRTEX.types[SPLIT].world.types
    texts = []
    for index in range(IMAGES):
        plan = plan_image(CLEVRTEX, SPLIT, index)
        attributes = [thing.attributes for thing in plan.scene.objects]
        facts = Facts(attributes, relationships_in(plan.scene))
        for question in generate_questions(plan.image_id, facts, types):
            texts.append(question["question"])
    tokenizer = AutoTokenizer.from_pretrained(RECIPE.text_model)
    return [len(token_ids) for token_ids in tokenizer(texts).input_ids]


def gigaflops_per_step(shape: Shape, resize: Shape | None, depth: int, text_tokens: int) -> float:
    """Count the operations of a step on one example, and scale them to the recipe's batch."""
    image_tokens, width = shape
    example = {
        "answers": torch.zeros(1, dtype=torch.long),
        "text": torch.zeros(1, text_tokens, TEXT_WIDTH),
        "text_real": torch.ones(1, text_tokens, dtype=torch.bool),
        "image": torch.zeros(1, image_tokens, width),
        "image_real": torch.ones(1, image_tokens, dtype=torch.bool),
    }
    model = VqaTransformer(TEXT_WIDTH, width, resize, depth, RECIPE.heads)
    return flops_per_step(model, example) * RECIPE.schedule.batch_size / 1e9


no_arguments()
lengths = question_lengths()
# A batch is padded to its longest question, so that length sets the cost of a step.
batches = np.random.default_rng(0).choice(lengths, (SAMPLED_BATCHES, RECIPE.schedule.batch_size))
padded_length = round(batches.max(axis=1).mean())
print(f"tokens a question: {np.mean(lengths):.1f}, and {padded_length} for a batch's longest")

for depth in DEPTHS:
    costs = {
        name: gigaflops_per_step(shape, resize, depth, padded_length)
        for name, (shape, resize) in SHAPES.items()
    }
    listed = ", ".join(f"{name} {cost:.1f}" for name, cost in costs.items())
    print(f"{depth} layers, GFLOPs: {listed}")
    print(f"  dinov2 over dinosaurv2: {costs['dinov2'] / costs['dinosaurv2']:.1f}")

# Text features are cached with one byte a number, and image features with two.
bytes_per_image: dict[str, float] = {
    "text": sum(lengths) / IMAGES * TEXT_WIDTH,
    "dinov2": 2 * math.prod(DINOV2),
    "dinosaurv2": 2 * math.prod(SLOTS),
}
image_count = CLEVRTEX.splits[SPLIT].size
for name, size in bytes_per_image.items():
    print(f"cached {name}, {image_count:,} images: {size * image_count / 1e9:.2f} GB")
