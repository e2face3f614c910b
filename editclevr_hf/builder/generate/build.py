"""Generate a benchmark into a folder."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import cast

from editclevr_hf.arguments import whole_number
from editclevr_hf.builder.chunks import SplitRequest
from editclevr_hf.builder.folder import Folder
from editclevr_hf.builder.generate.workers import RenderJob, run_locally, run_on_ray
from editclevr_hf.data.manifest import Manifest, Settings
from editclevr_hf.data.schema import ROW_KINDS
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.hub.register import refresh_registration
from editclevr_hf.progress import logger, progress_bar
from editclevr_hf.render.engines import engine_named
from editclevr_hf.scenes.edits import NO_EDIT
from editclevr_hf.specs.feasibility import check_feasible
from editclevr_hf.specs.spec import PAIRS, PLUS, Spec, built_in

MAX_SCALE, MAX_ROWS = 100, 4_000_000


def scaled_size(size: int, scale: float) -> int:
    if not 0 < scale <= MAX_SCALE:
        raise InputError(f"scale must be above 0 and at most {MAX_SCALE}, not {scale}")
    if size * scale > MAX_ROWS:
        raise InputError(f"a split has at most {MAX_ROWS:,} rows, not {size:,} times {scale}")
    return math.ceil(size * Fraction(str(scale)))  # in floats, 0.07 * 10000 rounds up to 701


def build(
    directory: StrPath,
    *,
    benchmark: str = PAIRS,
    spec: Spec | StrPath | None = None,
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
    """Render the rows that `directory` lacks.

    Args:
        directory: The dataset's folder.
        benchmark: "editclevr", "editclevr_plus", "editclevr_tex" or "clevrtex".
        spec: A `Spec` or its file, in place of the benchmark's. A folder keeps its spec, so later
            builds there need it only if it has changed.
        engine: "cycles" or "fast".
        scale: Multiplies every split's size.
        splits: Builds only these, and replaces them if they were made with other settings.
        seed: Decides the scenes.
        samples: Per pixel; by default the engine's own.
        like_paper: Shared noise and `noop_jitter`, as in the authors' generator.
        noise: Whether a pair's frames have "shared" or "fresh" render noise; by default the spec's.
        noop_jitter: Moves the camera and the lights in no-edit pairs.
        device: For Cycles: "cpu", "gpu" or one such as "gpu:1". By default the workers take the
            GPUs in turn, one each.
        workers: The number of render processes; by default enough to fill the machine.
        shard: (i, n) does the i-th of n shares of the work; the last to finish packs the splits.
        ray: The address of a Ray cluster to render on.

    Returns:
        The number of rows in each finished split.
    """
    folder, renderer = Folder(directory), engine_named(engine)
    samples, seed = renderer.checked_samples(samples), whole_number("seed", seed)
    workers, choice = whole_number("workers", workers, 1), renderer.checked_device(device)
    if not 0 <= shard[0] < shard[1]:
        raise InputError(f"shard I/N needs 0 <= I < N, not {shard[0]}/{shard[1]}")
    chosen = _spec_for(folder, benchmark, spec)
    kind = ROW_KINDS[chosen.task]
    if chosen.task != "objects" and (like_paper or noise not in (None, "fresh")):
        raise InputError(f"{kind.title} has no pairs, so noise and like-paper do not apply")
    if any(split.imported for split in folder.manifest.of(chosen.benchmark).values()):
        raise InputError(f"{directory} holds the authors' release; build into another folder")

    requests = {}
    for name in chosen.splits_named(splits):
        settings = Settings.of_split(
            chosen,
            name,
            engine,
            seed,
            samples,
            noise=noise,
            like_paper=like_paper,
            noop_jitter=noop_jitter,
        )
        size = scaled_size(chosen.splits[name].size, scale)
        requests[name] = SplitRequest(chosen, name, size, settings, replace=bool(splits))
        if (
            settings.noise == "shared"
            and NO_EDIT in chosen.edits_of(name)
            and not settings.noop_jitter
        ):
            logger.warning(
                f"With shared noise alone, a no-edit pair of {name} is one frame twice, so NED "
                "is 0 for every model. --like-paper also moves the camera and the lights."
            )
    folder.require_one_spec(chosen, requests if splits else ())
    check_feasible(chosen)

    usual_rows = int(renderer.rows_per_job * min(1, renderer.default_samples / samples))
    jobs = [
        RenderJob(chosen, name, rows, cast(Settings, request.settings), choice)
        for name, request in requests.items()
        for rows in _runs_of_rows(folder, request, request.rows_within(usual_rows), shard)
    ]
    left = Counter(job.split for job in jobs)
    for name in [name for name in requests if not left[name]]:
        folder.publish(requests[name])
    if jobs:
        done = run_on_ray(jobs, renderer, ray) if ray else run_locally(jobs, renderer, workers)
        announced = set()
        with progress_bar("Rendering", sum(len(job.rows) for job in jobs), kind.unit) as bar:
            for job, rows, description in done:
                if description not in announced:
                    announced.add(description)
                    logger.info(f"Rendering with {description}.")
                folder.save(requests[job.split], job.rows.start, rows, description)
                bar.update(len(rows))
                left[job.split] -= 1
                if not left[job.split]:
                    folder.publish(requests[job.split])
    return finish(folder, list(requests.values()))


def _spec_for(folder: Folder, benchmark: str, given: Spec | StrPath | None) -> Spec:
    if given is None:
        return folder.manifest.spec(built_in(benchmark).benchmark)
    spec = Spec.load(given)
    if benchmark not in (PAIRS, spec.benchmark):
        raise InputError("give a benchmark or a spec, not both")
    stored = folder.manifest.spec(spec.benchmark) if folder.manifest.of(spec.benchmark) else spec
    return spec.with_columns(first_release=stored.first_release_columns)


def _runs_of_rows(
    folder: Folder, request: SplitRequest, step: int, shard: tuple[int, int]
) -> Iterator[range]:
    """Cut the missing rows along a fixed grid, so that shares agree whenever they start."""
    offset = list(request.spec.splits).index(request.split)
    for gap in folder.missing(request):
        for cell in range(gap.start // step, math.ceil(gap.stop / step)):
            if (cell + offset) % shard[1] == shard[0]:
                yield range(max(gap.start, cell * step), min(gap.stop, (cell + 1) * step))


def _warn_of_probes(folder: Folder, manifest: Manifest) -> None:
    engines = {split.settings.engine for split in manifest.of(PLUS).values()}
    if not (train := manifest.of(PAIRS).get(str(manifest.spec(PAIRS).train_split))):
        logger.warning(
            f"{PLUS} is scored with the probes of EditCLEVR's train split. Add that with "
            f"`editclevr build {folder.path} --engine {min(engines)} --like-paper --split train`."
        )
    elif others := engines - {train.settings.engine}:
        logger.warning(
            f"The probes of {PLUS} are fitted on frames of the engine {train.settings.engine}, "
            f"and its own are of {min(others)}, which changes its scores."
        )


def finish(folder: Folder, requests: Sequence[SplitRequest]) -> dict[str, int]:
    """Say where the folder differs from what was ordered, and return the finished splits' sizes."""
    stored, sizes = folder.manifest.splits, {}
    for request in requests:
        split = stored.get(request.split)
        if not split or split.settings != request.settings or split.rows < request.size:
            logger.info(f"{request.split} waits for the other shards of this build.")
            continue
        sizes[request.split] = split.rows
        if split.rows > request.size:
            logger.info(f"{request.split} already has {split.rows} rows, and keeps them all.")
        for name in [name for name, shards in split.subsets.items() if not shards]:
            logger.warning(
                f"{request.split} is too small to hold a row of {name}, so that config is left out."
            )
    benchmark, manifest = requests[0].spec.benchmark, folder.manifest
    kinds = {
        f"engine {split.settings.engine} with {split.settings.noise} noise"
        for split in manifest.of(benchmark).values()
    }
    if benchmark in (PAIRS, PLUS) and manifest.of(PLUS):
        _warn_of_probes(folder, manifest)
    if len(kinds) > 1:
        logger.warning(
            f"{folder.path} now mixes {' and '.join(sorted(kinds))}, which changes its scores."
        )
    refresh_registration(folder.path)
    return sizes
