"""Stop a training that would waste a CPU's time, before anything is cached or written.

On a CPU, the papers' recipes take weeks, and the small ones end without having learned. Only the
recipe `cpu` is made for it. Any recipe may still run a short trial, or go on with a stored run.
"""

from collections.abc import Sequence
from pathlib import Path

from editclevr_hf.baselines import timing
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.runs import has_begun
from editclevr_hf.baselines.slots.recipes import Recipe
from editclevr_hf.baselines.vqa.recipes import StudyRecipe, cell_folder, slots_folder
from editclevr_hf.errors import InputError

MAX_TRIAL_STEPS = 500

# What came of each recipe when it was run to its end.
_SLOT_OUTCOMES = {
    "small": "It is also too short to find objects.",
    "anchored": "It also ends with slots that probes cannot read.",
}
_STUDY_OUTCOMES = {"small": "It is also too short to learn the task."}


def require_feasible_training(
    model: str, name: str, recipe: Recipe, folder: Path, hardware: Hardware, advice: str
) -> None:
    """Refuse to start a slot model's recipe on a CPU that it does not suit.

    `name` is the recipe's, and `advice` names the options to use in its place.
    """
    if _suits(name, hardware) or not _starts_long_run(recipe, folder):
        return
    seconds = timing.seconds_to_train_slots(recipe, hardware)
    work = f"{recipe.schedule.steps:,} steps of {model}'s recipe `{name}`"
    raise _refusal(work, seconds, _SLOT_OUTCOMES.get(name), advice, "--steps 20")


def require_feasible_study(
    name: str,
    recipe: StudyRecipe,
    slot_recipe: Recipe,
    variant_folders: Sequence[Path],
    cells: Sequence[tuple[str, int]],
    hardware: Hardware,
) -> None:
    """Refuse to start the study's recipe on a CPU that it does not suit.

    `name` is the recipe's. Each variant has the `cells`, as (representation, depth).
    """
    if _suits(name, hardware):
        return
    runs, seconds = 0, 0.0
    for representation, depth in cells:
        folders = [cell_folder(folder, representation, depth) for folder in variant_folders]
        count = sum(_starts_long_run(recipe, folder) for folder in folders)
        if count:
            each = timing.seconds_to_train_cell(
                representation, depth, recipe, slot_recipe, hardware
            )
            runs += count
            seconds += count * each
    if any(representation.startswith("dinosaurv2") for representation, _ in cells):
        count = sum(
            _starts_long_run(slot_recipe, slots_folder(folder)) for folder in variant_folders
        )
        if count:
            runs += count
            seconds += count * timing.seconds_to_train_slots(slot_recipe, hardware)
    if runs:
        models = "1 model" if runs == 1 else f"{runs} models"
        work = f"training {models} by the study's recipe `{name}`"
        trial = "--steps 20 --slot-steps 20"
        raise _refusal(work, seconds, _STUDY_OUTCOMES.get(name), "--recipe cpu", trial)


def _suits(recipe_name: str, hardware: Hardware) -> bool:
    return recipe_name == "cpu" or hardware.device.type != "cpu"


def _starts_long_run(recipe: Recipe | StudyRecipe, folder: Path) -> bool:
    return recipe.schedule.steps > MAX_TRIAL_STEPS and not has_begun(folder, recipe)


def _refusal(work: str, seconds: float, outcome: str | None, advice: str, trial: str) -> InputError:
    sentences = [
        f"on this CPU, {work} would take {timing.in_words(seconds)}, going by a few timed passes."
    ]
    if outcome:
        sentences.append(outcome)
    sentences.append(f"Use {advice}, which is made for a CPU and learns there.")
    sentences.append(f"To try the setup, add {trial}; to start all the same, add --force")
    return InputError(" ".join(sentences))
