"""Open a dataset, wherever it is: in a folder, registered, on the Hub, or in memory."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import datasets
from huggingface_hub import HfApi
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils import validate_repo_id

from editclevr_hf.data.in_memory import open_tables
from editclevr_hf.data.manifest import Manifest
from editclevr_hf.data.source import Source, open_folder
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.hub.errors import hub_errors
from editclevr_hf.hub.register import DATASET_NAME, registered_folder
from editclevr_hf.specs.spec import MANIFEST_FILE

Rows: TypeAlias = datasets.Dataset | datasets.IterableDataset
Data: TypeAlias = StrPath | Rows | Mapping[str, Rows] | Source


def open_source(data: Data, revision: str | None = None) -> Source:
    """Open a dataset for reading.

    A name is first taken as a folder. Failing that, "editclevr" is the registered build, and any
    other name is a Hub id.
    """
    if isinstance(data, Source):
        return data
    if not isinstance(data, str | os.PathLike):
        return open_tables(data)
    name, folder = str(data), Path(data)
    if name == DATASET_NAME and not folder.is_dir():
        folder = registered_folder() or folder
    if not folder.is_dir():
        return _open_on_hub(name, revision)
    if revision:
        raise InputError(f"{name} is a folder; only a dataset on the Hub has revisions")
    return open_folder(folder, name)


def is_hub_id(name: str) -> bool:
    """Tell whether a name has the form owner/repository."""
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return "/" in name


def _open_on_hub(name: str, revision: str | None) -> Source:
    if not is_hub_id(name):
        raise InputError(f"{name} is neither a folder nor a Hub id such as owner/editclevr")

    def download(path: str, revision: str | None) -> Path:
        with hub_errors(f"{name} is not a folder, and reading it from the Hub failed"):
            try:
                found = HfApi().hf_hub_download(name, path, repo_type="dataset", revision=revision)
            except LocalEntryNotFoundError:  # the Hub was not reached, so the file may exist
                raise
            except EntryNotFoundError:
                raise InputError(
                    f"{name} has no {path}. For the authors' release, run `editclevr import`"
                ) from None
        return Path(found)

    path = download(MANIFEST_FILE, revision)
    commit = path.parent.name  # pinned, so that a push cannot change the rows under a reader
    manifest = Manifest.from_json(path.read_bytes(), f"{name}/{MANIFEST_FILE}")
    return Source(name, commit, manifest, lambda file: download(file, commit))
