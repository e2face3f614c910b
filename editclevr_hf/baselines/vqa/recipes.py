"""The study's matrix and its settings: the paper's, those for a CPU, and small ones to try."""

from dataclasses import dataclass
from pathlib import Path

from editclevr_hf.baselines.hub_ids import T5_BASE, T5_SMALL
from editclevr_hf.baselines.schedule import Schedule

Shape = tuple[int, int]  # (tokens, width)

DEPTHS = (2, 5)
# `encoder` is the user's own, and takes DINOv2's place. Resizing brings dense features to the
# shape of the slots, and slots to the shape of DINOv2's features.
REPRESENTATIONS = (
    "question-only",
    "oracle",
    "dinov2",
    "dinov2-resized",
    "dinosaurv2",
    "dinosaurv2-resized",
    "encoder",
    "encoder-resized",
)
SLOTS = 7
ORACLE_SHAPE = 6, 21  # at most six objects, each with its one-hot attributes and its place
QUESTION_TOKENS = 44  # of a batch's longest question, on average


@dataclass(frozen=True)
class StudyRecipe:
    """How the downstream models of the study are built and trained.

    Attributes:
        schedule: The steps, batches and learning rates.
        text_model: The frozen model that reads the questions. Without one, the downstream model
            is the compact one, which learns its own words.
        heads: The number of attention heads.
        dropout: Its rate, in the paper's model.
        train_images: The number of training images; by default all.
        test_images: The number of images of each test split; by default all.
        short_first: Whether batches hold questions of like length, the short ones first.
        slot_centres: Whether each slot also gets the centre of its attention.
        depths: The numbers of layers to try.
    """

    schedule: Schedule
    text_model: str | None
    heads: int = 64
    dropout: float = 0.1
    train_images: int | None = None
    test_images: int | None = None
    short_first: bool = False
    slot_centres: bool = False
    depths: tuple[int, ...] = DEPTHS


RECIPES = {
    "paper": StudyRecipe(Schedule(600_000, 128, 1e-4, checkpoints=30), T5_BASE),
    "cpu": StudyRecipe(
        Schedule(
            15_000, 128, 4e-3, warmup=200, cooldown=0.4, clip_norm=1.0, checkpoints=4, muon=True
        ),
        text_model=None,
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
        T5_SMALL,
        heads=4,
        dropout=0.0,
        train_images=1_000,
        test_images=100,
    ),
}


def cell_folder(variant_folder: Path, representation: str, depth: int) -> Path:
    """Return the folder of the downstream model with that representation and depth."""
    return variant_folder / f"{representation}-{depth}"


def slots_folder(variant_folder: Path) -> Path:
    """Return the folder of the DINOSAURv2 that a variant's cells share."""
    return variant_folder / "dinosaurv2"
