"""Make the bare names `editclevr` and `editclevr_sgia` load from any folder.

Both libraries fall back on their caches for a name that is neither a folder nor on the Hub, and
take the newest entry. Registering puts the entries there.
"""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import datasets

from editclevr_hf.builder.benchmarks import BENCHMARKS
from editclevr_hf.builder.card import CARD_FILE, configs_in
from editclevr_hf.builder.manifest import MANIFEST_FILE, Manifest
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, bundled, replacing, sha256_of
from editclevr_hf.progress import say

DATASET_NAME = "editclevr"
# Dating the entries ahead keeps another build called editclevr, loaded later, from winning.
_HEAD_START_SECONDS = 10 * 365 * 24 * 3600


def metric_scripts() -> dict[str, Path]:
    scripts = sorted(bundled("metrics").glob("*/*.py"))
    return {script.stem: script for script in scripts if script.stem == script.parent.name}


def load_metric(name: str = "editclevr_sgia", **options: Any) -> Any:
    """The `evaluate` module, with nothing registered. `options` go to `evaluate.load`."""
    import evaluate

    scripts = metric_scripts()
    if name not in scripts:
        raise InputError(f"unknown metric {name!r}; choose from {', '.join(scripts)}")
    return evaluate.load(str(scripts[name]), **options)


def register(directory: StrPath | None = None) -> None:
    """Register the metrics and, if a built folder is given, that build as `editclevr`."""
    if directory is not None:
        _register_dataset(Path(directory).resolve())
    for name, script in metric_scripts().items():
        target = _metric_cache(name) / sha256_of(script) / script.name
        with replacing(target) as draft:
            shutil.copyfile(script, draft)
        say(f'evaluate.load("{name}") now works from any folder.')


def unregister() -> None:
    """Undo `register`. The built folder is not touched."""
    _forget_dataset()
    for name in metric_scripts():
        if _metric_cache(name).exists():
            shutil.rmtree(_metric_cache(name))
    say("Nothing is registered now.")


def registered_folder() -> Path | None:
    return Path(_record()["folder"]) if _record() else None


def refresh_registration(directory: Path) -> None:
    """The cache holds a copy, which must follow the folder when that is rebuilt."""
    folder = directory.resolve()
    if registered_folder() == folder and _record()["card"] != sha256_of(folder / CARD_FILE):
        _register_dataset(folder)


def _metric_cache(name: str) -> Path:
    import evaluate.config

    modules = Path(evaluate.config.HF_MODULES_CACHE).expanduser()
    return modules / "evaluate_modules" / "metrics" / f"evaluate-metric--{name}"


def _cache() -> Path:
    return Path(datasets.config.HF_DATASETS_CACHE).expanduser()


def _record_path() -> Path:
    return _cache() / "editclevr-registration.json"


def _record() -> dict[str, Any]:
    return dict(json.loads(_record_path().read_bytes())) if _record_path().exists() else {}


def _forget_dataset(keep: frozenset[Path] = frozenset()) -> None:
    # Also drops entries made by plain loads: they would answer for configs that this build lacks.
    for entry in set((_cache() / DATASET_NAME).glob("*/*/*/dataset_info.json")):
        if entry.parent not in keep:
            shutil.rmtree(entry.parent)
    _record_path().unlink(missing_ok=True)


def _register_dataset(folder: Path) -> None:
    path = folder / MANIFEST_FILE
    if not path.exists():
        raise InputError(f"{folder} is not a built dataset: it has no {MANIFEST_FILE}")
    manifest = Manifest.from_json(path.read_bytes(), str(path))
    entries = set()
    with tempfile.TemporaryDirectory() as scratch:
        # The cache files a dataset under its folder's name.
        alias = folder if folder.name == DATASET_NAME else Path(scratch, DATASET_NAME)
        if alias != folder:
            alias.symlink_to(folder, target_is_directory=True)
        for benchmark in BENCHMARKS.values():
            for config in configs_in(manifest, benchmark):
                builder = datasets.load_dataset_builder(str(alias), config)
                builder.download_and_prepare()
                entries.add(Path(builder.cache_dir))
    _forget_dataset(keep=frozenset(entries))
    for entry in entries:
        os.utime(entry, (time.time(), time.time() + _HEAD_START_SECONDS))
    with replacing(_record_path()) as draft:
        draft.write_text(json.dumps({"folder": str(folder), "card": sha256_of(folder / CARD_FILE)}))
    for benchmark in BENCHMARKS.values():
        if splits := manifest.of(benchmark.name).values():
            settings = "; ".join(sorted({str(split.settings) for split in splits}))
            say(
                f'load_dataset("{DATASET_NAME}", ...) now gives {folder} from any folder: '
                f"{sum(split.rows for split in splits)} {benchmark.title} {benchmark.unit}, "
                f"{settings}, digest {manifest.digest(benchmark.name)}."
            )
