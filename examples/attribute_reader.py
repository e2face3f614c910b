"""The toy model of two examples: a small CNN that reads each object under its true mask."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASSES = {"color": 8, "material": 2, "size": 2, "shape": 3}
MAX_OBJECTS = 6
WIDTH = 32
STRIDE = 8  # of both convolutions together


class AttributeReader(nn.Module):
    """Pools a CNN's features under each object's mask, and has a linear head for each factor."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, WIDTH, kernel_size=4, stride=4),
            nn.ReLU(),
            nn.Conv2d(WIDTH, WIDTH, kernel_size=5, stride=2, padding=2),
        )
        self.heads = nn.ModuleDict(
            {factor: nn.Linear(WIDTH, classes) for factor, classes in CLASSES.items()}
        )

    def forward(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Return the loss, and predictions for the metric, for a batch from `ec.collate`."""
        losses = []
        predictions: dict[str, Any] = {}
        for frame in ("before", "after"):
            vectors = self.pool(batch[f"image_{frame}"], batch[f"mask_{frame}"])
            truth = batch[f"objects_{frame}"]  # padded with -100, which the loss ignores
            class_ids = {}
            for factor, head in self.heads.items():
                logits = head(vectors)  # [batch, objects, classes]
                losses.append(functional.cross_entropy(logits.transpose(1, 2), truth[factor]))
                class_ids[factor] = logits.argmax(dim=2)
            predictions[f"vectors_{frame}"] = vectors
            predictions[f"objects_{frame}"] = class_ids
        return {"loss": torch.stack(losses).mean(), "predictions": predictions}

    def pool(self, images: Tensor, label_maps: Tensor) -> Tensor:
        """Average the features under each object's mask, into [batch, MAX_OBJECTS, WIDTH]."""
        # In a label map, 0 is the background and 1 the first object.
        masks = torch.stack([label_maps == index + 1 for index in range(MAX_OBJECTS)], dim=1)
        coverage = functional.avg_pool2d(masks.float(), STRIDE).flatten(2)
        weights = functional.normalize(coverage, p=1, dim=2)  # [batch, objects, cells]
        centred = (images.float() - 128) / 32  # from 0..255 to -4..4
        features: Tensor = self.features(centred).flatten(2)  # [batch, WIDTH, cells]
        return weights @ features.transpose(1, 2)
