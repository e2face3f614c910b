"""Make the bare names `editclevr` and `editclevr_sgia` load from any folder.

Both libraries fall back on their caches for a name that is neither a folder nor on the Hub, and
take the newest entry. Registering puts the entries there.
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import datasets

from editclevr_hf.data.card import CARD_FILE, configs_in, configs_lacking, read_manifest, title_of
from editclevr_hf.data.parquet import ROWS_PER_GROUP
from editclevr_hf.data.schema import ROW_KINDS
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, replacing, sha256_of
from editclevr_hf.hub.metric_scripts import metric_scripts
from editclevr_hf.progress import logger
from editclevr_hf.specs.spec import MANIFEST_FILE

DATASET_NAME = "editclevr"


def register(directory: StrPath | None = None) -> None:
    """Make the metrics' bare names work in `evaluate.load`, from any folder.

    Args:
        directory: A built folder, which `load_dataset("editclevr")` then gives as well.
    """
    if directory is not None:
        _register_dataset(Path(directory).resolve())
    for name, script in metric_scripts().items():
        target = _metric_cache(name) / sha256_of(script) / script.name
        with replacing(target) as draft:
            shutil.copyfile(script, draft)
        logger.info(f'evaluate.load("{name}") now works from any folder.')


def unregister() -> None:
    """Undo `register`. The built folder is not touched."""
    _forget_dataset()
    for name in metric_scripts():
        if _metric_cache(name).exists():
            shutil.rmtree(_metric_cache(name))
    logger.info("Nothing is registered now.")


def registered_folder() -> Path | None:
    """Return the folder that the bare name stands for, if any."""
    registration = _registration()
    return Path(registration["folder"]) if registration else None


def refresh_registration(directory: Path) -> None:
    """Register a rebuilt folder again, if it is the registered one: the cache holds a copy."""
    folder = directory.resolve()
    registered = registered_folder()
    if registered == folder and _registration()["card"] != sha256_of(folder / CARD_FILE):
        _register_dataset(folder)
    elif registered not in (None, folder) and folder.name == DATASET_NAME:
        logger.warning(
            f"{registered} is registered, but `datasets` gives the bare name to the folder called "
            f"{DATASET_NAME} that it cached last. After loading this one, register again."
        )


def _metric_cache(name: str) -> Path:
    # The folder is the same as `evaluate`'s, whose import would load torch.
    modules = Path(datasets.config.HF_MODULES_CACHE).expanduser()
    return modules / "evaluate_modules" / "metrics" / f"evaluate-metric--{name}"


def _datasets_cache() -> Path:
    return Path(datasets.config.HF_DATASETS_CACHE).expanduser()


def _registration_path() -> Path:
    return _datasets_cache() / "editclevr-registration.json"


def _registration() -> dict[str, Any]:
    """Return the registered folder and its card's hash, or {} if nothing is registered."""
    try:
        return dict(json.loads(_registration_path().read_bytes()))
    except (FileNotFoundError, ValueError):  # registering again writes a damaged one anew
        return {}


def _forget_dataset(keep: frozenset[Path] = frozenset()) -> None:
    """Delete the registration, and the cache's entries under the bare name, but for `keep`."""
    # Also drops entries made by plain loads: they would answer for configs that this build lacks.
    for entry in set((_datasets_cache() / DATASET_NAME).glob("*/*/*/dataset_info.json")):
        if entry.parent not in keep:
            shutil.rmtree(entry.parent)
    _registration_path().unlink(missing_ok=True)


def _copy_to_cache(folder: Path, config: str) -> Path:
    """Copy one config of a folder into the cache under the bare name, and return where."""
    folder_builder = datasets.load_dataset_builder(str(folder), config)
    builder_class = type(folder_builder)
    builder = builder_class(
        dataset_name=DATASET_NAME,
        config_name=config,
        hash=folder_builder.hash,
        base_path=folder_builder.base_path,
        info=folder_builder.info,
        writer_batch_size=ROWS_PER_GROUP,
    )
    builder.download_and_prepare()
    return Path(builder.cache_dir)


def _register_dataset(folder: Path) -> None:
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(f"{folder} is not a built dataset: it has no {MANIFEST_FILE}")
    configs = [config for spec in manifest.present for config in configs_in(manifest, spec)]
    lacking = configs_lacking(manifest, (folder / CARD_FILE).read_text("utf-8"))
    entries = frozenset(_copy_to_cache(folder, name) for name in configs if name not in lacking)
    _forget_dataset(keep=entries)
    for entry in entries:
        os.utime(entry)  # `datasets` takes the newest
    registration = {"folder": str(folder), "card": sha256_of(folder / CARD_FILE)}
    with replacing(_registration_path()) as draft:
        draft.write_text(json.dumps(registration))
    for spec in manifest.present:
        splits = manifest.of(spec.benchmark).values()
        settings = "; ".join(sorted({str(split.settings) for split in splits}))
        logger.info(
            f'load_dataset("{DATASET_NAME}", ...) now gives {folder} from any folder: '
            f"{title_of(spec)}, {sum(split.rows for split in splits)} "
            f"{ROW_KINDS[spec.row_kind].unit}, "
            f"{settings}, digest {manifest.digest(spec.benchmark)}."
        )
