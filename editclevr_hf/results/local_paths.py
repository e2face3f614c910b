"""Keep the user's paths out of results, which get published.

A report still needs a dataset's folder for its gallery. So folders are remembered by the dataset's
digest: in this process, and for saved results in the user's Hugging Face cache.
"""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from huggingface_hub import constants

from editclevr_hf.files import replacing
from editclevr_hf.scenes.seeds import digest_of

# How a path begins that leads out of the working directory: /, ~/, ../, C:\ or \\server.
_ROOT = r"(?:file://)?(?:~?/|\.\.[/\\]|[A-Za-z]:[/\\](?!/)|\\\\)"
_FOLDERS = r"(?:[^\s/\\'\",;=]+[/\\]+)+"

_folders_by_digest: dict[str, list[Path]] = defaultdict(list)


def without_paths(value: Any) -> Any:
    """Copy JSON data, with each path that leaves the working directory cut to its last part."""
    if isinstance(value, Mapping):
        names = [without_paths(key) for key in value]
        if len(set(names)) < len(names):  # two paths that end alike must both keep their entry
            names = [f"{name} ({number})" for number, name in enumerate(names, start=1)]
        return dict(zip(names, map(without_paths, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return [without_paths(item) for item in value]
    if not isinstance(value, str):
        return value
    if re.fullmatch(rf"{_ROOT}[^\n]*[/\\][^\n]*", value):
        return PureWindowsPath(value).name  # which splits at both kinds of slash
    # Within other text a space ends a path, unless it is part of the home folder's name.
    home = re.escape(os.path.expanduser("~").rstrip("/\\") + os.sep)  # noqa: PTH111
    return re.sub(
        rf"(?<![\w./\\<])(?:{home}(?=\w)|{_ROOT}(?=[^\s/]+[/\\]))(?:{_FOLDERS})?", "", value
    )


def public_name(dataset: str, digest: str) -> str:
    """Return the name under which a result records a dataset, and remember its folder."""
    folder = Path(dataset)
    if os.path.isdir(folder) and folder.resolve() not in _folders_by_digest[digest]:  # noqa: PTH112
        _folders_by_digest[digest].append(folder.resolve())
    if re.match(_ROOT, dataset):
        return PureWindowsPath(dataset).name
    return dataset


def store_folder(digest: str) -> None:
    """Let later processes find the folder in which this one saw the dataset."""
    folders = _folders_by_digest[digest]
    if folders:
        # A cache that cannot be written costs only the gallery's pictures.
        with suppress(OSError), replacing(_record_of(digest)) as draft:
            draft.write_bytes(os.fsencode(folders[-1]))


def known_folders(digest: str) -> list[Path]:
    """List the folders that held this dataset. They may have changed since."""
    folders = list(_folders_by_digest[digest])
    with suppress(OSError):
        folders.append(Path(os.fsdecode(_record_of(digest).read_bytes())))
    return folders


def _record_of(digest: str) -> Path:
    # Hashed, because the digest comes from a file that anyone may have written.
    return Path(constants.HF_ASSETS_CACHE, "editclevr_hf", "dataset_folders", digest_of(digest))
