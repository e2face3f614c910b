"""Use the metric in a plain torch loop. Run it after `make demo`, in the repository's root."""

import evaluate
import torch
from attribute_reader import AttributeReader
from datasets import load_dataset
from torch.utils.data import DataLoader

import editclevr_hf as ec

train = load_dataset("editclevr", "atomic_id", split="train")
test = load_dataset("editclevr", "cogent_ood_core", split="test")
metric = evaluate.load("editclevr_sgia")

torch.manual_seed(0)
model = AttributeReader()
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)

for epoch in range(2):
    for batch in DataLoader(train, batch_size=8, shuffle=True, collate_fn=ec.collate):
        loss = model(batch)["loss"]
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    with torch.no_grad():
        for batch in DataLoader(test, batch_size=32, collate_fn=ec.collate):
            predictions = model(batch)["predictions"]
            metric.add_batch(predictions=predictions, references=batch)
    scores = metric.compute()
    print(f"epoch {epoch}: SGIA {scores['sgia']:.3f}, EOA {scores['eoa']:.3f}")
