"""The settings of each slot model: the papers', those for a CPU, and small ones to try a setup."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from editclevr_hf.baselines.hub_ids import BACKBONES, DINOV2_SMALL
from editclevr_hf.baselines.schedule import Schedule


@dataclass(frozen=True)
class Recipe:
    """How a slot model is built and trained.

    Attributes:
        schedule: The steps, batches and learning rates.
        backbone: The frozen model whose tokens are reconstructed. Without one, pixels are.
        architecture: The model's arguments, where they are not its defaults.
        frames: The number of training images; by default all.
        layer: The backbone's block that gives the tokens; by default its output.
    """

    schedule: Schedule
    backbone: str | None = None
    architecture: Mapping[str, Any] = field(default_factory=dict)
    frames: int | None = None
    layer: int | str | None = None

    @property
    def needs_one_floor(self) -> bool:
        """Tell whether the model takes each position's median for the empty floor."""
        option = "centred" if self.backbone else "anchored"
        return bool(self.architecture.get(option))


_SMALL_DECODER = {"decoder_width": 256, "decoded_tokens": 48}
_CPU_DINOSAUR = {
    "width": 64,
    "decoder_width": 192,
    "decoded_tokens": 48,
    "anchored": True,
    "queries": True,
}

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
            {**_CPU_DINOSAUR, "centred": True},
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
            _CPU_DINOSAUR,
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

# Stands in for DINOSAUR's recipe `cpu` where floors differ, since no median is then the floor.
DINOSAUR_ON_MANY_FLOORS = replace(RECIPES["dinosaurv2"]["cpu"], frames=2_000)
