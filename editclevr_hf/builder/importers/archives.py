"""Get at the files of the authors' release, without letting a path leave its folder."""

import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

from huggingface_hub import snapshot_download

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, exclusive
from editclevr_hf.hub.download import is_hub_id
from editclevr_hf.hub.errors import hub_errors
from editclevr_hf.progress import logger
from editclevr_hf.specs.spec import PAIRS, built_in

INDEX_FILE = "splits.json"
MAX_MEMBER_BYTES = 2**30  # the index, which is by far the largest file, is about a tenth of this
_SUITE_FOLDERS = {split.suite for split in built_in(PAIRS).splits.values()}


@contextmanager
def unpacked(source: StrPath, scratch: Path, revision: str | None) -> Iterator[Path]:
    """The release's root, from an unpacked folder, a folder of tarballs, or a Hub id."""
    folder = Path(source)
    if not folder.is_dir():
        if not is_hub_id(str(source)):
            raise InputError(f"{source} is neither a folder nor a Hub id")
        with hub_errors(f"{source} is not a folder, and downloading it from the Hub failed"):
            options = {"repo_type": "dataset", "revision": revision, "allow_patterns": "*.tar.gz"}
            folder = Path(snapshot_download(str(source), **options))  # type: ignore[call-overload]
    archives = sorted(folder.rglob("*.tar.gz")) if not (folder / INDEX_FILE).exists() else []
    root = None if archives else _root_in(folder)
    with exclusive(scratch / "release"):
        for left_by_a_kill in scratch.glob("release-*"):
            if not folder.resolve().is_relative_to(left_by_a_kill.resolve()):
                shutil.rmtree(left_by_a_kill)
        with tempfile.TemporaryDirectory(dir=scratch, prefix="release-") as target:
            for archive in archives:
                logger.info(f"Unpacking {archive.name}.")
                _extract(archive, Path(target))
            yield root or _root_in(Path(target))


def _root_in(folder: Path) -> Path:
    indices = [*folder.glob(INDEX_FILE)] or [*folder.glob(f"*/{INDEX_FILE}")]
    if len(indices) != 1:
        raise InputError(f"expected the authors' tarballs or one {INDEX_FILE}, and found neither")
    return indices[0].parent


def _extract(archive: Path, target: Path) -> None:
    try:
        with tarfile.open(archive, "r|gz") as members:
            for member in members:
                path = PureWindowsPath(member.name)  # splits on either kind of slash
                if path.anchor or ".." in path.parts or not (member.isfile() or member.isdir()):
                    raise InputError(f"{archive.name}: {member.name} could leave the folder")
                if member.size > MAX_MEMBER_BYTES:
                    raise InputError(f"{archive.name}: {member.name} is over the limit of 1 GiB")
                if content := members.extractfile(member):  # the bytes alone, and no mode or owner
                    (file := target.joinpath(*path.parts)).parent.mkdir(parents=True, exist_ok=True)
                    with file.open("wb") as copy:
                        shutil.copyfileobj(content, copy)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{archive} is truncated or damaged: {error}") from None


def locate(root: Path, written: str, *, required: bool = True) -> Path:
    """The file behind a path in the index. Their downloader makes these absolute."""
    parts = PurePosixPath(written.replace("\\", "/")).parts
    starts = [index for index, part in enumerate(parts) if part in _SUITE_FOLDERS]
    path = root.joinpath(*parts[starts[-1] if starts else 0 :])
    if ".." in parts or not path.resolve().is_relative_to(root.resolve()):
        raise InputError(f"the path {written} leaves the release's folder")
    if required and not path.is_file():
        raise InputError(f"{written} is missing from the release")
    return path
