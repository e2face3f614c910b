"""`study`: the matrix of variants, representations and depths. Importing this needs no torch."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from editclevr_hf.baselines.slots.recipes import RECIPES as SLOT_RECIPES
from editclevr_hf.baselines.vqa.recipes import DEPTHS, RECIPES, REPRESENTATIONS
from editclevr_hf.builder.source import open_source
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath
from editclevr_hf.progress import say
from editclevr_hf.scenes.variants import COOD, TYPE_COUNTS
from editclevr_hf.scoring.encoders import Encoder
from editclevr_hf.scoring.vqa.scores import score_answers


def study(
    data: StrPath,
    output: StrPath = "runs/study",
    *,
    variants: Sequence[str] = tuple(TYPE_COUNTS),
    representations: Sequence[str] | None = None,
    depths: Sequence[int] = DEPTHS,
    encoder: Encoder | None = None,
    recipe: str = "paper",
    steps: int | None = None,
    slot_steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    precision: str | None = None,
    cache: StrPath | None = None,
    revision: str | None = None,
) -> list[Path]:
    """Train and score every cell that `output` lacks, and return the cells' result files.

    An `encoder` takes the place of DINOv2, as the representations `encoder` and `encoder-resized`.
    """
    absent = "dinov2" if encoder is not None else "encoder"
    names = representations or [name for name in REPRESENTATIONS if not name.startswith(absent)]
    _require_among("recipe", [recipe], RECIPES)
    _require_among("variant", variants, TYPE_COUNTS)
    _require_among("representation", names, REPRESENTATIONS)
    if encoder is None and any(name.startswith("encoder") for name in names):
        raise InputError("the representation `encoder` needs one: pass --encoder my.module:encoder")
    if steps == 0 or not depths or min(depths) < 1:
        raise InputError("the downstream model needs at least one step and one layer")
    chosen, slots = RECIPES[recipe], SLOT_RECIPES["dinosaurv2"][recipe]
    chosen = replace(chosen, schedule=chosen.schedule.resized(steps, batch_size))
    slots = replace(slots, schedule=slots.schedule.resized(slot_steps))
    with needs_extra("baselines"):
        from accelerate import PartialState

        from editclevr_hf.baselines.devices import Hardware
        from editclevr_hf.baselines.frames import Frames
        from editclevr_hf.baselines.vqa.cells import train_cell
        from editclevr_hf.baselines.vqa.representations import Representations

    source, process, paths = open_source(data, revision), PartialState(), []
    source.splits_named([f"clevrtex_{v}_{role}" for v in variants for role in ("train", "test")])
    for variant in variants:
        train = Frames(source, f"clevrtex_{variant}_train", chosen.train_images, cache)
        tests = {
            role: Frames(source, f"clevrtex_{name}_test", chosen.test_images, cache)
            for role, name in (("id", variant), ("cood", COOD))
        }
        folder = Path(output, variant)
        shown = Representations(train, folder, slots, encoder, seed, Hardware.best(precision))
        for name, depth in itertools.product(names, depths):
            say(f"{variant}: {name}, {depth} layers")
            answers = train_cell(name, depth, chosen, shown, tests)
            paths.append(Path(output, "results", f"{variant}-{name}-{depth}.json"))
            if process.is_main_process:
                score_answers(answers, source).save(paths[-1])
    return paths


def _require_among(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"unknown {kind} {unknown[0]!r}; choose from {', '.join(known)}")
