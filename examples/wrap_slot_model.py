"""Score a slot model that is written as VideoSAUR and FT-DINOSAUR are. Run it after `make demo`.

`SlotModel` and `PREPROCESS` stand for what such a repository gives you. You write `Wrapped`.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.transforms import v2

import editclevr_hf as ec

SIDE = 224
PATCH = 14
SLOTS = 7
ITERATIONS = 3
SHARPNESS = 20

# The whole frame is resized. A repository's usual `CenterCrop` would shift the masks.
PREPROCESS = v2.Compose(
    [
        v2.Resize((SIDE, SIDE)),
        v2.Normalize(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
    ]
)


class SlotModel(nn.Module):
    """A toy without weights, whose slots start from noise and compete for patches by colour."""

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, dict[str, Tensor]]:
        """Turn normalised images [B, 3, SIDE, SIDE] into a dict of each stage's outputs."""
        patches = functional.avg_pool2d(inputs["image"], PATCH).flatten(2).transpose(1, 2)
        slots = torch.randn(len(patches), SLOTS, patches.shape[2], device=patches.device)
        for _ in range(ITERATIONS):
            attention = (-SHARPNESS * torch.cdist(slots, patches)).softmax(dim=1)
            # A slot counts as one more patch of its own, so that one which wins none stays put.
            slots = (attention @ patches + slots) / (attention.sum(dim=2, keepdim=True) + 1)
        return {
            "encoder": {"features": patches},
            "processor": {"state": slots},
            "decoder": {"masks": attention, "reconstruction": attention.transpose(1, 2) @ slots},
        }


class Wrapped(nn.Module):
    """Gives the model the input that it was trained on, and picks out its slots and masks.

    The masks may stay flat, since their grid is square. The noise may stay too: both frames of a
    pair get the same draw.
    """

    name = "my-slot-model"

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Turn images [B, 3, H, W] in 0..1 into slots [B, K, D] and masks [B, K, patches]."""
        outputs = self.model({"image": PREPROCESS(images)})
        return {"slots": outputs["processor"]["state"], "masks": outputs["decoder"]["masks"]}


if __name__ == "__main__":
    print(ec.run(Wrapped(SlotModel()), "editclevr"))
