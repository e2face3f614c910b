"""The result file: figures, provenance and per-pair outcomes, as one JSON object."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict, Unpack

import pandas as pd

from editclevr_hf.arguments import as_list
from editclevr_hf.data.manifest import origin_to_dict
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, replacing, require_format
from editclevr_hf.results.description import TaskDescription
from editclevr_hf.results.local_paths import public_name, store_folder, without_paths
from editclevr_hf.results.outputs import make_room
from editclevr_hf.results.printing import printed_blocks
from editclevr_hf.results.registry import declarations, task_of
from editclevr_hf.results.text import for_terminal, printable
from editclevr_hf.results.thresholds import StoredThreshold, thresholds_of
from editclevr_hf.results.upgrade import (
    FORMAT_VERSION,
    upgraded,
    with_split_digests,
    without_superseded,
)
from editclevr_hf.specs.spec import EDITCLEVR, built_in
from editclevr_hf.stats.intervals import Estimate
from editclevr_hf.stats.summary import Estimates, Summary
from editclevr_hf.stats.threshold_difference import THRESHOLD
from editclevr_hf.version import __version__

_REQUIRED = (
    "benchmark",
    "model",
    "details",
    "dataset",
    "dataset_digest",
    "engine",
    "split_sizes",
    "suites",
    "columns",
)


class Figures(Summary):
    columns: dict[str, list[Any]]  # an entry for each pair or image
    failures: NotRequired[dict[str, dict[str, int]]]  # by suite and cause


class TrainingSplit(TypedDict):
    """The pairs that a set of probes was fitted on."""

    digest: str
    pairs: int
    also_tested: int  # how many of them are among the pairs that were scored
    held_out_pairs: NotRequired[int]  # of a ceiling: the test pairs that its folds learned from


class Content(Figures):
    """What a task puts into a new result. It may add keys of its own afterwards."""

    model: str
    details: dict[str, Any]
    engine: str
    tied_by: str  # what showed that the submission is for the dataset: "digest", or its ids
    limits: dict[str, int | None]
    split_sizes: dict[str, int]
    seed: NotRequired[int | None]  # of the model's own randomness, where it is known
    noise: NotRequired[str]
    left_out: NotRequired[list[str]]
    gallery: NotRequired[list[dict[str, Any]]]
    invalid: NotRequired[dict[str, Any]]


def suites_beyond_paper(suites: Iterable[str]) -> list[str]:
    """List those of `suites` that the EditCLEVR paper lacks."""
    return [suite for suite in suites if suite not in built_in(EDITCLEVR).suites]


def headline_suites(suites: Mapping[str, Estimates]) -> list[str]:
    """List the paper's ID and OOD-core suites, and then every suite that the paper lacks."""
    in_paper = [suite for suite in built_in(EDITCLEVR).gaps[0] if suite in suites]
    return in_paper + suites_beyond_paper(suites)


