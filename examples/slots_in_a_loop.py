"""SGIA every few steps for a model that finds its own objects. Run it after `make demo`."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

import editclevr_hf as ec

STEPS, STEPS_PER_SCORE = 20, 10


class ColorSlots(nn.Module):
    """A toy: pixels go softly to seven slots by colour, and a slot is its pixels' mean."""

    def __init__(self) -> None:
        super().__init__()
        self.assign = nn.Conv2d(3, 7, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Images [B, 3, H, W] in 0..1 to slots [B, K, D] and masks [B, K, h, w]."""
        pixels = functional.avg_pool2d(images, 4)
        masks = self.assign(20 * (pixels - pixels.mean(dim=(2, 3), keepdim=True))).softmax(dim=1)
        return functional.normalize(masks.flatten(2), 1, 2) @ pixels.flatten(2).mT, masks


torch.manual_seed(0)
model = ColorSlots()
optimizer = torch.optim.Adam(model.parameters(), 0.03)
stream = DataLoader(ec.fresh_pairs(), batch_size=4, collate_fn=ec.collate)

# The scorer reads the ground truth once. The limits set what each score costs.
limits = {"train": 100, "test_id": 40, "val": 0, "test_noop": 0, "test_hard": 0, "test_cogent": 0}
scorer = ec.Scorer("editclevr", limits=limits)

for step, batch in enumerate(itertools.islice(stream, STEPS), start=1):
    images = batch["image_before"] / 255
    slots, masks = model(images)
    painted = torch.einsum("bkc,bkhw->bchw", slots, masks)
    loss = functional.mse_loss(painted, functional.avg_pool2d(images, 4))
    loss.backward()  # type: ignore[no-untyped-call]
    optimizer.step()
    optimizer.zero_grad()

    if step % STEPS_PER_SCORE == 0:
        # The slots drift as the model learns, so the probes are fitted again each time.
        scores = scorer.fit(model).score(model).flat()
        sgia, ari = scores["atomic_id/sgia_all"], scores["atomic_id/fg_ari"]
        print(f"step {step}: SGIA (all) {sgia:.3f}, FG-ARI {ari:.3f}")
