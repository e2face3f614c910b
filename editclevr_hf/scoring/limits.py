"""How many rows of each split a run uses."""

from collections.abc import Mapping

from editclevr_hf.arguments import whole_number
from editclevr_hf.errors import InputError
from editclevr_hf.specs.spec import Spec

Limits = Mapping[str, int | None]


def checked_limits(limits: Limits | None, spec: Spec | None) -> dict[str, int | None]:
    """Without a spec, any names pass, and are checked when the submission is scored."""
    if not isinstance(limits, Mapping | None):
        raise InputError(f'limits are counts by split, as in {{"train": 100}}, not {limits!r:.60}')
    names = [*spec.splits, *spec.cores.values()] if spec else limits or {}
    if unknown := [name for name in limits or {} if name not in names]:
        raise InputError(f"cannot limit {unknown[0]!r}; choose from {', '.join(names)}")
    return {name: whole_number(f"the limit for {name}", n, 0) for name, n in (limits or {}).items()}
