"""One suite of one result: its rows, and the data and probes behind them."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from editclevr_hf.results.description import TaskDescription
from editclevr_hf.results.registry import task_of
from editclevr_hf.stats.metric import Metric
from editclevr_hf.stats.psychometric import Trials
from editclevr_hf.stats.threshold_difference import THRESHOLD


@dataclass(frozen=True, eq=False)
class ScoredSuite:
    result: Mapping[str, Any]
    name: str

    @property
    def figures(self) -> Mapping[str, Any]:
        return dict(self.result["suites"][self.name])

    @cached_property
    def task(self) -> TaskDescription:
        return task_of(self.result)

    @cached_property
    def _places(self) -> list[int]:
        columns = self.result["columns"]
        if "suite" in columns:  # each row is in one suite
            return [place for place, suite in enumerate(columns["suite"]) if suite == self.name]
        return [place for place, suites in enumerate(columns["suites"]) if self.name in suites]

    def column(self, name: str) -> list[Any]:
        """Return a value for each row, which is None where the column does not apply."""
        values = self.result["columns"].get(name)
        return [values[place] if values else None for place in self._places]

    @cached_property
    def ids(self) -> list[str]:
        return self.column(self.task.row_id)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        columns = self.result["columns"].items()
        return [{name: values[place] for name, values in columns} for place in self._places]

    @property
    def is_graded(self) -> bool:
        """Whether a threshold was fitted to it."""
        return self.name in self.result.get("thresholds", {})

    def is_threshold(self, metric: str) -> bool:
        """Tell whether a name stands for the suite's threshold, which is no mean of its rows."""
        return metric == THRESHOLD.name and self.is_graded

    def metric(self, name: str) -> Metric:
        """Look up one of the task's metrics, or the threshold."""
        return THRESHOLD if self.is_threshold(name) else self.task.metric(name)

    def trials(self, among: Container[str] | None = None) -> tuple[list[str], Trials]:
        """Return the ids and the trials of its graded pairs: all, or those among some ids."""
        rows = [row for row in self.rows if row.get("credit") is not None]
        if among is not None:
            rows = [row for row in rows if row[self.task.row_id] in among]
        columns = [[row[name] for row in rows] for name in ("amount", "chance", "credit")]
        return [row[self.task.row_id] for row in rows], Trials.of(*columns)

    def ranks(self, metric: str) -> bool:
        """Say whether the metric tells better models from worse ones on this suite."""
        return self.metric(metric).ranks_on(self.rows)

    @property
    def test_splits(self) -> list[str]:
        return list(self.result["suite_splits"][self.name]["test"])

    @property
    def fitted_on(self) -> dict[str, Any]:
        """The part of the result's `fitted_on` that is about the probes that read this suite."""
        if self.task.ranked_by not in self.figures:  # no probes read it
            return {}
        fitted_on = self.result["fitted_on"]
        train = self.result["suite_splits"][self.name]["train"]
        return {train: fitted_on[train]} if train in fitted_on else dict(fitted_on)

    @property
    def has_foreign_probes(self) -> bool:
        """Whether the probes were fitted on another dataset than the scored one."""
        digests = self.result["split_digests"]
        return any(facts["digest"] != digests.get(split) for split, facts in self.fitted_on.items())

    @property
    def probe_cs(self) -> list[float]:
        """The C that was used for each of `fitted_on`, if the probes have one."""
        by_split = self.result.get("further_probes", {})
        used = [by_split.get(split, self.result)["probe_c_used"] for split in self.fitted_on]
        return [c for c in used if c is not None]

    @property
    def matching(self) -> str | None:
        """The matching, where it matters. With the true masks, all give the same figures."""
        return self.result["matching"] if self.result.get("masks") == "predicted" else None

    @property
    def data_seeds(self) -> dict[str, int]:
        """The seed that built each of the suite's splits, where one is recorded."""
        seeds = {}
        for split in (*self.test_splits, *self.fitted_on):
            settings = self.result["split_settings"].get(split, {})
            # In the authors' release, that field holds a hash.
            if "seed" in settings and settings["engine"] != "authors":
                seeds[split] = settings["seed"]
        return seeds
