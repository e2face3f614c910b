"""A training run's folder: the weights, the log, and the state from which it resumes."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, exclusive, replacing, require_format

Log = list[dict[str, Any]]


class Run:
    """`recipe` holds all that decides the weights. A folder serves one recipe only."""

    def __init__(self, folder: StrPath, recipe: Mapping[str, Any]) -> None:
        self.folder, self.recipe = Path(folder), json.loads(json.dumps(recipe))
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
                self._record(0)
            yield

    def restore(self, model: Checkpointed, optimization: Optimization) -> Log:
        """Load the last saved state, if any, and return the log up to it."""
        if not self._state.exists():
            return []
        try:
            with safetensors.safe_open(self._state, "pt") as file:
                notes = json.loads(file.metadata()["notes"])
                tensors = {name: file.get_tensor(name) for name in list(file.keys())}
        except safetensors.SafetensorError as error:
            raise InputError(
                f"{self._state} is damaged; delete it to start again: {error}"
            ) from None
        model.load_state_dict({name: tensors.pop(f"model/{name}") for name in model.state_dict()})
        optimization.restore(tensors, notes["scaler"])
        return list(notes["log"])

    def save(self, model: Checkpointed, optimization: Optimization, log: Log) -> None:
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".weights-") as draft:
            model.save_pretrained(draft)
            for name in ("config.json", "model.safetensors"):
                Path(draft, name).replace(self.folder / name)
        self._write("log.jsonl", "".join(json.dumps(entry) + "\n" for entry in log))
        self._record(log[-1]["step"] if log else 0)
        # Last, and in one file: after a kill at any point, a rerun writes all the above again.
        tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
        tensors |= optimization.tensors()
        notes = json.dumps({"scaler": optimization.scaler.state_dict(), "log": log})
        with replacing(self._state) as draft_state:
            save_file(
                {k: v.contiguous() for k, v in tensors.items()}, draft_state, {"notes": notes}
            )

    def _require_own_folder(self) -> None:
        if stored := training_record(self.folder):
            require_format(stored.get("format_version"), FORMAT_VERSION, str(self.folder))
            for key, old, new in _differences(stored, self.recipe):
                raise InputError(
                    f"{self.folder} holds a run whose {key} is {old}, not {new}; "
                    "repeat its settings, or choose another folder"
                )
        elif any(not path.name.startswith(f".{RECORD_FILE}") for path in self.folder.glob("*")):
            raise InputError(f"{self.folder} is not empty, and holds no run; choose another folder")

    def _record(self, steps_done: int) -> None:
        record = {"format_version": FORMAT_VERSION, **self.recipe, "steps_done": steps_done}
        self._write(RECORD_FILE, json.dumps(record, indent=1) + "\n")

    def _write(self, name: str, text: str) -> None:
        with replacing(self.folder / name) as draft:
            draft.write_bytes(text.encode())


def _differences(
    stored: Mapping[str, Any], wanted: Mapping[str, Any]
) -> Iterator[tuple[str, Any, Any]]:
    """A record of an earlier release lacks later options, which were off, and later hashes."""
    for key, new in wanted.items():
        old = stored.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, dict.fromkeys(old) | new)
        elif key.endswith("_revision"):
            continue  # the hash decides, since a new commit may change no weight
        elif old != new and (key in stored or (new and not key.endswith("_weights"))):
            yield key, old, new
