"""The file of a saved scorer: its probes as safetensors, and its options in the metadata."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors
from numpy.typing import NDArray
from safetensors.numpy import save_file

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, replacing, require_format
from editclevr_hf.scenes.world import Factors
from editclevr_hf.tasks.objects.probe_sets import ProbeSet
from editclevr_hf.tasks.objects.probes import Probe

# 1 held one set of probes. 2 holds one for each training split, with its position probe.
# 3 adds the seed, and the matching `iou`.
FORMAT_VERSION = 3
_KEY = "editclevr_scorer"
_POSITION = "position"
_FITTED_FIELDS = ("width", "probe_c_used", "sizes", "probe_accuracy")

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class SavedProbes:
    options: dict[str, Any]
    records: dict[str, Any]  # by training split: its `train_digest`, and what was `fitted`
    arrays: Arrays

    @classmethod
    def of(
        cls, sets: Mapping[str, ProbeSet], digests: Mapping[str, str], options: dict[str, Any]
    ) -> Self:
        """Gather the probes of each training split."""
        records = {}
        arrays: Arrays = {}
        for split, probe_set in sets.items():
            fitted = {name: getattr(probe_set, name) for name in _FITTED_FIELDS}
            records[split] = {"train_digest": digests[split], "fitted": fitted}
            for factor, probe in probe_set.probes.items():
                arrays |= probe.to_arrays(f"{split}/{factor}")
            if probe_set.position is not None:
                arrays[f"{split}/{_POSITION}"] = probe_set.position
        return cls(options, records, arrays)

    @property
    def train_digests(self) -> dict[str, str]:
        """The digest of each training split."""
        return {split: record["train_digest"] for split, record in self.records.items()}

    def probe_set(self, split: str, factors: Factors) -> ProbeSet:
        """Put the probes of one training split together again."""
        probes = {factor: Probe.from_arrays(f"{split}/{factor}", self.arrays) for factor in factors}
        position = self.arrays.get(f"{split}/{_POSITION}")
        return ProbeSet(factors, probes, position, **self.records[split]["fitted"])

    def write(self, path: StrPath) -> None:
        """Write the file. Only another saved scorer is replaced."""
        if Path(path).exists():
            with error_context(f"{path} exists, and is left alone"):
                self.read(path)
        header = {"format_version": FORMAT_VERSION, "options": self.options, "probes": self.records}
        with replacing(Path(path)) as draft:
            save_file(self.arrays, draft, {_KEY: json.dumps(header)})

    @classmethod
    def read(cls, path: StrPath) -> Self:
        """Read a file of any format."""
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads((file.metadata() or {}).get(_KEY, "{}"))
                arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        except (OSError, safetensors.SafetensorError) as error:
            raise InputError(f"{path} is not a saved scorer: {error}") from None
        require_format(header.get("format_version"), FORMAT_VERSION, str(path))
        if header["format_version"] == 1:
            arrays = {f"train/{name}": array for name, array in arrays.items()}
            return cls(header["options"], {"train": header}, arrays)
        return cls(header["options"], header["probes"], arrays)
