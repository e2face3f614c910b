"""How many rows of each split a run uses."""

from collections.abc import Collection, Mapping

from editclevr_hf.arguments import whole_number
from editclevr_hf.data.manifest import Manifest
from editclevr_hf.errors import InputError
from editclevr_hf.specs.spec import BUILT_IN, PROBE_SPLITS, built_in

Limits = Mapping[str, int | None]


def checked_limits(limits: Limits | None) -> dict[str, int | None]:
    """Check the counts. Their names are checked once there is a dataset."""
    if limits is None:
        return {}
    if not isinstance(limits, Mapping):
        raise InputError(f'limits are counts by split, as in {{"train": 100}}, not {limits!r:.60}')
    return {name: whole_number(f"the limit for {name}", n, 0) for name, n in limits.items()}


def limits_by_split(
    limits: Limits | None, manifest: Manifest, benchmark: str
) -> dict[str, int | None]:
    """Turn a user's limits into those of splits and core suites.

    A benchmark stands for its splits, and a suite for its test split. The narrower name wins.
    """
    given = checked_limits(limits)
    groups = _groups_of_splits(manifest, benchmark, given)
    narrowest: list[str] = []
    for spec in (manifest.spec(benchmark), *manifest.scored_with(benchmark)):
        narrowest += [*spec.splits, *spec.cores.values()]
    for name in given:
        if name not in narrowest and name not in groups:
            choices = ", ".join(dict.fromkeys(narrowest))
            raise InputError(f"cannot limit {name!r}; choose from {choices}")
    found: dict[str, int | None] = {}
    for name, splits in groups.items():
        if name in given:
            found |= dict.fromkeys(splits, given[name])
    return found | {name: count for name, count in given.items() if name in narrowest}


def _groups_of_splits(
    manifest: Manifest, benchmark: str, limited: Collection[str]
) -> dict[str, list[str]]:
    """Return the splits that each benchmark, role and suite stands for, with the widest first."""
    present = manifest.scored_with(benchmark)
    kind = manifest.spec(benchmark).row_kind
    groups: dict[str, list[str]] = {
        name: [] for name in BUILT_IN if built_in(name).row_kind == kind
    }
    groups |= {spec.benchmark: list(spec.splits) for spec in present}
    # `train` also limits the training splits of other benchmarks that have no limit themselves.
    unlimited = [spec for spec in present if spec.benchmark not in limited]
    for role in PROBE_SPLITS:
        groups[role] = [
            split for spec in unlimited for split in spec.splits if spec.role_of(split) == role
        ]
    for spec in present:
        groups |= {spec.suite_of(split): [split] for split in spec.test_splits}
    return groups
