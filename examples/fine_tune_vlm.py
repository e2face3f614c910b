"""Fine-tune a vision-language model to say what changed, with TRL, and then score it.

Run it after `make demo`, in the repository's root. It needs the extra `trl`, and is slow without
a GPU.
"""

import argparse

import torch
from datasets import Dataset, concatenate_datasets, load_dataset
from transformers import AutoProcessor
from trl import SFTConfig, SFTTrainer

import editclevr_hf as ec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
parser.add_argument("--data", default="editclevr", help="a built folder")
parser.add_argument("--steps", type=int, default=500)
parser.add_argument("--batch-size", type=int, default=8)
parser.add_argument("--asked", type=int, default=100, help="pairs of each suite to score")
options = parser.parse_args()

# Every pair of `train` has an edit. Without some that have none, a model never learns to say so.
edited = load_dataset(options.data, "atomic_id", split="train")
unchanged = ec.fresh_pairs("no_edit", spec=options.data).take(len(edited) // 5)
unchanged = Dataset.from_list(list(unchanged.decode(False)), edited.features)
chats = ec.as_chat(concatenate_datasets([edited, unchanged]))

trainer = SFTTrainer(
    options.model,
    SFTConfig(
        "runs/fine-tuned",
        max_steps=options.steps,
        per_device_train_batch_size=options.batch_size,
        learning_rate=1e-4,
        max_length=None,  # a cut could fall among the tokens of an image
        bf16=torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
        save_strategy="no",
    ),
    train_dataset=chats,
    # `ask` does not cut the frames into tiles either.
    processing_class=AutoProcessor.from_pretrained(options.model, do_image_splitting=False),
)
trainer.train()
trainer.save_model()

suites = dict.fromkeys(["atomic_id", "cogent_ood_core", "no_edit"], options.asked)
print(ec.ask("runs/fine-tuned", options.data, limits={"editclevr": 0, **suites}, max_new_tokens=64))
