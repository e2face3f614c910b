"""Where `ask` keeps replies when it is given no path: in the user's Hugging Face cache."""

import itertools
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from huggingface_hub import constants

from editclevr_hf.files import sha256_of
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.tasks.headers import Header

_SUBMISSION = "replies.submission"
_NAME_LENGTH = 60  # of a model, in a file's name


def cache_folder() -> Path:
    """Return the folder of the finished submissions."""
    return Path(constants.HF_ASSETS_CACHE, "editclevr_hf", "replies")


def unfinished_runs(header: Header) -> list[Path]:
    """Return the paths of the submissions that have this header, and some replies so far."""
    start = _start_of_folders(header)
    journals = start.parent.glob(f"{start.name}-*/{_SUBMISSION}.parts")
    return sorted(journal.with_name(_SUBMISSION) for journal in journals)


def places_for(header: Header) -> Iterator[Path]:
    """Yield paths for a run's submission: those of unfinished runs like it, and then new ones.

    Several models may share a header, as all lambdas do, so each run has a folder of its own.
    """
    begun = unfinished_runs(header)
    yield from begun
    for number in itertools.count(1):
        path = Path(f"{_start_of_folders(header)}-{number}", _SUBMISSION)
        if path not in begun:
            yield path


def _start_of_folders(header: Header) -> Path:
    digest = digest_of(json.dumps(header.origin, sort_keys=True))[:16]
    return cache_folder() / "unfinished" / digest


@contextmanager
def claiming(path: Path) -> Iterator[bool]:
    """Hold one of those places, and yield True; or yield False if another run holds it."""
    path.parent.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.parent.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


def keep_finished(path: Path, header: Header) -> Path:
    """Move a finished submission out of its place. Return its path, which its content decides."""
    model = re.sub(r"[^\w.-]+", "_", header.model).strip("._")[-_NAME_LENGTH:]
    kept = path.replace(cache_folder() / f"{model}-{header.task}-{sha256_of(path)[:12]}.submission")
    shutil.rmtree(path.parent)
    return kept
