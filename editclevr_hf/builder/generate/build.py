"""Generate a benchmark into a folder."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

from editclevr_hf.arguments import whole_number
from editclevr_hf.builder.chunks import SplitRequest
from editclevr_hf.builder.folder import Folder
from editclevr_hf.builder.generate.requests import plan_requests
from editclevr_hf.builder.generate.settings import RenderOptions
from editclevr_hf.builder.generate.workers import Done, RenderJob, run_locally, run_on_ray
from editclevr_hf.data.image_rows import require_enough_questions
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.schema import ROW_KINDS
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.hub.register import refresh_registration
from editclevr_hf.progress import logger, progress_bar
from editclevr_hf.render.engines import ENGINES, engine_named
from editclevr_hf.specs.feasibility import check_feasible, require_colors_in_use
from editclevr_hf.specs.spec import EDITCLEVR, Spec, built_in, read_spec


def build(
    directory: StrPath,
    *,
    benchmark: str = EDITCLEVR,
    spec: Spec | StrPath | None = None,
    engine: str | None = None,
    scale: float = 1.0,
    splits: Sequence[str] | None = None,
    seed: int | None = None,
    samples: int | None = None,
    like_paper: bool = False,
    noise: str | None = None,
    noop_jitter: bool = False,
    device: str | None = None,
    workers: int | None = None,
    shard: tuple[int, int] = (0, 1),
    ray: str | None = None,
) -> dict[str, int]:
    """Render the rows that `directory` lacks.

    The folder remembers how it was made: `engine`, `seed`, `samples`, `noise` and `noop_jitter` are
    the folder's unless they are given. The defaults below are those of a new folder. An engine or a
    noise is refused if its rows would be scored together with rows of another.

    Args:
        directory: The dataset's folder.
        benchmark: "editclevr", "editclevr_plus", "editclevr_challenge", "editclevr_tex" or
            "clevrtex". The second and the third also build EditCLEVR's `train`, for their probes,
            if that is missing.
        spec: A `Spec` or its file, in place of the benchmark's. A folder keeps its spec, so later
            builds there need it only if it has changed.
        engine: "fast", the default, or "cycles".
        scale: Multiplies every split's size.
        splits: Builds only these, and replaces them if they were made with other settings.
        seed: Decides the scenes; by default 0.
        samples: Per pixel; by default the engine's own.
        like_paper: Short for `noise="shared"` and `noop_jitter=True`, which are the defaults.
        noise: Whether a pair's frames have "shared" render noise, the default, or "fresh".
            Those with a graded edit or an orbit always have their own.
        noop_jitter: Moves the camera and the lights in no-edit pairs, as shared noise does anyway.
        device: For Cycles: "cpu", "gpu" or one such as "gpu:1". By default the workers take the
            GPUs in turn, one each.
        workers: The number of render processes; by default enough to fill the machine.
        shard: (i, n) does the i-th of n shares of the work; the last to finish packs the splits.
        ray: The address of a Ray cluster to render on.

    Returns:
        The number of rows in each finished split.
    """
    folder = Folder(directory)
    workers = whole_number("workers", workers, 1)
    asked = RenderOptions.checked(
        engine=engine,
        seed=seed,
        samples=samples,
        noise=noise,
        like_paper=like_paper,
        noop_jitter=noop_jitter,
    )
    if not 0 <= shard[0] < shard[1]:
        raise InputError(f"shard I/N needs 0 <= I < N, not {shard[0]}/{shard[1]}")
    chosen = _spec_for(folder, benchmark, spec)
    row_kind = ROW_KINDS[chosen.row_kind]
    if not chosen.has_pairs and asked.noise == "shared":
        raise InputError(f"{chosen.name} has no pairs, so noise and like-paper do not apply")
    if any(split.imported for split in folder.manifest.of(chosen.benchmark).values()):
        raise InputError(f"{directory} holds the authors' release; build into another folder")

    if spec is not None and asked.noise is None:
        asked = replace(asked, noise=chosen.stated_noise)

    requests = plan_requests(folder, chosen, splits, scale, asked)
    folder.require_one_spec(chosen, requests if splits else ())
    # Stored rows carry their colours, so a dataset that has an unused one must keep it.
    if not folder.manifest.of(chosen.benchmark) and not folder.unfinished_settings():
        require_colors_in_use(chosen)
    check_feasible(chosen)
    require_enough_questions(chosen)

    jobs = [job for request in requests.values() for job in _jobs(folder, request, device, shard)]
    _render(folder, requests, jobs, row_kind.unit, workers, ray)
    return finish(folder, list(requests.values()))


def _render(
    folder: Folder,
    requests: Mapping[str, SplitRequest],
    jobs: Sequence[RenderJob],
    unit: str,
    workers: int | None,
    ray: str | None,
) -> None:
    """Run the jobs, save their rows, and publish each split as soon as it is whole."""
    jobs_left = Counter(job.split for job in jobs)
    for name, request in requests.items():
        if not jobs_left[name]:
            folder.publish(request)
    if not jobs:
        return
    announced = set()
    with progress_bar("Rendering", sum(len(job.rows) for job in jobs), unit) as bar:
        for job, rows, renderer in _run(jobs, workers, ray):
            if renderer not in announced:
                announced.add(renderer)
                logger.info(f"Rendering with {renderer}.")
            folder.save(requests[job.split], job.rows.start, rows, renderer)
            bar.update(len(rows))
            jobs_left[job.split] -= 1
            if not jobs_left[job.split]:
                folder.publish(requests[job.split])


def _spec_for(folder: Folder, benchmark: str, given: Spec | StrPath | None) -> Spec:
    """Return the spec to build: the given one, or else the folder's, or else the built-in one."""
    manifest = folder.manifest
    if given is None:
        name = built_in(benchmark).benchmark
        return manifest.main_spec if name == EDITCLEVR else manifest.spec(name)
    spec = read_spec(given, {stored.benchmark: stored for stored in manifest.present})
    if benchmark not in (EDITCLEVR, spec.benchmark):
        raise InputError("give a benchmark or a spec, not both")
    return spec.continuing(manifest.spec(spec.benchmark)) if manifest.of(spec.benchmark) else spec


