"""What the benchmarks share: timing a command with its memory, and reporting against a target."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

import editclevr_hf as ec
from editclevr_hf.specs.pairs import plan_pair

ROOT = Path(__file__).parents[1]
MEGABYTE = 1e6
SECONDS_BETWEEN_MEMORY_READINGS = 0.25


class Cost(NamedTuple):
    """The time that a command took, and the peak resident memory of it and its workers."""

    seconds: float
    megabytes: float


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Call `work` `repeats` times, and return the shortest time that it took."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: object) -> Cost:
    """Run this checkout's `editclevr` with `arguments`, and return its cost. Exit if it fails."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "editclevr_hf", *map(str, arguments)]
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, cwd=ROOT)
    peak_bytes = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):  # a worker may end while it is being measured
            processes = [process, *process.children(recursive=True)]
            resident_bytes = sum(member.memory_info().rss for member in processes)
            peak_bytes = max(peak_bytes, resident_bytes)
        time.sleep(SECONDS_BETWEEN_MEMORY_READINGS)
    if process.returncode != 0:
        sys.exit(f"editclevr {arguments[0]} failed")
    return Cost(time.perf_counter() - start, peak_bytes / MEGABYTE)


def compile_fast_engine() -> None:
    """Render one pair, so that what is timed afterwards finds the compiled code in its cache."""
    plan = plan_pair(ec.Spec.load("editclevr"), "val", 0, noise="shared")
    ec.open_renderer("fast").render_pair(plan)


def no_arguments() -> None:
    """Answer --help with the script's docstring, and refuse any other argument."""
    argparse.ArgumentParser(description=sys.modules["__main__"].__doc__).parse_args()


def new_folder() -> Path:
    """Return the folder that the script's first argument names. Exit if it exists."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("folder", type=Path, help="a folder to build in, which must not exist yet")
    options, _ = parser.parse_known_args()
    folder: Path = options.folder.resolve()
    if folder.exists():
        sys.exit(f"{folder} exists, so a build there would not start from nothing")
    return folder


def megabytes(folder: Path) -> float:
    """Add up the sizes of all the files under a folder."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / MEGABYTE


def against(
    name: str, value: float, *, least: float | None = None, most: float | None = None
) -> None:
    """Print a figure beside its target, which is either `least` or `most`."""
    if least is not None:
        target = f"at least {least:g}"
        met = value >= least
    elif most is not None:
        target = f"at most {most:g}"
        met = value <= most
    else:
        raise TypeError("give a target, as `least` or `most`")
    verdict = "met" if met else "MISSED"
    print(f"{name}: {value:.4g} (target: {target}; {verdict})", flush=True)
