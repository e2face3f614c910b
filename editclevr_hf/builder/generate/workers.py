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
    "pairs": pair_rows.make_row,
    "images": image_rows.make_row,
}
_MAX_CRASHES = 3
_JOBS_IN_FLIGHT_PER_WORKER = 4
_JOBS_IN_FLIGHT_PER_RAY_CPU = 2
_WORKER_NUMBER = "EDITCLEVR_WORKER"  # the environment variable in which a worker keeps its number
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerCrash(EditCLEVRError):
    """A worker process died before it finished its work."""


@dataclass(frozen=True)
class RenderJob:
    """Some consecutive rows of a split, for one worker to render."""

    spec: Spec
    split: str
    rows: range
    settings: Settings
    device: DeviceChoice


# A finished job: the job itself, its rows, and the description of the renderer that made them.
Done = tuple[RenderJob, list[PairRow | ImageRow], str]


def perform(job: RenderJob) -> Done:
    """Render the rows of a job, in this process."""
    worker_number = int(os.environ.get(_WORKER_NUMBER, 0))
    device = replace(job.device, worker=worker_number)
    renderer = engine_named(job.settings.engine).open(job.settings.samples, device)
    make_row = _ROW_MAKERS[job.spec.row_kind]
    rows = [make_row(job.spec, job.split, index, job.settings, renderer) for index in job.rows]
    return job, rows, renderer.description


def core_count() -> int:
    """Count the cores that this process may use."""
    return int(loky.cpu_count())


@contextmanager
def process_pool(workers: int) -> Iterator[Any]:
    """Yield a pool of single-threaded worker processes, and kill them afterwards."""
    # loky, unlike multiprocessing, does not import the caller's script again in each worker.
    next_number = loky.backend.get_context().SimpleQueue()
    next_number.put(0)
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(os.getpid(), next_number), env=_ONE_THREAD
    )
    try:
        yield pool
    except loky.BrokenProcessPool:
        raise WorkerCrash("a worker process was killed, most often for lack of memory") from None
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(parent_pid: int, next_number: Any) -> None:
    """Give a new worker its number, which picks its GPU, and make it die with its parent.

    `next_number` is a queue that holds one number, so that no two workers get the same.
    """
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    number = next_number.get()
    next_number.put(number + 1)
    os.environ[_WORKER_NUMBER] = str(number)


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(1)
    os._exit(1)


def run_locally(jobs: Sequence[RenderJob], engine: Engine, workers: int | None) -> Iterator[Done]:
    """Render jobs in worker processes on this machine, and yield each as it finishes.

    A new pool takes over when a worker crashes, or when the old one has done the number of jobs
    that the engine allows.
    """
    if not workers:
        workers = max(1, core_count() // engine.cores_per_worker)
    max_running = _JOBS_IN_FLIGHT_PER_WORKER * workers
    waiting = deque(jobs)
    crashes_in_a_row = 0
    while waiting:
        running: dict[Future[Done], RenderJob] = {}
        jobs_left_for_pool = min(len(waiting), engine.jobs_per_worker * workers)
        try:
            with process_pool(min(workers, len(waiting))) as pool:
                while running or jobs_left_for_pool > 0:
                    while jobs_left_for_pool > 0 and len(running) < max_running:
                        # A broken pool fails to take the job, which must then stay waiting.
                        future = pool.submit(perform, waiting[0])
                        running[future] = waiting.popleft()
                        jobs_left_for_pool -= 1
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield future.result()
                        del running[future]
                        crashes_in_a_row = 0
        except WorkerCrash as error:
            crashes_in_a_row += 1
            if crashes_in_a_row == _MAX_CRASHES:
                raise EditCLEVRError(f"render workers keep crashing: {error}") from None
            logger.warning("A render worker crashed; starting new ones.")
            waiting = deque([*running.values(), *waiting])


def run_on_ray(jobs: Sequence[RenderJob], engine: Engine, address: str) -> Iterator[Done]:
    """Render jobs on the Ray cluster at `address`, and yield each as it finishes."""
    with needs_extra("ray"):
        import ray

    if jobs[0].device.index is not None:
        raise InputError("Ray gives each worker a GPU; choose the device gpu, without a number")
    wants_gpu = engine.uses_gpu and jobs[0].device.kind != "cpu"
    was_connected = ray.is_initialized()
    try:
        ray.init(address, ignore_reinit_error=True, logging_level="warning")
    except (ConnectionError, ValueError) as error:
        raise EditCLEVRError(f"cannot reach a Ray cluster at {address}: {error}") from None
    try:
        most_cpus_on_a_node = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
        use_gpu = wants_gpu and "GPU" in ray.cluster_resources()
        as_ray_task = ray.remote(
            num_cpus=max(1, min(engine.cores_per_worker, most_cpus_on_a_node)),
            num_gpus=1 if use_gpu else 0,
            max_calls=engine.jobs_per_worker,
            max_retries=_MAX_CRASHES,
        )
        remote_perform = as_ray_task(perform)
        waiting = deque(jobs)
        running: list[Any] = []
        while waiting or running:
            # Results are large: keep only as many on their way as keeps the cluster busy.
            max_running = _JOBS_IN_FLIGHT_PER_RAY_CPU * ray.cluster_resources().get("CPU", 1)
            while waiting and len(running) < max_running:
                running.append(remote_perform.remote(waiting.popleft()))
            [finished], running = ray.wait(running)
            yield ray.get(finished)
    except ray.exceptions.RayError as error:
        raise EditCLEVRError(f"a Ray task failed: {error}") from None
    finally:
        if not was_connected:
            ray.shutdown()
