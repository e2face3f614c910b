"""The toy model of two examples: a small CNN that reads each object under its true mask."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASSES = {"color": 8, "material": 2, "size": 2, "shape": 3}
MAX_OBJECTS = 6


class AttributeReader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 32, 4, 4), nn.ReLU(), nn.Conv2d(32, 32, 5, 2, 2))
        self.heads = nn.ModuleDict({factor: nn.Linear(32, n) for factor, n in CLASSES.items()})

    def forward(self, batch: dict[str, Any]) -> dict[str, Any]:
        """From a batch of `editclevr_hf.collate`: the loss, and predictions for the metric."""
        losses, predictions = [], dict[str, Any]()
        for frame in ("before", "after"):
            vectors = self.pool(batch[f"image_{frame}"], batch[f"mask_{frame}"])
            logits = {factor: head(vectors) for factor, head in self.heads.items()}
            truth = batch[f"objects_{frame}"]  # padded with -100, which the loss ignores
            losses += [functional.cross_entropy(logits[f].mT, truth[f]) for f in CLASSES]
            predictions[f"vectors_{frame}"] = vectors
            predictions[f"objects_{frame}"] = {f: logits[f].argmax(dim=2) for f in CLASSES}
        return {"loss": torch.stack(losses).mean(), "predictions": predictions}

    def pool(self, images: Tensor, labels: Tensor) -> Tensor:
        planes = labels[:, None] == torch.arange(MAX_OBJECTS).to(labels)[:, None, None] + 1
        weights = functional.normalize(functional.avg_pool2d(planes.float(), 8).flatten(2), 1, 2)
        vectors: Tensor = weights @ self.features(images / 32 - 4).flatten(2).mT
        return vectors
