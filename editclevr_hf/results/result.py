"""The result file: figures, provenance and per-pair outcomes, as one JSON object."""

import itertools
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict, Unpack

import pandas as pd

from editclevr_hf.data.manifest import dataset_digest, origin_to_dict
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, replacing, require_format
from editclevr_hf.language.prompts import CHANGES
from editclevr_hf.results.printing import BLOCKS
from editclevr_hf.results.text import for_terminal, printable
from editclevr_hf.specs.spec import PAIRS, QUESTIONS, built_in
from editclevr_hf.stats.intervals import Estimate
from editclevr_hf.version import __version__

FORMAT_VERSION = 1
_REQUIRED = ("benchmark", "model", "dataset_digest", "split_sizes", "suites", "columns")


Estimates = dict[str, Estimate]  # by metric


class Figures(TypedDict):
    suites: dict[str, Estimates]
    gaps: dict[str, Estimates]
    breakdowns: dict[str, dict[str, dict[str, Estimates]]]  # by suite, tag and the tag's value
    columns: dict[str, list[Any]]  # an entry for each pair or image
    failures: NotRequired[dict[str, dict[str, int]]]  # by suite and cause


class TrainingSplit(TypedDict):
    """The pairs that a set of probes was fitted on."""

    digest: str
    pairs: int
    also_tested: int  # how many of them are among the pairs that were scored


class ProbeFacts(TypedDict, total=False):
    probe_c_used: float | None
    probe_accuracy: dict[str, float]  # on the validation split
    further_probes: dict[str, Any]  # those two again, by training split, for a second world


class Content(Figures, ProbeFacts):
    """What a task puts into a result."""

    model: str
    details: dict[str, Any]
    engine: str
    tied_by: str
    limits: dict[str, int | None]
    split_sizes: dict[str, int]
    task: NotRequired[str]  # where it is not the benchmark's first
    # Of answers:
    invalid: NotRequired[dict[str, Any]]
    # Of objects:
    seed: NotRequired[int | None]  # of the encoder's own randomness, where it is known
    fitted_on: NotRequired[dict[str, TrainingSplit]]
    masks: NotRequired[str]
    noise: NotRequired[str]
    protocol: NotRequired[str]
    matching: NotRequired[str]
    probe: NotRequired[str]
    probe_c: NotRequired[float | str]
    confusion: NotRequired[dict[str, dict[str, Any]]]
    left_out: NotRequired[list[str]]
    gallery: NotRequired[list[dict[str, Any]]]


def further_suites(suites: Iterable[str]) -> list[str]:
    """Those that the EditCLEVR paper lacks."""
    return [suite for suite in suites if suite not in built_in(PAIRS).suites]


def headline_suites(suites: Mapping[str, Estimates]) -> list[str]:
    """The paper's two, and every further one."""
    return [*(s for s in built_in(PAIRS).gaps[0] if s in suites), *further_suites(suites)]


RANKED_BY = {"objects": "sgia_all", "changes": "change_exact", "answers": "accuracy"}


