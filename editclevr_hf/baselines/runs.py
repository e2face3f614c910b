"""A training run's folder: the weights, the log, and the state from which it resumes."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors
from safetensors.torch import save_file

from editclevr_hf.baselines.checkpoints import (
    FORMAT_VERSION,
    RECORD_FILE,
    Checkpointed,
    training_record,
)
from editclevr_hf.baselines.optimization import Optimization
from editclevr_hf.baselines.slots.recipes import Recipe
from editclevr_hf.baselines.vqa.recipes import StudyRecipe
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, exclusive, replacing, require_format

Log = list[dict[str, Any]]

# Stands for a setting that a stored run cannot tell, and so agrees with any value.
_NOT_RECORDED: Any = object()


class Run:
    """Saves a training in `folder`, and restores it from there.

    `recipe` holds all that decides the weights. A folder serves one recipe only.
    """

    def __init__(self, folder: StrPath, recipe: Mapping[str, Any]) -> None:
        self.folder = Path(folder)
        self.recipe = json.loads(json.dumps(recipe))  # as it will read back, with lists for tuples
        self._state = self.folder / "state.safetensors"
        self._require_own_folder()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out of the folder, and clear the drafts that a killed one left."""
        with exclusive(self.folder.resolve()):
            self._require_own_folder()
            for draft in self.folder.glob(".weights-*"):
                shutil.rmtree(draft)
            for draft in self.folder.glob(f".{self._state.name}.*"):
                draft.unlink()
            if not (self.folder / RECORD_FILE).exists():
                self._write_record(steps_done=0)
            yield

    def restore(self, model: Checkpointed, optimization: Optimization) -> Log:
        """Load the last saved state, if any, and return the log up to it."""
        if not self._state.exists():
            return []
        try:
            with safetensors.safe_open(self._state, "pt") as file:
                notes = json.loads(file.metadata()["notes"])
                # The optimizers keep what they are given. Without copies, the file would stay
                # mapped, and Windows would refuse to replace it at the next save.
                tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
        except safetensors.SafetensorError as error:
            raise InputError(
                f"{self._state} is damaged; delete it to start again: {error}"
            ) from None
        weights = {name: tensors.pop(f"model/{name}") for name in model.state_dict()}
        model.load_state_dict(weights)
        optimization.restore(tensors, notes["scaler"])  # the tensors that are left are its own
        return list(notes["log"])

    def save(self, model: Checkpointed, optimization: Optimization, log: Log) -> None:
        """Write the checkpoint, the log, the record, and the state that `restore` loads."""
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".weights-") as draft:
            model.save_pretrained(draft)
            for name in ("config.json", "model.safetensors"):
                Path(draft, name).replace(self.folder / name)
        self._write("log.jsonl", "".join(json.dumps(entry) + "\n" for entry in log))
        self._write_record(steps_done=log[-1]["step"] if log else 0)
        # Last, and in one file: after a kill at any point, a rerun writes all the above again.
        tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
        tensors |= optimization.tensors()
        tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
        notes = json.dumps({"scaler": optimization.scaler.state_dict(), "log": log})
        with replacing(self._state) as draft_state:
            save_file(tensors, draft_state, {"notes": notes})

    def _require_own_folder(self) -> None:
        stored = _read_settings(self.folder)
        if stored:
            difference = _first_difference(stored, self.recipe)
            if difference:
                raise InputError(
                    f"{self.folder} holds a run whose {difference}; "
                    "repeat its settings, or choose another folder"
                )
        # A run that was killed while it wrote its first record leaves only a draft of that.
        elif any(not path.name.startswith(f".{RECORD_FILE}") for path in self.folder.glob("*")):
            raise InputError(f"{self.folder} is not empty, and holds no run; choose another folder")

    def _write_record(self, steps_done: int) -> None:
        record = {"format_version": FORMAT_VERSION, **self.recipe, "steps_done": steps_done}
        self._write(RECORD_FILE, json.dumps(record, indent=1) + "\n")

    def _write(self, name: str, text: str) -> None:
        with replacing(self.folder / name) as draft:
            draft.write_bytes(text.encode())


def has_begun(folder: Path, recipe: Recipe | StudyRecipe) -> bool:
    """Tell whether `folder` holds a run, finished or not, with the recipe's schedule and model."""
    wanted: dict[str, Any] = {"schedule": asdict(recipe.schedule)}
    if isinstance(recipe, Recipe):
        wanted["architecture"] = dict(recipe.architecture)
    return _first_difference(_read_settings(folder), wanted) is None


def _read_settings(folder: Path) -> dict[str, Any]:
    """Read a stored run's settings in the current form. Without a run, they are empty."""
    record = training_record(folder)
    if not record:
        return {}
    require_format(record.get("format_version"), FORMAT_VERSION, str(folder))
    # Format 1 lacks the options that came with format 2, which were off, and has no hashes.
    if "schedule" in record:
        record["schedule"] = {"cooldown": 0.0, "muon": False} | record["schedule"]
    if "model" in record:  # a slot model
        record = {"layer": None, "backbone_weights": _NOT_RECORDED} | record
    if "representation" in record:  # a cell of the study
        record = {"short_first": False, "slot_centres": False} | record
        record.setdefault("text_weights", _NOT_RECORDED)
        record["encoder"].setdefault("backbone_weights", _NOT_RECORDED)
    return record


def _first_difference(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Word the first wanted setting that the stored ones lack, as in "seed is 0, not 1"."""
    for key, new in wanted.items():
        old = stored.get(key)
        # Of a frozen model, the hash decides: a new revision on the Hub may change no weight.
        if old is _NOT_RECORDED or key.endswith("_revision"):
            continue
        if isinstance(old, dict) and isinstance(new, dict):
            # Within a group of settings, one that is only stored is a difference too.
            difference = _first_difference(old, dict.fromkeys(old) | new)
            if difference:
                return difference
        elif old != new:
            return f"{key} is {old}, not {new}"
    return None
