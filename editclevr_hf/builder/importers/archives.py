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
from editclevr_hf.specs.spec import EDITCLEVR, built_in

INDEX_FILE = "splits.json"
MAX_MEMBER_BYTES = 2**30  # the index, which is by far the largest file, is about a tenth of this
_SUITE_FOLDERS = {split.suite for split in built_in(EDITCLEVR).splits.values()}


@contextmanager
def unpacked(source: StrPath, scratch: Path, revision: str | None) -> Iterator[Path]:
    """Yield the root folder of the authors' release.

    `source` is an unpacked folder, a folder of tarballs, or a Hub id. Tarballs are unpacked under
    `scratch`, and the unpacked files are deleted afterwards.
    """
    folder = Path(source)
    if not folder.is_dir():
        folder = _download(str(source), revision)
    archives = []
    if not (folder / INDEX_FILE).exists():
        archives = sorted(folder.rglob("*.tar.gz"))
    root = None
    if not archives:
        root = _root_in(folder)
    with exclusive(scratch / "release"):
        _delete_leftovers(scratch, keep=folder)
        with tempfile.TemporaryDirectory(dir=scratch, prefix="release-") as target:
            for archive in archives:
                logger.info(f"Unpacking {archive.name}.")
                _extract(archive, Path(target))
            if root is None:
                root = _root_in(Path(target))
            yield root


def _download(repo_id: str, revision: str | None) -> Path:
    """Download the tarballs of a Hub dataset, and return their folder."""
    if not is_hub_id(repo_id):
        raise InputError(f"{repo_id} is neither a folder nor a Hub id")
    with hub_errors(f"{repo_id} is not a folder, and downloading it from the Hub failed"):
        folder = snapshot_download(
            repo_id, repo_type="dataset", revision=revision, allow_patterns="*.tar.gz"
        )
    return Path(folder)


def _delete_leftovers(scratch: Path, keep: Path) -> None:
    """Delete what killed imports had unpacked, unless the folder `keep` lies in it."""
    for leftover in scratch.glob("release-*"):
        if not keep.resolve().is_relative_to(leftover.resolve()):
            shutil.rmtree(leftover)


def _root_in(folder: Path) -> Path:
    """Find the folder that holds the index: `folder` itself, or one just below it."""
    indices = list(folder.glob(INDEX_FILE))
    if not indices:
        indices = list(folder.glob(f"*/{INDEX_FILE}"))
    if len(indices) != 1:
        raise InputError(f"expected the authors' tarballs or one {INDEX_FILE}, and found neither")
    return indices[0].parent


def _extract(archive: Path, target: Path) -> None:
    """Unpack the files of a tarball into the folder `target`."""
    try:
        with tarfile.open(archive, "r|gz") as members:
            for member in members:
                path = _checked_path(archive, member)
                content = members.extractfile(member)
                if content is None:  # a folder
                    continue
                # Copy the bytes alone, so that the archive sets no file's mode or owner.
                file = target.joinpath(*path.parts)
                file.parent.mkdir(parents=True, exist_ok=True)
                with file.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{archive} is truncated or damaged: {error}") from None


def _checked_path(archive: Path, member: tarfile.TarInfo) -> PureWindowsPath:
    """Return a member's relative path. Refuse links, paths that lead outside, and huge files."""
    path = PureWindowsPath(member.name)  # splits on either kind of slash
    leads_outside = bool(path.anchor) or ".." in path.parts
    is_file_or_folder = member.isfile() or member.isdir()
    if leads_outside or not is_file_or_folder:
        raise InputError(f"{archive.name}: {member.name} could leave the folder")
    if member.size > MAX_MEMBER_BYTES:
        raise InputError(f"{archive.name}: {member.name} is over the limit of 1 GiB")
    return path


def locate(root: Path, written: str, *, required: bool = True) -> Path:
    """Find the file under `root` that a path written in the index refers to.

    The authors' downloader makes these paths absolute, so whatever comes before the last folder
    that is named after a suite is dropped.
    """
    parts = PurePosixPath(written.replace("\\", "/")).parts
    suite_positions = [index for index, part in enumerate(parts) if part in _SUITE_FOLDERS]
    start = max(suite_positions, default=0)
    path = root.joinpath(*parts[start:])
    if ".." in parts or not path.resolve().is_relative_to(root.resolve()):
        raise InputError(f"the path {written} leaves the release's folder")
    if required and not path.is_file():
        raise InputError(f"{written} is missing from the release")
    return path