class Result(dict[str, Any]):
    """A model's scores, as a dict that is stored as JSON. Printing it gives its tables.

    `run`, `score` and `ask` return one, and `Result.load` reads one.
    """

    @classmethod
    def stamped(cls, benchmark: str, source: Source, **content: Unpack[Content]) -> Self:
        spec = None if source.in_memory else source.manifest.specs.get(benchmark)
        return cls(
            format_version=FORMAT_VERSION,
            package_version=__version__,
            benchmark=benchmark,
            dataset=source.name,
            dataset_revision=source.revision,
            dataset_digest=source.manifest.digest(benchmark),
            split_digests=source.manifest.digests(benchmark),
            split_settings={
                name: origin_to_dict(source.manifest.splits[name].settings)
                for name in source.manifest.digests(benchmark)
                if not source.in_memory
            },
            **({"spec": spec.to_dict()} if spec else {}),
            **content,
        )

    def scored_digests(self, later: Iterable[Mapping[str, str]] = ()) -> dict[str, str] | None:
        """The digests of the splits that were scored, where they can be known.

        The first release stored only the whole dataset's. It can be found again among the splits
        of a `later` state of that dataset.
        """
        scored = {split for split, size in self["split_sizes"].items() if size}
        for known in (self.get("split_digests", {}), *later):
            optional = [
                split for split in self["split_sizes"] if split in known and split not in scored
            ]
            subsets = (itertools.combinations(optional[:8], size) for size in range(9))
            for splits in (known, *({*scored, *more} for more in itertools.chain(*subsets))):
                digests = {split: known[split] for split in splits if split in known}
                if dataset_digest(digests) == self["dataset_digest"]:
                    return {split: digests[split] for split in sorted(scored) if split in digests}
        return None

    @property
    def task(self) -> str:
        """What was scored: "objects" (an encoder's vectors), "changes" or VQA "answers"."""
        return str(self.get("task") or built_in(self["benchmark"]).task)

    @property
    def suites(self) -> dict[str, dict[str, Estimate]]:
        """By suite and metric, the `mean`, `ci_low`, `ci_high` and `n`."""
        return dict(self["suites"])

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each test pair's scores, suites and `cause` of failure; in VQA, each image's tally."""
        names, values = self["columns"].keys(), self["columns"].values()
        return [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]

    def flat(self) -> dict[str, float]:
        """The figures for a logger.

        Returns:
            Each mean, under the name `SUITE/METRIC`.
        """
        suites = self.suites.items()
        return {f"{s}/{m}": one["mean"] for s, metrics in suites for m, one in metrics.items()}

    def to_pandas(self) -> pd.DataFrame:
        """The figures as a pandas frame.

        Returns:
            A row for each `suite` and `metric`, with its `mean`, `ci_low`, `ci_high` and `n`.
        """
        suites = self.suites.items()
        return pd.DataFrame(
            [
                {"suite": s, "metric": m, **one}
                for s, metrics in suites
                for m, one in metrics.items()
            ]
        )

    def rows_to_pandas(self) -> pd.DataFrame:
        """`rows` as a pandas frame.

        Returns:
            A row for each test pair, or in VQA for each image.
        """
        return pd.DataFrame(self["columns"])

    def to_json(self) -> str:
        """The content of the result's file.

        Returns:
            The text.
        """
        entries = (
            f" {json.dumps(key)}: {json.dumps(value, allow_nan=False, separators=(',', ':'))}"
            for key, value in self.items()
        )
        return "{\n" + ",\n".join(entries) + "\n}\n"

    def save(self, path: StrPath) -> None:
        """Write the result as JSON.

        Args:
            path: The file. One that is there is replaced only if it is a result too.
        """
        require_replaceable(path)
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.to_json().encode())

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a result of this or any earlier release.

        Args:
            path: The file.

        Returns:
            The result.
        """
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
        if self["benchmark"] == QUESTIONS:
            return "CLEVRTex compositional VQA"
        if self.task == CHANGES:
            version = self["details"].get("prompt_version")
            return "changes in words" + (f", prompt {version}" if version else "")
        probe = f"{self['probe']} probes"
        if self["probe"] == "linear":
            probe += f" (C = {self['probe_c_used']:g})" if self["probe_c_used"] else ", not fitted"
        return f"{self['protocol']} protocol, {self['matching']} matching, {probe}"

    @property
    def data(self) -> str:
        """The dataset and the part of it that was used, in words."""
        sizes = ", ".join(f"{split} {size:,}" for split, size in self["split_sizes"].items())
        noise = "" if self.get("noise", "fresh") == "fresh" else f", {self['noise']} noise"
        custom = "custom spec, " if "spec" in self else ""
        return f"dataset {self['dataset_digest']} ({custom}engine {self['engine']}{noise}): {sizes}"

    def __str__(self) -> str:
        heading = printable(f"{self['model']}: {self.setting}") + "\n" + printable(self.data)
        blocks = BLOCKS[self.task](self)
        return for_terminal("\n\n".join([heading, *blocks]))

    __repr__ = __str__


def as_result(result: Result | StrPath) -> Result:
    return Result(result) if isinstance(result, dict) else Result.load(result)


def require_replaceable(path: StrPath) -> None:
    if Path(path).exists():
        with error_context(f"{path} exists, and is left alone"):
            Result.load(path)
