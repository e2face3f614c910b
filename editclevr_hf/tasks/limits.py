"""How many rows of each split a run uses."""

from collections.abc import Mapping

from editclevr_hf.arguments import whole_number
from editclevr_hf.data.manifest import Manifest
from editclevr_hf.errors import InputError
from editclevr_hf.specs.spec import BUILT_IN, PROBE_SPLITS, built_in

Limits = Mapping[str, int | None]


def checked_limits(limits: Limits | None) -> dict[str, int | None]:
    """Any names pass here, and are checked when there is a dataset."""
    if not isinstance(limits, Mapping | None):
        raise InputError(f'limits are counts by split, as in {{"train": 100}}, not {limits!r:.60}')
    return {name: whole_number(f"the limit for {name}", n, 0) for name, n in (limits or {}).items()}


def limits_by_split(
    limits: Limits | None, manifest: Manifest, benchmark: str
) -> dict[str, int | None]:
    """A benchmark stands for its splits, and a suite for its test split. Narrower names win."""
    given, present = checked_limits(limits), manifest.scored_with(benchmark)
    task = manifest.spec(benchmark).task
    groups: dict[str, list[str]] = {name: [] for name in BUILT_IN if built_in(name).task == task}
    groups |= {spec.benchmark: list(spec.splits) for spec in present}
    # `train` also limits the training splits of further benchmarks that have no limit themselves.
    free = [spec for spec in present if spec.benchmark not in given]
    for role in PROBE_SPLITS:
        groups[role] = [n for spec in free for n in spec.splits if spec.role_of(n) == role]
    groups |= {spec.suite_of(name): [name] for spec in present for name in spec.test_splits}
    own = [n for s in (manifest.spec(benchmark), *present) for n in (*s.splits, *s.cores.values())]
    if unknown := [name for name in given if name not in (*own, *groups)]:
        raise InputError(
            f"cannot limit {unknown[0]!r}; choose from {', '.join(dict.fromkeys(own))}"
        )
    wider = {split: given[name] for name in groups if name in given for split in groups[name]}
    return wider | {name: count for name, count in given.items() if name in own}
