"""Render rows in worker processes, on this machine or on a Ray cluster.

Workers only return rows. The caller does all the writing, so a cluster needs no shared disk.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import loky

from editclevr_hf.data import image_rows, pair_rows
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.schema import ImageRow, PairRow
from editclevr_hf.errors import EditCLEVRError, InputError, needs_extra
from editclevr_hf.progress import logger
from editclevr_hf.render.devices import DeviceChoice
from editclevr_hf.render.engines import Engine, engine_named
from editclevr_hf.specs.spec import Spec

_ROW_MAKERS: dict[str, Callable[..., PairRow | ImageRow]] = {
    "objects": pair_rows.make_row,
    "answers": image_rows.make_row,
}
_MAX_CRASHES = 3
_WORKER_NUMBER = "EDITCLEVR_WORKER"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerCrash(EditCLEVRError):
    pass


@dataclass(frozen=True)
class RenderJob:
    spec: Spec
    split: str
    rows: range
    settings: Settings
    device: DeviceChoice


Done = tuple[RenderJob, list[PairRow | ImageRow], str]  # the last is the renderer's description


def perform(job: RenderJob) -> Done:
    device = replace(job.device, worker=int(os.environ.get(_WORKER_NUMBER, 0)))
    renderer = engine_named(job.settings.engine).open(job.settings.samples, device)
    make_row = _ROW_MAKERS[job.spec.task]
    rows = [make_row(job.spec, job.split, index, job.settings, renderer) for index in job.rows]
    return job, rows, renderer.description


def core_count() -> int:
    return int(loky.cpu_count())


@contextmanager
def process_pool(workers: int) -> Iterator[Any]:
    # loky, unlike multiprocessing, does not import the caller's script again in each worker.
    started = loky.backend.get_context().SimpleQueue()
    started.put(0)
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(os.getpid(), started), env=_ONE_THREAD
    )
    try:
        yield pool
    except loky.BrokenProcessPool:
        raise WorkerCrash("a worker process was killed, most often for lack of memory") from None
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(parent: int, started: Any) -> None:
    """Take the next number, which picks a GPU, and die with the parent."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    started.put((number := started.get()) + 1)
    os.environ[_WORKER_NUMBER] = str(number)


def run_locally(jobs: Sequence[RenderJob], engine: Engine, workers: int | None) -> Iterator[Done]:
    """Yield jobs as they finish. The pool is replaced when it is old, or if a worker crashes."""
    workers = workers or max(1, core_count() // engine.cores_per_worker)
    waiting, crashes = deque(jobs), 0
    while waiting:
        running: dict[Future[Done], RenderJob] = {}
        allowance = engine.jobs_per_worker * workers
        try:
            with process_pool(min(workers, len(waiting))) as pool:
                while running or (waiting and allowance):
                    while waiting and allowance and len(running) < 4 * workers:
                        running[pool.submit(perform, waiting[0])] = waiting[0]
                        waiting.popleft()
                        allowance -= 1
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield future.result()
                        del running[future]
                        crashes = 0
        except WorkerCrash as error:
            if (crashes := crashes + 1) == _MAX_CRASHES:
                raise EditCLEVRError(f"render workers keep crashing: {error}") from None
            logger.warning("A render worker crashed; starting new ones.")
            waiting.extendleft(reversed(running.values()))


def run_on_ray(jobs: Sequence[RenderJob], engine: Engine, address: str) -> Iterator[Done]:
    with needs_extra("ray"):
        import ray

    if jobs[0].device.index is not None:
        raise InputError("Ray gives each worker a GPU; choose the device gpu, without a number")
    wants_gpu = engine.uses_gpu and jobs[0].device.kind != "cpu"
    ours = not ray.is_initialized()
    try:
        ray.init(address, ignore_reinit_error=True, logging_level="warning")
    except (ConnectionError, ValueError) as error:
        raise EditCLEVRError(f"cannot reach a Ray cluster at {address}: {error}") from None
    try:
        largest_node = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
        remote = ray.remote(
            num_cpus=max(1, min(engine.cores_per_worker, largest_node)),
            num_gpus=int(wants_gpu and "GPU" in ray.cluster_resources()),
            max_calls=engine.jobs_per_worker,
            max_retries=_MAX_CRASHES,
        )(perform)
        waiting, running = deque(jobs), list[Any]()
        while waiting or running:
            # Results are large: keep only as many on their way as keeps the cluster busy.
            while waiting and len(running) < 2 * ray.cluster_resources().get("CPU", 1):
                running.append(remote.remote(waiting.popleft()))
            [finished], running = ray.wait(running)
            yield ray.get(finished)
    except ray.exceptions.RayError as error:
        raise EditCLEVRError(f"a Ray task failed: {error}") from None
    finally:
        if ours:
            ray.shutdown()