def _jobs(
    folder: Folder, request: SplitRequest, device: str | None, shard: tuple[int, int]
) -> list[RenderJob]:
    """Divide this shard's share of a split's missing rows into jobs."""
    settings = cast(Settings, request.settings)
    engine = engine_named(settings.engine)
    choice = engine.checked_device(device)
    rows_per_job = int(engine.rows_per_job * min(1, engine.default_samples / settings.samples))
    runs = _runs_of_rows(folder, request, request.rows_within(rows_per_job), shard)
    return [RenderJob(request.spec, request.split, rows, settings, choice) for rows in runs]


def _run(jobs: Sequence[RenderJob], workers: int | None, ray: str | None) -> Iterator[Done]:
    """Yield the jobs as they finish. Each engine has workers of its own size."""
    for name, engine in ENGINES.items():
        its_jobs = [job for job in jobs if job.settings.engine == name]
        if its_jobs and ray:
            yield from run_on_ray(its_jobs, engine, ray)
        elif its_jobs:
            yield from run_locally(its_jobs, engine, workers)


def _runs_of_rows(
    folder: Folder, request: SplitRequest, step: int, shard: tuple[int, int]
) -> Iterator[range]:
    """Cut the missing rows along a fixed grid, so that shares agree whenever they start."""
    share, shares = shard
    # Each split starts at another share, so that small splits do not all fall to the first.
    offset = list(request.spec.splits).index(request.split)
    for gap in folder.missing(request):
        for cell in range(gap.start // step, math.ceil(gap.stop / step)):
            if (cell + offset) % shares == share:
                yield range(max(gap.start, cell * step), min(gap.stop, (cell + 1) * step))


def finish(folder: Folder, requests: Sequence[SplitRequest]) -> dict[str, int]:
    """Log where the folder differs from the requests, and return the finished splits' sizes."""
    stored, sizes = folder.manifest.splits, {}
    for request in requests:
        split = stored.get(request.split)
        if not split or split.settings != request.settings or split.rows < request.size:
            logger.info(f"{request.split} waits for the other shards of this build.")
            continue
        sizes[request.split] = split.rows
        if split.rows > request.size:
            logger.info(f"{request.split} already has {split.rows} rows, and keeps them all.")
        for name, shards in split.subsets.items():
            if not shards:
                logger.warning(
                    f"{request.split} is too small to hold a row of {name}, "
                    "so that config is left out."
                )
    refresh_registration(folder.path)
    return sizes
