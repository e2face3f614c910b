"""Score a model that finds its own objects, every few training steps. Run it after `make demo`."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

import editclevr_hf as ec

STEPS = 20
STEPS_PER_SCORE = 10
SLOTS = 7
DOWNSAMPLING = 4
CONTRAST = 20  # makes the masks sharp from the start


class ColorSlots(nn.Module):
    """A toy that assigns pixels softly to slots by colour. A slot is its pixels' mean colour."""

    def __init__(self) -> None:
        super().__init__()
        self.assign = nn.Conv2d(3, SLOTS, kernel_size=1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Turn images [B, 3, H, W] in 0..1 into slots [B, K, D] and masks [B, K, h, w]."""
        pixels = functional.avg_pool2d(images, DOWNSAMPLING)
        centred = pixels - pixels.mean(dim=(2, 3), keepdim=True)
        masks = self.assign(CONTRAST * centred).softmax(dim=1)
        weights = functional.normalize(masks.flatten(2), p=1, dim=2)
        slots = weights @ pixels.flatten(2).transpose(1, 2)
        return slots, masks


torch.manual_seed(0)
model = ColorSlots()
optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
stream = DataLoader(ec.fresh_pairs(), batch_size=4, collate_fn=ec.collate)

# The scorer reads the ground truth once. The limits set what each score costs.
limits = {"train": 100, "test_id": 40, "val": 0, "test_noop": 0, "test_hard": 0, "test_cogent": 0}
scorer = ec.Scorer("editclevr", limits=limits)

for step, batch in enumerate(itertools.islice(stream, STEPS), start=1):
    images = batch["image_before"] / 255
    slots, masks = model(images)
    reconstruction = torch.einsum("bkc,bkhw->bchw", slots, masks)
    loss = functional.mse_loss(reconstruction, functional.avg_pool2d(images, DOWNSAMPLING))
    loss.backward()  # type: ignore[no-untyped-call]
    optimizer.step()
    optimizer.zero_grad()

    if step % STEPS_PER_SCORE == 0:
        # The slots drift as the model learns, so the probes are fitted again each time.
        scores = scorer.fit(model).score(model).flat()
        sgia = scores["atomic_id/sgia_all"]
        ari = scores["atomic_id/fg_ari"]
        print(f"step {step}: SGIA (all) {sgia:.3f}, FG-ARI {ari:.3f}")
