"""Write results and submissions without losing what an earlier run left in their place."""

import filecmp
import itertools
from collections.abc import Sequence
from pathlib import Path

from editclevr_hf.files import replacing
from editclevr_hf.progress import logger
from editclevr_hf.results.result import Result, require_replaceable

_SUFFIXES = (".json", ".submission")


def submission_beside(result: Path) -> Path:
    """Only .json is a suffix here: `lr0.1` and `lr0.01` are two names."""
    return result.with_name(f"{_split_name(result)[0]}.submission")


def keep_earlier(paths: Sequence[Path]) -> None:
    """Rename those that exist, so that NAME.json and NAME.submission get the same free number."""
    for number in itertools.count(1):
        places = {path: _numbered(path, number) for path in paths}
        twins = [_numbered(submission_beside(path), number) for path in paths]
        twins += [twin.with_suffix(".json") for twin in twins]
        if not any(path.exists() for path in (*places.values(), *twins)):
            break
    for path in (path for path in paths if path.exists()):
        path.rename(places[path])
        logger.info(f"The earlier {path.name} is kept as {places[path]}.")


def make_room(path: Path, draft: Path, companions: Sequence[Path] = ()) -> None:
    """Keep `path`, and the files that go with it, unless `draft` is the same to the byte."""
    if path.exists() and not filecmp.cmp(path, draft, shallow=False):
        keep_earlier([path, *companions])


def save_result(result: Result, path: Path) -> None:
    require_replaceable(path)
    with replacing(path) as draft:
        draft.write_bytes(result.to_json().encode())
        make_room(path, draft)


def _split_name(path: Path) -> tuple[str, str]:
    return (path.stem, path.suffix) if path.suffix.lower() in _SUFFIXES else (path.name, "")


def _numbered(path: Path, number: int) -> Path:
    stem, suffix = _split_name(path)
    return path.with_name(f"{stem}.earlier-{number}{suffix}")