class Result(dict[str, Any]):
    """A model's scores, as a dict that is stored as JSON. Printing it gives its tables.

    `run`, `score` and `ask` return one, and `Result.load` reads one.
    """

    @classmethod
    def create(cls, task: TaskDescription, source: Source, **content: Unpack[Content]) -> Self:
        """Make a result of a task's content, with a record of the data that it was scored on."""
        manifest, benchmark = source.manifest, task.benchmark
        digests = manifest.digests(benchmark)
        result = cls(
            format_version=FORMAT_VERSION,
            package_version=__version__,
            benchmark=manifest.spec(benchmark).name,
            task=task.name,
            task_version=task.version,
            dataset=public_name(source.name, manifest.digest(benchmark)),
            dataset_revision=source.revision,
            dataset_digest=manifest.digest(benchmark),
            split_digests=digests,
            split_settings={},
            suite_splits=_suite_splits(source, benchmark, content["suites"]),
            noise="fresh",
            seed=None,
            fitted_on={},
            thresholds={},
        )
        if not source.in_memory:
            for split in digests:
                result["split_settings"][split] = origin_to_dict(manifest.splits[split].settings)
            if not manifest.spec(benchmark).is_built_in:
                result["spec"] = manifest.spec(benchmark).to_dict()
        if declared := declarations(task):
            result["declarations"] = declared
        result.update(content)
        result["model"] = without_paths(result["model"])
        result["details"] = without_paths(result["details"])
        return result

    @property
    def task(self) -> str:
        """What was scored: "objects" (an encoder's vectors), "changes", "vqa" or your task."""
        return str(self["task"])

    @property
    def suites(self) -> dict[str, dict[str, Estimate]]:
        """By suite and metric, the `mean`, `ci_low`, `ci_high` and `n`."""
        return dict(self["suites"])

    @property
    def thresholds(self) -> dict[str, StoredThreshold]:
        """By graded suite, the amount from which the model sees a change, in the amount's unit.

        Each has `mean`, `ci_low`, `ci_high` and `n`. If the model does not get halfway, `mean` and
        `ci_high` are None. If it is past halfway at the faintest amount, `mean` is that amount.
        Either way, a `note` says so.
        """
        return dict(self.get("thresholds", {}))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each test pair's scores, suites and `cause` of failure; in VQA, each image's tally."""
        columns = self["columns"]
        count = max(map(len, columns.values()))
        return [{name: values[row] for name, values in columns.items()} for row in range(count)]

    @property
    def used_splits(self) -> dict[str, int]:
        """The number of rows that were taken, for each split that gave any."""
        return {split: size for split, size in self["split_sizes"].items() if size}

    def estimate(self, suite: str, metric: str) -> Estimate | None:
        """Look up one figure, which the result may lack. A threshold not reached is infinite."""
        if metric == THRESHOLD.name and suite in self.thresholds:
            return thresholds_of(self)[suite].estimate()
        return self.suites.get(suite, {}).get(metric)

    @property
    def figures(self) -> dict[str, Estimates]:
        """`suites`, with each threshold as one more figure of its suite."""
        figures = self.suites
        for suite, threshold in thresholds_of(self).items():
            figures[suite] = figures[suite] | {THRESHOLD.name: threshold.estimate()}
        return figures

    def flat(self) -> dict[str, float]:
        """The figures for a logger.

        Returns:
            Each mean, under the name `SUITE/METRIC`; and `SUITE/threshold` for a graded suite,
            which is infinite if the model has none.
        """
        return {
            f"{suite}/{metric}": estimate["mean"]
            for suite, figures in self.figures.items()
            for metric, estimate in figures.items()
        }

    def to_pandas(self) -> pd.DataFrame:
        """The figures as a pandas frame.

        Returns:
            A row for each `suite` and `metric`, with its `mean`, `ci_low`, `ci_high` and `n`.
        """
        rows = [
            {"suite": suite, "metric": metric, **estimate}
            for suite, figures in self.figures.items()
            for metric, estimate in figures.items()
        ]
        return pd.DataFrame(rows)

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
            path: The file. A different result that is there moves into the folder `earlier`
                beside it. Any other file is left alone.
        """
        require_replaceable(path)
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.to_json().encode())
            make_room(Path(path), draft)
        store_folder(self["dataset_digest"])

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
        return cls(upgraded(stored))

    @property
    def setting(self) -> str:
        """The protocol, in words."""
        return task_of(self).setting(self)

    @property
    def data(self) -> str:
        """The dataset and the part of it that was used, in words."""
        sizes = ", ".join(f"{split} {size:,}" for split, size in self.used_splits.items())
        facts = ["custom spec"] if "spec" in self else []
        facts.append(f"engine {self['engine']}")
        if self["noise"] != "fresh":
            facts.append(f"{self['noise']} noise")
        if self["tied_by"] != "digest":
            facts.append(f"checked by {self['tied_by']} alone")
        digests = self["split_digests"]
        if any(fit["digest"] != digests.get(split) for split, fit in self["fitted_on"].items()):
            facts.append("probes of another dataset")
        return f"dataset {self['dataset_digest']} ({', '.join(facts)}): {sizes}"

    def __str__(self) -> str:
        heading = printable(f"{self['model']}: {self.setting}") + "\n" + printable(self.data)
        return for_terminal("\n\n".join([heading, *printed_blocks(self)]))

    __repr__ = __str__


def _suite_splits(source: Source, benchmark: str, suites: Iterable[str]) -> dict[str, Any]:
    """Name each suite's test splits, and the training split whose probes are meant for it."""
    splits: dict[str, Any] = {}
    for spec in source.manifest.scored_with(benchmark):
        for suite in suites:
            tests = [
                split
                for split in spec.test_splits
                if split in source.manifest.splits
                and suite in (spec.suite_of(split), spec.cores.get(split))
            ]
            if tests:
                splits[suite] = {"test": tests, "train": spec.train_split or "train"}
    return splits


def load_together(results: Sequence[Result | StrPath]) -> list[Result]:
    """Load results, or their files, that are to be set against each other."""
    loaded = [
        upgraded(result) if isinstance(result, dict) else Result.load(result) for result in results
    ]
    datasets = [result.get("split_digests", {}) for result in loaded]
    return [Result(with_split_digests(result, datasets)) for result in loaded]


def load_current(results: Sequence[Result | StrPath] | Result | StrPath) -> list[Result]:
    """Load the results for a table or a report, but for files that others among them supersede."""
    return load_together(without_superseded(as_list(results)))


def require_replaceable(path: StrPath) -> None:
    if Path(path).exists():
        with error_context(f"{path} exists, and is left alone"):
            Result.load(path)
