"""The study's matrix and settings: the paper's, and small ones for a CPU."""

from dataclasses import dataclass

from editclevr_hf.baselines.schedule import Schedule

DEPTHS = (2, 5)
# `encoder` is the user's own, and takes DINOv2's place. Resizing is to the other side's shape.
REPRESENTATIONS = (
    *("question-only", "oracle"),
    *("dinov2", "dinov2-resized", "dinosaurv2", "dinosaurv2-resized"),
    *("encoder", "encoder-resized"),
)


@dataclass(frozen=True)
class StudyRecipe:
    schedule: Schedule
    text_model: str | None  # without one, the model is the compact one, which learns its words
    heads: int = 64
    dropout: float = 0.1
    train_images: int | None = None
    test_images: int | None = None
    short_first: bool = False
    slot_centres: bool = False  # each slot also gets the centre of its attention
    depths: tuple[int, ...] = DEPTHS


RECIPES = {
    "paper": StudyRecipe(Schedule(600_000, 128, 1e-4, checkpoints=30), "google-t5/t5-base"),
    "cpu": StudyRecipe(
        Schedule(
            15_000, 128, 4e-3, warmup=200, cooldown=0.4, clip_norm=1.0, checkpoints=4, muon=True
        ),
        None,
        heads=4,
        dropout=0.0,
        train_images=7_000,
        test_images=400,
        short_first=True,
        slot_centres=True,
        depths=(4,),
    ),
    "small": StudyRecipe(
        Schedule(8_000, 64, 1e-3, warmup=400, cosine=True, clip_norm=1.0, checkpoints=5),
        "google-t5/t5-small",
        heads=4,
        dropout=0.0,
        train_images=1_000,
        test_images=100,
    ),
}
