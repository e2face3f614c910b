"""A training run's folder: the weights, the log, and the state from which it resumes."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import torch
from safetensors.torch import save_file

from editclevr_hf.baselines.checkpoints import FORMAT_VERSION, RECORD_FILE, Checkpointed
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, replacing, require_format

Log = list[dict[str, Any]]


class Run:
    """`recipe` holds all that decides the weights. A folder serves one recipe only."""

    def __init__(self, folder: StrPath, recipe: Mapping[str, Any]) -> None:
        self.folder, self.recipe = Path(folder), json.loads(json.dumps(recipe))
        self._state, record = self.folder / "state.safetensors", self.folder / RECORD_FILE
        if record.exists():
            stored = json.loads(record.read_bytes())
            require_format(stored.get("format_version"), FORMAT_VERSION, str(record))
            if changed := [key for key, value in self.recipe.items() if stored.get(key) != value]:
                raise InputError(
                    f"{folder} holds a run whose {changed[0]} is {stored.get(changed[0])}, not "
                    f"{self.recipe[changed[0]]}; repeat its settings, or choose another folder"
                )
        elif any(not path.name.startswith(f".{RECORD_FILE}") for path in self.folder.glob("*")):
            raise InputError(f"{folder} is not empty, and holds no run; choose another folder")

    def claim(self) -> None:
        if not (self.folder / RECORD_FILE).exists():
            self._record(0)

    def restore(self, model: Checkpointed, optimizer: torch.optim.Adam, scaler: Any) -> Log:
        """Load the last saved state, if any, and return the log up to it."""
        if not self._state.exists():
            return []
        with safetensors.safe_open(self._state, "pt") as file:
            notes = json.loads(file.metadata()["notes"])
            tensors = {name: file.get_tensor(name) for name in list(file.keys())}
        model.load_state_dict({name: tensors.pop(f"model/{name}") for name in model.state_dict()})
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for name, tensor in tensors.items():
            index, kind = name.split("/")
            moments.setdefault(int(index), {})[kind] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        scaler.load_state_dict(notes["scaler"])
        return list(notes["log"])

    def save(self, model: Checkpointed, optimizer: torch.optim.Adam, scaler: Any, log: Log) -> None:
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".weights-") as draft:
            model.save_pretrained(draft)
            for name in ("config.json", "model.safetensors"):
                Path(draft, name).replace(self.folder / name)
        self._write("log.jsonl", "".join(json.dumps(entry) + "\n" for entry in log))
        self._record(log[-1]["step"] if log else 0)
        # Last, and in one file: after a kill at any point, a rerun writes all the above again.
        tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
        for index, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{kind}": tensor for kind, tensor in moments.items()}
        notes = json.dumps({"scaler": scaler.state_dict(), "log": log})
        with replacing(self._state) as draft_state:
            save_file(
                {k: v.contiguous() for k, v in tensors.items()}, draft_state, {"notes": notes}
            )

    def _record(self, steps_done: int) -> None:
        record = {"format_version": FORMAT_VERSION, **self.recipe, "steps_done": steps_done}
        self._write(RECORD_FILE, json.dumps(record, indent=1) + "\n")

    def _write(self, name: str, text: str) -> None:
        with replacing(self.folder / name) as draft:
            draft.write_bytes(text.encode())
