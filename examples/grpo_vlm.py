"""Train a vision-language model by reinforcement learning, on endless new pairs, with TRL's GRPO.

Run fine_tune_vlm.py first: a model that is never right gets no reward to learn from.
"""

import argparse

import torch
from datasets import interleave_datasets
from transformers import AutoProcessor
from trl import GRPOConfig, GRPOTrainer

import editclevr_hf as ec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="runs/fine-tuned")
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--generations", type=int, default=8, help="replies to each pair")
options = parser.parse_args()

streams = [ec.fresh_pairs("atomic_id"), ec.fresh_pairs("no_edit")]
chats = ec.as_chat(interleave_datasets(streams, probabilities=[0.85, 0.15], seed=0))

trainer = GRPOTrainer(
    options.model,
    reward_funcs=ec.reward,
    args=GRPOConfig(
        "runs/grpo",
        max_steps=options.steps,
        num_generations=options.generations,
        per_device_train_batch_size=options.generations,
        shuffle_dataset=False,  # the pairs are random, and a shuffle would first render 1,000
        max_completion_length=64,
        mask_truncated_completions=True,  # a reply that was cut off teaches nothing
        bf16=torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
        save_strategy="no",
    ),
    train_dataset=chats,
    # `ask` does not cut the frames into tiles either.
    processing_class=AutoProcessor.from_pretrained(options.model, do_image_splitting=False),
)
trainer.train()
trainer.save_model()
