"""The result file: figures, provenance and per-pair outcomes, as one JSON object."""

import json
from pathlib import Path
from typing import Any, Self

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, replacing, require_format
from editclevr_hf.metrics.intervals import Estimate
from editclevr_hf.scoring.printing import answer_blocks, pair_blocks
from editclevr_hf.scoring.tables import for_terminal, printable
from editclevr_hf.version import __version__

FORMAT_VERSION = 1
_REQUIRED = ("benchmark", "model", "dataset_digest", "split_sizes", "suites", "columns")


class Result(dict[str, Any]):
    """A result file's content. Printing it gives a table per suite."""

    @classmethod
    def stamped(cls, benchmark: str, source: Source, **content: Any) -> Self:
        return cls(
            format_version=FORMAT_VERSION,
            package_version=__version__,
            benchmark=benchmark,
            dataset=source.name,
            dataset_revision=source.revision,
            dataset_digest=source.manifest.digest(benchmark),
            **content,
        )

    @property
    def suites(self) -> dict[str, dict[str, Estimate]]:
        return dict(self["suites"])

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each test pair's scores, suites and `cause` of failure; in VQA, each image's tally."""
        names, values = self["columns"].keys(), self["columns"].values()
        return [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]

    def flat(self) -> dict[str, float]:
        """The means as `SUITE/METRIC`, for a logger."""
        suites = self.suites.items()
        return {f"{s}/{m}": one["mean"] for s, metrics in suites for m, one in metrics.items()}

    def to_json(self) -> str:
        entries = (
            f" {json.dumps(key)}: {json.dumps(value, allow_nan=False, separators=(',', ':'))}"
            for key, value in self.items()
        )
        return "{\n" + ",\n".join(entries) + "\n}\n"

    def save(self, path: StrPath) -> None:
        require_replaceable(path)
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.to_json().encode())

    @classmethod
    def load(cls, path: StrPath) -> Self:
        try:
            stored = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is not a result file: {error}") from None
        version = stored.get("format_version") if isinstance(stored, dict) else None
        require_format(version, FORMAT_VERSION, str(path))
        if missing := [key for key in _REQUIRED if key not in stored]:
            raise InputError(f"{path} is not a result file: it lacks {', '.join(missing)}")
        return cls(stored)

    @property
    def setting(self) -> str:
        """The protocol, in words."""
        if self["benchmark"] == "clevrtex":
            return "CLEVRTex compositional VQA"
        probe = f"{self['probe']} probes"
        if self["probe"] == "linear":
            probe += f" (C = {self['probe_c_used']:g})"
        return f"{self['protocol']} protocol, {self['matching']} matching, {probe}"

    @property
    def data(self) -> str:
        """The dataset and the part of it that was used, in words."""
        sizes = ", ".join(f"{split} {size:,}" for split, size in self["split_sizes"].items())
        noise = "" if self.get("noise", "fresh") == "fresh" else f", {self['noise']} noise"
        return f"dataset {self['dataset_digest']} (engine {self['engine']}{noise}): {sizes}"

    def __str__(self) -> str:
        heading = printable(f"{self['model']}: {self.setting}") + "\n" + printable(self.data)
        blocks = pair_blocks(self) if self["benchmark"] == "editclevr" else answer_blocks(self)
        return for_terminal("\n\n".join([heading, *blocks]))

    __repr__ = __str__


def as_result(result: Result | StrPath) -> Result:
    return Result(result) if isinstance(result, dict) else Result.load(result)


def require_replaceable(path: StrPath) -> None:
    if Path(path).exists():
        with error_context(f"{path} exists, and is left alone"):
            Result.load(path)
