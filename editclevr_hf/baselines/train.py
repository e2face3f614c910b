"""Train a slot model by name. Importing this needs no torch; calling it does."""

import os
from pathlib import Path

from editclevr_hf.arguments import whole_number
from editclevr_hf.baselines.slots.recipes import DINOSAUR_ON_MANY_FLOORS, RECIPES, Recipe
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import open_source
from editclevr_hf.specs.spec import CLEVRTEX, EDITCLEVR

_PAPERS_SLOTS = 7  # one for each object, and one for the floor


def train(
    model: str,
    data: StrPath,
    output: StrPath | None = None,
    *,
    recipe: str = "paper",
    variant: str | None = None,
    backbone: str | None = None,
    layer: int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    frames: int | None = None,
    seed: int = 0,
    device: str | None = None,
    precision: str | None = None,
    compile: bool = False,
    force: bool = False,
    cache: StrPath | None = None,
    revision: str | None = None,
) -> Path:
    """Train a slot model, or resume its training.

    On a CPU, only the recipe "cpu" starts a run of over 500 steps. The others would take weeks
    or not learn, and raise an `InputError` that says how long they would take.

    Args:
        model: "slot-attention", "dinosaur" or "dinosaurv2".
        data: A built folder, or a Hub id.
        output: The run's folder; by default runs/MODEL.
        recipe: "paper" for a GPU, "cpu" for a CPU, or "small" to try a setup. DINOSAUR also has
            "anchored".
        variant: Trains on this CLEVRTex variant, or on "tex_id". By default it takes the
            first training split of pairs that the dataset has.
        backbone: Replaces the recipe's, as do `layer`, `steps` and `batch_size`.
        frames: The number of training images, taken as a fair sample.
        seed: Decides the weights and the batches.
        device: As for `baseline`, like `precision` and `compile`.
        force: Starts a recipe that does not suit the device or the data.
        cache: A folder for frozen features; by default in the Hub cache.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The run's folder, which `baseline` takes as its `checkpoint`.
    """
    if model not in RECIPES:
        raise InputError(f"cannot train {model!r}; choose from {', '.join(RECIPES)}")
    if recipe not in RECIPES[model]:
        raise InputError(f"unknown recipe {recipe!r}; {model} has {', '.join(RECIPES[model])}")
    if (backbone or layer is not None) and not RECIPES[model][recipe].backbone:
        raise InputError(f"{model} works on pixels, and takes no backbone")
    if model == "dinosaurv2" and variant is None:
        raise InputError("dinosaurv2 is trained on one CLEVRTex variant: name it with --variant")
    seed = whole_number("seed", seed)
    with needs_extra("baselines"):
        from editclevr_hf.baselines.feasibility import require_feasible_training
        from editclevr_hf.baselines.frames import Frames
        from editclevr_hf.baselines.runs import has_begun
        from editclevr_hf.baselines.slots.training import train_slots
        from editclevr_hf.baselines.training import join_processes

    source = open_source(data, revision)
    split = _training_split(source, variant)
    spec = source.spec_of(split)
    floors_differ = len(spec.full_world.studios) > 1
    default_folder = Path("runs", f"{model}-{variant}" if variant else model)
    folder = Path(output or default_folder)

    def customize(base: Recipe) -> Recipe:
        """Apply the caller's settings, and make sure of a slot for each object and the floor."""
        architecture = dict(base.architecture)
        if spec.most_objects + 1 > _PAPERS_SLOTS:
            architecture["slots"] = spec.most_objects + 1
        return Recipe(
            schedule=base.schedule.resized(steps, batch_size),
            backbone=os.fspath(backbone) if backbone else base.backbone,
            architecture=architecture,
            frames=base.frames if frames is None else whole_number("frames", frames),
            layer=base.layer if layer is None else whole_number("layer", layer),
        )

    chosen = customize(RECIPES[model][recipe])
    if floors_differ and chosen.needs_one_floor and not has_begun(folder, chosen):
        if model == "dinosaur":
            chosen = customize(DINOSAUR_ON_MANY_FLOORS)
        elif not force:
            raise InputError(
                f"{model}'s recipe `{recipe}` takes every frame to have the same floor, so it "
                f"cannot find objects in {split}, whose floors differ. Train dinosaur with "
                "--recipe cpu, which finds them; or, to start all the same, add --force"
            )
    images = Frames(source, split, chosen.frames, cache)
    hardware = join_processes(precision, device)
    if not force:
        own_recipe_fails = floors_differ and model == "slot-attention"
        advice = "dinosaur with --recipe cpu" if own_recipe_fails else "--recipe cpu"
        require_feasible_training(model, recipe, chosen, folder, hardware, advice)
    return train_slots(model, chosen, images, folder, seed, hardware, compile)


def _training_split(source: Source, variant: str | None) -> str:
    """Return the variant's training split or, without a variant, the first one of pairs."""
    if variant:
        candidates = [f"{variant}_train"]
        otherwise = f"{CLEVRTEX}_{variant}_train"
    else:
        specs = source.manifest.scored_with(EDITCLEVR)
        candidates = [spec.train_split for spec in specs if spec.train_split]
        otherwise = "train"
    stored = [split for split in candidates if split in source.manifest.splits]
    split = stored[0] if stored else otherwise
    source.splits_named([split])  # raises if the dataset lacks it
    return split
