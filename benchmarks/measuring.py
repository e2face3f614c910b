"""What the benchmarks share: timing a command with its memory, and reporting against a target."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "3817934"


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best of `repeats`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: object, source: Path = ROOT) -> tuple[float, float]:
    """Run `editclevr` from `source`. Returns seconds, and the peak resident MB with its workers."""
    start, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "editclevr_hf", *map(str, arguments)]
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, cwd=source)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.25)
    if process.returncode:
        sys.exit(f"editclevr {arguments[0]} failed")
    return time.perf_counter() - start, peak / 1e6


@contextmanager
def first_release() -> Iterator[Path]:
    """Its source, from git, to be timed on the same machine."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        yield Path(folder)


def no_arguments() -> None:
    """Answer --help with the script's docstring."""
    argparse.ArgumentParser(description=sys.modules["__main__"].__doc__).parse_args()


def new_folder() -> Path:
    """The script's first argument."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("folder", type=Path, help="a folder to build in, which must not exist yet")
    folder: Path = parser.parse_known_args()[0].folder.resolve()
    if folder.exists():
        sys.exit(f"{folder} exists, so a build there would not start from nothing")
    return folder


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def against(
    name: str, value: float, *, least: float | None = None, most: float | None = None
) -> None:
    met = (least is None or value >= least) and (most is None or value <= most)
    target = f"at least {least:g}" if least is not None else f"at most {most:g}"
    print(f"{name}: {value:.4g} (target: {target}; {'met' if met else 'MISSED'})", flush=True)
