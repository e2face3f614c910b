"""The one training loop. Under `accelerate launch` or `torchrun`, it runs on several GPUs.

A step's batch, learning rate and random numbers follow from the seed and the step's number, so
a run that is killed and resumed ends with the very weights of one that was not.

accelerate only sets the processes up. Its `Accelerator` would add its own mixed precision to
that of `Hardware`, and scale the loss a second time.
"""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from accelerate import PartialState
from numpy.typing import NDArray
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from editclevr_hf.baselines.checkpoints import Checkpointed
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.optimization import Optimization
from editclevr_hf.baselines.runs import Log, Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.prefetch import prefetched
from editclevr_hf.progress import logger, progress_bar
from editclevr_hf.scenes.seeds import digest_of

STEPS_PER_ENTRY = 50  # of the log
_SECONDS_PER_SAVE = 60
# `accelerate launch` also passes "no" where the user has configured nothing.
_ACCELERATE_PRECISIONS = {"no": None, "bf16": "bfloat16", "fp16": "float16"}


@dataclass(frozen=True)
class Examples:
    """What a model is trained on.

    Attributes:
        count: The number of examples.
        load: Turns example numbers into the keyword arguments of the model's `forward`.
        batches: Given the number of steps that are done, yields the example numbers of each
            later step. By default, the steps go through shuffled epochs.
    """

    count: int
    load: Callable[[NDArray[Any]], Mapping[str, Tensor]]
    batches: Callable[[int], Iterator[NDArray[Any]]] | None = None


def join_processes(precision: str | None, device: str | None) -> Hardware:
    """Join the other launched processes, if any, and return this one's hardware.

    Each process gets a GPU of its own. Without a `precision`, accelerate's setting is taken.
    """
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        if ":" in str(device):
            raise InputError(f"several processes cannot share {device}; name no number")
        if not device and os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("true", "1"):
            device = "cpu"
        PartialState(cpu=Hardware.best(device=device).device.type == "cpu")
    return Hardware.best(precision or _accelerates_precision(), device)


def _accelerates_precision() -> str | None:
    configured = os.environ.get("ACCELERATE_MIXED_PRECISION", "no").lower()
    if configured not in _ACCELERATE_PRECISIONS:
        raise InputError(
            f"cannot train in {configured}, which accelerate is set to; choose a --precision"
        )
    return _ACCELERATE_PRECISIONS[configured]


def rank_and_processes() -> tuple[int, int]:
    """Return this process's number, from 0, and how many processes train together."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


@contextmanager
def seeded(*name: object, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch on the CPU and on `device` for a while, and then restore the caller's state."""
    number = int(digest_of(*name)[:15], 16)
    gpus = [device] if device and device.type != "cpu" else []
    with torch.random.fork_rng(gpus, device_type=gpus[0].type if gpus else "cuda"):
        torch.default_generator.manual_seed(number)
        if gpus:
            state = torch.Generator(gpus[0]).manual_seed(number).get_state()
            torch.get_device_module(gpus[0]).set_rng_state(state, gpus[0])
        yield


def fit(
    model: Checkpointed,
    examples: Examples,
    schedule: Schedule,
    run: Run,
    *,
    seed: int,
    hardware: Hardware,
    inspect: Callable[[int, Log], Mapping[str, Any]],
    compile: bool = False,
) -> Log:
    """Minimise the model's `loss`, from where `run` was last saved, and return the log.

    At each of the schedule's checkpoints, `inspect(step, log)` is called with the model in
    evaluation mode, and what it returns is added to that step's entry in the log.
    """
    rank, processes = rank_and_processes()
    is_main = rank == 0  # the only process that inspects, writes and prints
    if schedule.batch_size % processes:
        raise InputError(f"{processes} processes cannot share batches of {schedule.batch_size}")
    optimization = Optimization(model.to(hardware.device), schedule, hardware)
    with run.claimed() if is_main else nullcontext():
        _wait_for_all_processes()
        log = run.restore(model, optimization)
        done = log[-1]["step"] if log else 0
        _wait_for_all_processes()
        if is_main and done:
            logger.info(f"{run.folder} has done {done} of {schedule.steps} steps.")
        elif is_main:
            run.save(model, optimization, log)

        network = _wrap_for_training(model, compile)
        losses: list[Tensor] = []  # since the last entry in the log
        saved_at = time.monotonic()
        with progress_bar("Training", schedule.steps, "steps", done, shown=is_main) as bar:
            for step, batch in enumerate(_own_batches(examples, schedule, seed, done), done + 1):
                inputs = {name: hardware.move(value) for name, value in batch.items()}
                with seeded("step", seed, step, rank, device=hardware.device), hardware.autocast():
                    loss = network(**inputs)["loss"]
                optimization.step(loss, step)
                losses.append(loss.detach())
                bar.update()

                is_checkpoint = schedule.is_checkpoint(step)
                if not (is_checkpoint or step % STEPS_PER_ENTRY == 0):
                    continue
                mean_loss = _mean_loss(losses, step)
                losses.clear()
                log.append({"step": step, "loss": mean_loss, "learning_rate": schedule.rate(step)})
                bar.set_postfix(loss=f"{mean_loss:.4g}", refresh=False)
                if is_main and is_checkpoint:
                    model.eval()
                    with torch.no_grad(), hardware.autocast():
                        log[-1] |= inspect(step, log)
                    model.train()
                if is_main and (is_checkpoint or time.monotonic() > saved_at + _SECONDS_PER_SAVE):
                    run.save(model, optimization, log)
                    saved_at = time.monotonic()
        _wait_for_all_processes()
    model.eval()
    return log


def _wrap_for_training(model: Checkpointed, compile: bool) -> Any:
    network: Any = model.train()
    _, processes = rank_and_processes()
    if processes > 1:
        network = DistributedDataParallel(network)
    return torch.compile(network) if compile else network


def _own_batches(
    examples: Examples, schedule: Schedule, seed: int, done: int
) -> Iterator[Mapping[str, Tensor]]:
    """Load this process's share of each step after `done`, one step ahead."""
    rank, processes = rank_and_processes()
    if examples.batches:
        batches = examples.batches(done)
    else:
        batches = schedule.batches(examples.count, seed, done)
    return prefetched(examples.load(batch[rank::processes]) for batch in batches)


def _wait_for_all_processes() -> None:
    _, processes = rank_and_processes()
    if processes > 1:
        distributed.barrier()


def _mean_loss(losses: list[Tensor], step: int) -> float:
    """Average the losses over steps and processes. Only here does training wait for the device."""
    _, processes = rank_and_processes()
    total = torch.stack(losses).mean()
    if processes > 1:
        distributed.all_reduce(total)
    mean = total.item() / processes
    if not math.isfinite(mean):
        raise EditCLEVRError(f"the loss is {mean} at step {step}; the last save is kept")
    return mean
