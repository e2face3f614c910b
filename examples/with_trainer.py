"""Use the metric in a Trainer. Run it after `make demo`, in the repository's root."""

from typing import Any

from attribute_reader import AttributeReader
from datasets import load_dataset
from transformers import Trainer, TrainingArguments

import editclevr_hf as ec

# The columns that the metric compares predictions with.
REFERENCES = ("objects_before", "objects_after", "edited_object", "edit_factor")
metric = ec.load_metric()


class Model(AttributeReader):
    """The toy model, with the `labels` argument that a Trainer needs to compute metrics."""

    def forward(self, batch: dict[str, Any], labels: Any = None) -> dict[str, Any]:
        """Return the loss and the predictions. The batch holds the true labels already."""
        return super().forward(batch)


def collate(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Make a batch, with the metric's references under `labels`.

    The Trainer gathers those from all batches and processes, and hands them back as `label_ids`.
    """
    batch = ec.collate(rows)
    return {"batch": batch, "labels": {name: batch[name] for name in REFERENCES}}


def compute_metrics(output: Any) -> Any:
    """Score the predictions for a whole evaluation split."""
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
