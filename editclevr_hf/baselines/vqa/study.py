"""`study`: the matrix of variants, representations and depths. Importing this needs no torch."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from editclevr_hf.arguments import as_list, whole_number
from editclevr_hf.baselines.slots.recipes import RECIPES as SLOT_RECIPES
from editclevr_hf.baselines.vqa.recipes import RECIPES, REPRESENTATIONS
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import open_source
from editclevr_hf.progress import logger
from editclevr_hf.specs.images import COOD, TRAINING_VARIANTS
from editclevr_hf.tasks.objects.encoders import Encoder
from editclevr_hf.tasks.vqa.scores import score_answers


def study(
    data: StrPath,
    output: StrPath = "runs/study",
    *,
    variants: Sequence[str] = TRAINING_VARIANTS,
    representations: Sequence[str] | None = None,
    depths: Sequence[int] | None = None,
    encoder: Encoder | None = None,
    recipe: str = "paper",
    steps: int | None = None,
    slot_steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str | None = None,
    precision: str | None = None,
    compile: bool = False,
    cache: StrPath | None = None,
    revision: str | None = None,
) -> list[Path]:
    """Train and score every cell that `output` lacks.

    Args:
        data: A folder or Hub id with CLEVRTex.
        output: The study's folder. The same call resumes there.
        variants: The training variants, such as "super_hard".
        representations: What the downstream model is shown; by default all.
        depths: Its numbers of layers; by default the recipe's.
        encoder: Takes DINOv2's place, as the representations `encoder` and `encoder-resized`.
        recipe: "paper"; "cpu", whose models are smaller and learn faster; or "small".
        steps: Stretches the downstream model's schedule to this many steps.
        slot_steps: The same for DINOSAURv2.
        batch_size: Over all processes together.
        seed: Decides the weights and the batches.
        device: As for `baseline`, like `precision` and `compile`.
        cache: A folder for frozen features; by default in the Hub cache.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The paths of the cells' result files.
    """
    variants, seed = as_list(variants), whole_number("seed", seed)
    absent = "dinov2" if encoder is not None else "encoder"
    names = as_list(representations or [n for n in REPRESENTATIONS if not n.startswith(absent)])
    _require_among("recipe", [recipe], RECIPES)
    depths = RECIPES[recipe].depths if depths is None else as_list(depths)
    depths = [whole_number("depth", depth) for depth in depths]
    _require_among("variant", variants, TRAINING_VARIANTS)
    _require_among("representation", names, REPRESENTATIONS)
    if encoder is None and any(name.startswith("encoder") for name in names):
        raise InputError("the representation `encoder` needs one: pass --encoder my.module:encoder")
    if steps == 0 or not depths or min(depths) < 1:
        raise InputError("the downstream model needs at least one step and one layer")
    chosen, slots = RECIPES[recipe], SLOT_RECIPES["dinosaurv2"][recipe]
    chosen = replace(chosen, schedule=chosen.schedule.resized(steps, batch_size))
    slots = replace(slots, schedule=slots.schedule.resized(slot_steps))
    with needs_extra("baselines"):
        from editclevr_hf.baselines.frames import Frames
        from editclevr_hf.baselines.training import join_processes, rank_and_processes
        from editclevr_hf.baselines.vqa.cells import train_cell
        from editclevr_hf.baselines.vqa.representations import Representations

    source, hardware, paths = open_source(data, revision), join_processes(precision, device), []
    source.splits_named([f"clevrtex_{v}_{role}" for v in variants for role in ("train", "test")])
    for variant in variants:
        train = Frames(source, f"clevrtex_{variant}_train", chosen.train_images, cache)
        tests = {
            role: Frames(source, f"clevrtex_{name}_test", chosen.test_images, cache)
            for role, name in (("id", variant), ("cood", COOD))
        }
        folder = Path(output, variant)
        shown = Representations(
            train, folder, slots, encoder, seed, hardware, compile, chosen.slot_centres
        )
        for name, depth in itertools.product(names, depths):
            logger.info(f"{variant}: {name}, {depth} layers")
            answers = train_cell(name, depth, chosen, shown, tests)
            paths.append(Path(output, "results", f"{variant}-{name}-{depth}.json"))
            if rank_and_processes()[0] == 0:
                score_answers(answers, source).save(paths[-1])
    return paths


def _require_among(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"unknown {kind} {unknown[0]!r}; choose from {', '.join(known)}")
