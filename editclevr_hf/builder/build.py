"""Generate a benchmark into a folder."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from editclevr_hf.arguments import whole_number
from editclevr_hf.builder.benchmarks import benchmark_named
from editclevr_hf.builder.folder import Folder
from editclevr_hf.builder.manifest import AUTHORS, Settings, pair_settings
from editclevr_hf.builder.pieces import Order
from editclevr_hf.builder.register import refresh_registration
from editclevr_hf.builder.workers import Task, run_locally, run_on_ray
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import progress_bar, say
from editclevr_hf.render.engines import engine_named
from editclevr_hf.scenes.pairs import SPLITS

MAX_SCALE = 100


def scaled_size(size: int, scale: float) -> int:
    if not 0 < scale <= MAX_SCALE:
        raise InputError(f"scale must be above 0 and at most {MAX_SCALE}, not {scale}")
    return math.ceil(size * Fraction(str(scale)))  # in floats, 0.07 * 10000 rounds up to 701


def build(
    directory: StrPath,
    *,
    benchmark: str = "editclevr",
    engine: str = "cycles",
    scale: float = 1.0,
    splits: Sequence[str] | None = None,
    seed: int = 0,
    samples: int | None = None,
    like_paper: bool = False,
    noise: str | None = None,
    noop_jitter: bool = False,
    device: str | None = None,
    workers: int | None = None,
    shard: tuple[int, int] = (0, 1),
    ray: str | None = None,
) -> dict[str, int]:
    """Render the rows that `directory` lacks, and return the size of each finished split.

    Args:
        benchmark: "editclevr" or "clevrtex".
        engine: "cycles" or "fast".
        scale: Multiplies every split's size.
        splits: Builds only these, and replaces them if they were made with other settings.
        seed: Decides the scenes.
        samples: Per pixel; by default the engine's own.
        like_paper: Shared noise and `noop_jitter`, as in the authors' generator.
        noise: Whether a pair's frames have "shared" render noise, or by default "fresh".
        noop_jitter: Moves the camera and the lights in no-edit pairs.
        device: For Cycles: "cpu", "gpu" or one such as "gpu:1". By default the workers take the
            GPUs in turn, one each.
        workers: The number of render processes; by default enough to fill the machine.
        shard: (i, n) does the i-th of n shares of the work; the last to finish packs the splits.
        ray: The address of a Ray cluster to render on.
    """
    chosen, renderer = benchmark_named(benchmark), engine_named(engine)
    samples, seed = renderer.checked_samples(samples), whole_number("seed", seed)
    workers, choice = whole_number("workers", workers, 1), renderer.checked_device(device)
    if not 0 <= shard[0] < shard[1]:
        raise InputError(f"shard I/N needs 0 <= I < N, not {shard[0]}/{shard[1]}")
    if chosen.unit != "pairs" and (like_paper or noise not in (None, "fresh")):
        raise InputError(f"{chosen.title} has no pairs, so noise and like-paper do not apply")

    def settings_of(split: str) -> Settings:
        suite = SPLITS[split].suite if split in SPLITS else ""
        return pair_settings(Settings(engine, seed, samples), suite, noise, noop_jitter, like_paper)

    orders = {
        name: Order(
            chosen,
            name,
            scaled_size(chosen.sizes[name], scale),
            settings_of(name),
            replace=bool(splits),
        )
        for name in chosen.splits_named(splits)
    }
    if noise == "shared" and "test_noop" in orders and not settings_of("test_noop").noop_jitter:
        say(
            "With shared noise alone, a no-edit pair is one frame twice, so NED is 0 for every "
            "model. --like-paper also moves the camera and the lights."
        )
    folder = Folder(directory)
    if any(split.settings.engine == AUTHORS for split in folder.manifest.of(benchmark).values()):
        raise InputError(f"{directory} holds the authors' release; build into another folder")

    step = max(1, int(renderer.rows_per_task * min(1, renderer.default_samples / samples)))
    tasks = [
        Task(benchmark, name, rows, order.settings, choice)
        for name, order in orders.items()
        for rows in _runs_of_rows(folder, order, step, shard)
    ]
    left = Counter(task.split for task in tasks)
    for name in [name for name in orders if not left[name]]:
        folder.publish(orders[name])
    if tasks:
        done = run_on_ray(tasks, renderer, ray) if ray else run_locally(tasks, renderer, workers)
        announced = set()
        with progress_bar("Rendering", sum(len(task.rows) for task in tasks), chosen.unit) as bar:
            for task, rows, description in done:
                if description not in announced:
                    announced.add(description)
                    say(f"Rendering with {description}.")
                folder.save(orders[task.split], task.rows.start, rows, description)
                bar.update(len(rows))
                left[task.split] -= 1
                if not left[task.split]:
                    folder.publish(orders[task.split])
    return finish(folder, list(orders.values()))


def _runs_of_rows(
    folder: Folder, order: Order, step: int, shard: tuple[int, int]
) -> Iterator[range]:
    """Cut the missing rows along a fixed grid, so that shares agree whenever they start."""
    offset = list(order.benchmark.sizes).index(order.split)
    for gap in folder.missing(order):
        for cell in range(gap.start // step, math.ceil(gap.stop / step)):
            if (cell + offset) % shard[1] == shard[0]:
                yield range(max(gap.start, cell * step), min(gap.stop, (cell + 1) * step))


def finish(folder: Folder, orders: Sequence[Order]) -> dict[str, int]:
    """Say where the folder differs from what was ordered, and return the finished splits' sizes."""
    stored, sizes = folder.manifest.splits, {}
    for order in orders:
        split = stored.get(order.split)
        if not split or split.settings != order.settings or split.rows < order.size:
            say(f"{order.split} waits for the other shards of this build.")
            continue
        sizes[order.split] = split.rows
        if split.rows > order.size:
            say(f"{order.split} already has {split.rows} rows, and keeps them all.")
        for name in [name for name, shards in split.subsets.items() if not shards]:
            say(f"{order.split} is too small to hold a row of {name}, so that config is left out.")
    kinds = {
        f"engine {split.settings.engine} with {split.settings.noise} noise"
        for split in folder.manifest.of(orders[0].benchmark.name).values()
    }
    if len(kinds) > 1:
        say(f"{folder.path} now mixes {' and '.join(sorted(kinds))}, which changes its scores.")
    refresh_registration(folder.path)
    return sizes
