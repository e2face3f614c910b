"""The one training loop. Under `accelerate launch` or `torchrun`, it runs on several GPUs.

A step's batch, learning rate and random numbers follow from the seed and the step's number, so
a run that is killed and resumed ends with the very weights of one that was not.

accelerate only sets the processes up. Its `Accelerator` would add the mixed precision of the
user's configuration to that of `Hardware`, and scale the loss a second time.
"""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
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

STEPS_PER_ENTRY = 50
_SECONDS_PER_SAVE = 60
_ACCELERATE_NAMES = {"bfloat16": "bf16", "float16": "fp16"}


@dataclass(frozen=True)
class Examples:
    """`load` turns example numbers into the keyword arguments of the model's `forward`.

    `batches(done)` gives the numbers for each step after `done`; by default, shuffled epochs.
    """

    count: int
    load: Callable[[NDArray[Any]], Mapping[str, Tensor]]
    batches: Callable[[int], Iterator[NDArray[Any]]] | None = None


def join_processes(precision: str | None, device: str | None) -> Hardware:
    """This process's hardware. Where several were launched, each gets a GPU of its own."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        if ":" in str(device):
            raise InputError(f"several processes cannot share {device}; name no number")
        asked = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("true", "1")
        device = device or ("cpu" if asked else None)
        PartialState(cpu=Hardware.best(device=device).device.type == "cpu")
    hardware = Hardware.best(precision, device)
    configured = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    if configured not in ("no", _ACCELERATE_NAMES.get(hardware.precision)):
        logger.warning(
            f"Training in {hardware.precision}: --precision decides, not accelerate's {configured}."
        )
    return hardware


def rank_and_processes() -> tuple[int, int]:
    several = distributed.is_available() and distributed.is_initialized()
    return (distributed.get_rank(), distributed.get_world_size()) if several else (0, 1)


@contextmanager
def seeded(*name: object, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch on the CPU and on `device` for a while, and then restore the caller's state."""
    number = int(digest_of(*name)[:15], 16)
    gpus = [device] if device and device.type != "cpu" else []
    with torch.random.fork_rng(gpus, device_type=gpus[0].type if gpus else "cuda"):
        torch.default_generator.manual_seed(number)
        for gpu in gpus:
            state = torch.Generator(gpu).manual_seed(number).get_state()
            torch.get_device_module(gpu).set_rng_state(state, gpu)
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
    """Minimise the model's `loss`. What `inspect(step, log)` says of a checkpoint is logged."""
    rank, processes = rank_and_processes()
    if schedule.batch_size % processes:
        raise InputError(f"{processes} processes cannot share batches of {schedule.batch_size}")
    optimization = Optimization(model.to(hardware.device), schedule, hardware)
    with nullcontext() if rank else run.claimed():
        _meet()
        log = run.restore(model, optimization)
        done = log[-1]["step"] if log else 0
        _meet()
        if done and not rank:
            logger.info(f"{run.folder} has done {done} of {schedule.steps} steps.")
        elif not rank:
            run.save(model, optimization, log)

        network: Any = model.train()
        if processes > 1:  # buffers never change in training
            network = DistributedDataParallel(network, broadcast_buffers=False)
        network = torch.compile(network) if compile else network
        batches = examples.batches or partial(schedule.batches, examples.count, seed)
        shares = (one[rank::processes] for one in batches(done))
        losses, saved_at = [], time.monotonic()
        with progress_bar("Training", schedule.steps, "steps", done, shown=not rank) as bar:
            for step, batch in enumerate(prefetched(map(examples.load, shares)), start=done + 1):
                inputs = {name: hardware.move(value) for name, value in batch.items()}
                with seeded("step", seed, step, rank, device=hardware.device), hardware.autocast():
                    loss = network(**inputs)["loss"]
                optimization.step(loss, step)
                losses.append(loss.detach())
                bar.update()
                is_checkpoint = schedule.is_checkpoint(step)
                if step % STEPS_PER_ENTRY and not is_checkpoint:
                    continue
                mean, losses = _mean(losses, step), []
                log.append({"step": step, "loss": mean, "learning_rate": schedule.rate(step)})
                bar.set_postfix(loss=f"{mean:.4g}", refresh=False)
                if is_checkpoint and not rank:
                    model.eval()
                    with torch.no_grad(), hardware.autocast():
                        log[-1] |= inspect(step, log)
                    model.train()
                if not rank and (is_checkpoint or time.monotonic() > saved_at + _SECONDS_PER_SAVE):
                    run.save(model, optimization, log)
                    saved_at = time.monotonic()
        _meet()
    model.eval()
    return log


def _meet() -> None:
    if rank_and_processes()[1] > 1:
        distributed.barrier()


def _mean(losses: list[Tensor], step: int) -> float:
    """The only place where training waits for the device."""
    total, processes = torch.stack(losses).mean(), rank_and_processes()[1]
    if processes > 1:
        distributed.all_reduce(total)
    if not math.isfinite(mean := total.item() / processes):
        raise EditCLEVRError(f"the loss is {mean} at step {step}; the last save is kept")
    return mean
