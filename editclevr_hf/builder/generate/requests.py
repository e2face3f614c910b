"""Turn a build's arguments, and what its folder holds, into a request for each split."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from editclevr_hf.builder.chunks import SplitRequest
from editclevr_hf.builder.folder import Folder
from editclevr_hf.builder.generate.settings import (
    KnownSplit,
    RenderOptions,
    choose_settings,
    generated_splits,
    require_no_new_mix,
)
from editclevr_hf.data.manifest import Manifest, Settings
from editclevr_hf.data.old_rows import require_storable
from editclevr_hf.errors import InputError
from editclevr_hf.render.engines import engine_named
from editclevr_hf.specs.spec import BORROW_PROBES, BUILT_IN, EDITCLEVR, Spec, built_in

MAX_SCALE, MAX_ROWS = 100, 4_000_000


def scaled_size(size: int, scale: float) -> int:
    if not 0 < scale <= MAX_SCALE:
        raise InputError(f"scale must be above 0 and at most {MAX_SCALE}, not {scale}")
    if size * scale > MAX_ROWS:
        raise InputError(f"a split has at most {MAX_ROWS:,} rows, not {size:,} times {scale}")
    return math.ceil(size * Fraction(str(scale)))  # in floats, 0.07 * 10000 rounds up to 701


def plan_requests(
    folder: Folder, spec: Spec, splits: Sequence[str] | None, scale: float, asked: RenderOptions
) -> dict[str, SplitRequest]:
    """Return the request for each split to build, or refuse options that contradict the folder."""
    # In this order, a split that another process publishes meanwhile is in one of the two.
    unfinished, manifest = folder.unfinished_settings(), folder.manifest
    begun = {
        name: KnownSplit(_benchmark_of(name, spec, manifest), settings)
        for name, settings in unfinished.items()
    }
    known = generated_splits(manifest)
    known |= {name: split for name, split in begun.items() if name not in known}

    names = spec.splits_named(splits)
    replaced = names if splits else []
    wanted = dict.fromkeys(names, (spec, asked))
    probe_spec = spec if spec.benchmark == EDITCLEVR else manifest.spec(EDITCLEVR)
    train = probe_spec.train_split
    if spec.benchmark in BORROW_PROBES:
        known |= _imported_as_cycles(manifest)
        # Which object changed is told without probes.
        needs_probes = not all(spec.asks_which_object(name) for name in names)
        if needs_probes and train is None and not manifest.of(spec.benchmark):
            raise InputError(
                f"{spec.benchmark} is scored with the probes of a train split, and the spec of "
                f"{folder.path} has none. Add one to the spec, or choose another folder"
            )
        if needs_probes and train and _builds_train_for_probes(manifest, train):
            wanted = {train: (probe_spec, RenderOptions() if train in known else asked)} | wanted

    # A replacement that was cut short goes on, in preference to the split that it replaces.
    resumed = known | {name: split for name, split in begun.items() if name in replaced}
    requests = {}
    for name, (its_spec, options) in wanted.items():
        settings = choose_settings(its_spec, name, options, resumed)
        require_no_new_mix(its_spec, name, settings, known, replaced=replaced, train_split=train)
        size = scaled_size(its_spec.splits[name].size, scale)
        row_format = folder.row_format_for(its_spec)
        require_storable(its_spec, name, row_format)
        requests[name] = SplitRequest(its_spec, name, size, settings, name in replaced, row_format)
    return requests


def _benchmark_of(split: str, spec: Spec, manifest: Manifest) -> str:
    """Tell an unfinished split's benchmark by its name, since its chunks do not record it."""
    specs = (spec, *manifest.present, *map(built_in, BUILT_IN))
    return next((other.benchmark for other in specs if split in other.splits), EDITCLEVR)


def _builds_train_for_probes(manifest: Manifest, train: str) -> bool:
    """Say whether the probes' split is missing, and can be generated."""
    stored = manifest.of(EDITCLEVR)
    if any(split.imported for split in stored.values()):
        return False  # the authors' pairs and generated ones never share a benchmark
    return train not in stored


def _imported_as_cycles(manifest: Manifest) -> Mapping[str, KnownSplit]:
    """Describe the authors' splits by the settings of ours whose frames look the same."""
    settings = Settings("cycles", samples=engine_named("cycles").default_samples, noise="shared")
    imported = [name for name, split in manifest.splits.items() if split.imported]
    return dict.fromkeys(imported, KnownSplit(EDITCLEVR, settings))
