"""The metric in a Trainer. Run it after `make demo`, in the repository's root."""

from typing import Any

from attribute_reader import AttributeReader
from datasets import load_dataset
from transformers import Trainer, TrainingArguments

import editclevr_hf as ec

REFERENCES = ("objects_before", "objects_after", "edited_object", "edit_factor")
metric = ec.load_metric()


class Model(AttributeReader):
    def forward(self, batch: dict[str, Any], labels: Any = None) -> dict[str, Any]:
        return super().forward(batch)


def collate(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """What stands under `labels` comes back, from all batches and processes, as `label_ids`."""
    batch = ec.collate(rows)
    return {"batch": batch, "labels": {name: batch[name] for name in REFERENCES}}


def compute_metrics(output: Any) -> Any:
    return metric.compute(predictions=output.predictions, references=output.label_ids)


data = load_dataset("editclevr", "atomic_id")
trainer = Trainer(
    Model(),
    TrainingArguments(
        "runs/trainer",
        num_train_epochs=1,
        learning_rate=3e-3,
        save_strategy="no",
        remove_unused_columns=False,
    ),
    data_collator=collate,
    train_dataset=data["train"],
    eval_dataset=data["val"],
    compute_metrics=compute_metrics,
)
trainer.train()
scores = trainer.evaluate()
print(f"SGIA {scores['eval_sgia']:.3f}, EOA {scores['eval_eoa']:.3f} on {scores['eval_n']} pairs")
