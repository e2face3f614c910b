"""Write results and submissions without losing what an earlier run left in their place."""

import filecmp
import itertools
from collections.abc import Sequence
from pathlib import Path

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import logger

EARLIER_FOLDER = "earlier"
_SUFFIXES = (".json", ".submission")


def submission_beside(result: Path) -> Path:
    """Return the path of the submission that belongs to a result."""
    stem, _ = _split_name(result)
    return result.with_name(f"{stem}.submission")


def submission_for(result: Path, submission: StrPath | None) -> Path:
    """Return where a run that saves `result` keeps its submission: as given, or beside it."""
    path = Path(submission) if submission else submission_beside(result)
    if path.resolve() == result.resolve():
        raise InputError(f"{result} cannot hold both the result and the submission")
    return path


def keep_earlier(paths: Sequence[Path]) -> None:
    """Move those of `paths` that exist into the folder `earlier` beside them.

    There a pattern such as `runs/*.json` does not find them. They all get the same number, so that
    `earlier/NAME-1.json` is the result of `earlier/NAME-1.submission`.
    """
    number = next(n for n in itertools.count(1) if all(_is_free(path, n) for path in paths))
    for path in paths:
        if path.exists():
            place = _earlier_place(path, number)
            place.parent.mkdir(exist_ok=True)
            path.rename(place)
            logger.info(f"The earlier {path.name} is kept as {place}.")


def make_room(path: Path, draft: Path, related: Sequence[Path] = ()) -> None:
    """Keep `path` and its related files as earlier ones, unless `draft` is the same to the byte."""
    if path.exists() and not filecmp.cmp(path, draft, shallow=False):
        keep_earlier([path, *related])


def _split_name(path: Path) -> tuple[str, str]:
    """Split off only our own suffixes, since `lr0.1` and `lr0.01` are two names."""
    if path.suffix.lower() in _SUFFIXES:
        return path.stem, path.suffix
    return path.name, ""


def _earlier_place(path: Path, number: int) -> Path:
    stem, suffix = _split_name(path)
    return path.parent / EARLIER_FOLDER / f"{stem}-{number}{suffix}"


def _is_free(path: Path, number: int) -> bool:
    submission = _earlier_place(submission_beside(path), number)
    places = _earlier_place(path, number), submission, submission.with_suffix(".json")
    return not any(place.exists() for place in places)
