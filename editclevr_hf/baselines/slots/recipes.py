"""The papers' settings for each slot model, and small ones that a CPU gets through in minutes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from editclevr_hf.baselines.hub_ids import BACKBONES, DINOV2_SMALL
from editclevr_hf.baselines.schedule import Schedule


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    backbone: str | None = None  # without one, the model works on pixels
    architecture: Mapping[str, Any] = field(default_factory=dict)  # beyond the model's defaults
    frames: int | None = None
    layer: int | str | None = None  # of the backbone; by default its output

    @property
    def needs_one_floor(self) -> bool:
        """Whether the model takes each position's median for the empty floor."""
        return bool(self.architecture.get("centred" if self.backbone else "anchored"))


_SMALL_DECODER = {"decoder_width": 256, "decoded_tokens": 48}

RECIPES = {
    "slot-attention": {
        "paper": Recipe(Schedule(100_000, 64, 4e-4, warmup=10_000, cosine=True)),
        "cpu": Recipe(
            Schedule(5_000, 16, 4e-3, warmup=100, cooldown=0.4, clip_norm=0.1, muon=True),
            architecture={"side": 64, "anchored": True},
            frames=2_000,
        ),
        "small": Recipe(
            Schedule(6_000, 16, 1e-3, warmup=300, cosine=True, clip_norm=0.1),
            architecture={"side": 32, "channels": 32},
        ),
    },
    "dinosaur": {
        "paper": Recipe(
            Schedule(150_000, 64, 4e-4, warmup=10_000, half_life=100_000, clip_norm=1.0),
            BACKBONES["dino"],
        ),
        "cpu": Recipe(
            Schedule(6_000, 16, 4e-3, warmup=133, cooldown=0.4, clip_norm=0.1, muon=True),
            DINOV2_SMALL,
            {"width": 64, "decoder_width": 192, "decoded_tokens": 48}
            | dict.fromkeys(("anchored", "queries", "centred"), True),
            frames=2_000,
            layer="middle",
        ),
        "small": Recipe(
            Schedule(4_000, 32, 1.5e-3, warmup=200, cosine=True, clip_norm=0.1),
            BACKBONES["dino"],
            _SMALL_DECODER,
            frames=1_000,
        ),
        "anchored": Recipe(
            Schedule(10_000, 16, 2e-3, warmup=200, cosine=True, clip_norm=0.1),
            BACKBONES["dino"],
            {"width": 64, "decoder_width": 192, "decoded_tokens": 64, "anchored": True},
            frames=2_000,
        ),
    },
    "dinosaurv2": {
        "paper": Recipe(
            Schedule(300_000, 128, 2e-4, warmup=10_000, half_life=100_000, clip_norm=0.1),
            DINOV2_SMALL,
            {"width": 256, "decoder_width": 2048},
        ),
        "cpu": Recipe(
            Schedule(6_000, 16, 4e-3, warmup=200, cooldown=0.4, clip_norm=0.1, muon=True),
            DINOV2_SMALL,
            {"width": 64, "decoder_width": 192, "decoded_tokens": 48}
            | dict.fromkeys(("anchored", "queries"), True),
            layer="middle",
        ),
        "small": Recipe(
            Schedule(2_000, 32, 1.5e-3, warmup=150, cosine=True, clip_norm=0.1),
            DINOV2_SMALL,
            {"width": 128, **_SMALL_DECODER},
            frames=1_000,
        ),
    },
}
