"""Run the VQA study over variants, representations and depths. Importing this needs no torch."""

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
from editclevr_hf.specs.spec import CLEVRTEX
from editclevr_hf.tasks.objects.encoders import Encoder
from editclevr_hf.tasks.pipeline import score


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
    force: bool = False,
    cache: StrPath | None = None,
    revision: str | None = None,
) -> list[Path]:
    """Train and score every cell that `output` lacks.

    A cell is one downstream model, for a variant, a representation and a depth. On a CPU, only
    the recipe "cpu" starts runs of over 500 steps. The others would take months or not learn,
    and raise an `InputError` that says how long they would take.

    Args:
        data: A folder or Hub id with CLEVRTex.
        output: The study's folder. The same call resumes there.
        variants: The training variants, such as "super_hard".
        representations: What the downstream model is shown; by default all.
        depths: Its numbers of layers; by default the recipe's.
        encoder: Takes DINOv2's place, as the representations `encoder` and `encoder-resized`.
        recipe: "paper" for GPUs; "cpu", whose models are smaller and learn faster; or "small",
            to try a setup.
        steps: Stretches the downstream model's schedule to this many steps.
        slot_steps: The same for DINOSAURv2.
        batch_size: Over all processes together.
        seed: Decides the weights and the batches.
        device: As for `baseline`, like `precision` and `compile`.
        force: Starts a recipe that does not suit the device.
        cache: A folder for frozen features; by default in the Hub cache.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The paths of the cells' result files.
    """
    seed = whole_number("seed", seed)
    variants = as_list(variants)
    _require_among("variant", variants, TRAINING_VARIANTS)
    _require_among("recipe", [recipe], RECIPES)
    names = _representation_names(representations, has_encoder=encoder is not None)
    depths = RECIPES[recipe].depths if depths is None else as_list(depths)
    depths = [whole_number("depth", depth) for depth in depths]
    if steps == 0 or not depths or min(depths) < 1:
        raise InputError("the downstream model needs at least one step and one layer")
    cells = list(itertools.product(names, depths))

    chosen = RECIPES[recipe]
    chosen = replace(chosen, schedule=chosen.schedule.resized(steps, batch_size))
    slot_recipe = SLOT_RECIPES["dinosaurv2"][recipe]
    slot_recipe = replace(slot_recipe, schedule=slot_recipe.schedule.resized(slot_steps))
    with needs_extra("baselines"):
        from editclevr_hf.baselines.feasibility import require_feasible_study
        from editclevr_hf.baselines.frames import Frames
        from editclevr_hf.baselines.training import join_processes, rank_and_processes
        from editclevr_hf.baselines.vqa.cells import train_cell
        from editclevr_hf.baselines.vqa.representations import Representations

    source = open_source(data, revision)
    if not source.manifest.spec(CLEVRTEX).standard:  # the models' heads have CLEVRTex's answers
        raise InputError(
            f"the study is for CLEVRTex, and {source.name} has the questions of another spec"
        )
    hardware = join_processes(precision, device)
    if not force:
        folders = [Path(output, variant) for variant in variants]
        require_feasible_study(recipe, chosen, slot_recipe, folders, cells, hardware)
    # Raises now, and not after days, if the dataset lacks a later variant.
    source.splits_named(
        [f"clevrtex_{variant}_{role}" for variant in variants for role in ("train", "test")]
    )

    rank, _ = rank_and_processes()
    paths = []
    for variant in variants:
        tests = {
            "id": Frames(source, f"clevrtex_{variant}_test", chosen.test_images, cache),
            "cood": Frames(source, f"clevrtex_{COOD}_test", chosen.test_images, cache),
        }
        variant_representations = Representations(
            train=Frames(source, f"clevrtex_{variant}_train", chosen.train_images, cache),
            folder=Path(output, variant),
            slot_recipe=slot_recipe,
            encoder=encoder,
            seed=seed,
            hardware=hardware,
            compile=compile,
            slot_centres=chosen.slot_centres,
        )
        for name, depth in cells:
            logger.info(f"{variant}: {name}, {depth} layers")
            answers = train_cell(name, depth, chosen, variant_representations, tests)
            path = Path(output, "results", f"{variant}-{name}-{depth}.json")
            if rank == 0:
                score(answers, source).save(path)
            paths.append(path)
    return paths


def _representation_names(asked: Sequence[str] | None, has_encoder: bool) -> list[str]:
    """Check the names that were asked for. By default, take all, with one dense encoder."""
    if not asked:
        left_out = "dinov2" if has_encoder else "encoder"
        return [name for name in REPRESENTATIONS if not name.startswith(left_out)]
    names = as_list(asked)
    _require_among("representation", names, REPRESENTATIONS)
    if not has_encoder and any(name.startswith("encoder") for name in names):
        raise InputError("the representation `encoder` needs one: pass --encoder my.module:encoder")
    return names


def _require_among(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    unknown = [name for name in names if name not in known]
    if unknown:
        raise InputError(f"unknown {kind} {unknown[0]!r}; choose from {', '.join(known)}")
