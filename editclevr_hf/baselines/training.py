"""The one training loop. Under `accelerate launch`, it runs on several GPUs.

A step's batch, learning rate and random numbers follow from the seed and the step's number, so
a run that is killed and resumed ends with the very weights of one that was not.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from accelerate import Accelerator
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader

from editclevr_hf.baselines.checkpoints import Checkpointed
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.runs import Log, Run
from editclevr_hf.baselines.schedule import Schedule
from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.progress import progress_bar, say
from editclevr_hf.scenes.seeds import digest_of

_STEPS_PER_ENTRY = 50
_SECONDS_PER_SAVE = 60
_GPU_LOADERS = 4


@dataclass(frozen=True)
class Examples:
    """`load` turns example numbers into the keyword arguments of the model's `forward`."""

    count: int
    load: Callable[[NDArray[Any]], Mapping[str, Tensor]]

    def __getitem__(self, indices: NDArray[Any]) -> Mapping[str, Tensor]:
        return self.load(indices)


@contextmanager
def seeded(*name: object) -> Iterator[None]:
    """Seed torch for a while, and then give the caller its random state back."""
    with torch.random.fork_rng([torch.cuda.current_device()] if torch.cuda.is_available() else []):
        torch.manual_seed(int(digest_of(*name)[:15], 16))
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
) -> Log:
    """Minimise the model's `loss`. What `inspect(step, log)` says of a checkpoint is logged."""
    accelerator = Accelerator()
    rank, processes = accelerator.process_index, accelerator.num_processes
    if schedule.batch_size % processes:
        raise InputError(f"{processes} processes cannot share batches of {schedule.batch_size}")
    model.to(accelerator.device)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    scaler = torch.GradScaler(hardware.device.type, enabled=hardware.precision == "float16")
    log = run.restore(model, optimizer, scaler)
    done = log[-1]["step"] if log else 0
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        run.claim()
        if done:
            say(f"{run.folder} has done {done} of {schedule.steps} steps.")
        else:
            run.save(model, optimizer, scaler, log)

    on_gpu = accelerator.device.type == "cuda"
    loader: DataLoader[Any] = DataLoader(
        examples,  # type: ignore[arg-type]
        batch_size=None,
        sampler=(batch[rank::processes] for batch in schedule.batches(examples.count, seed, done)),
        num_workers=_GPU_LOADERS * on_gpu,
        pin_memory=on_gpu,
    )
    network, losses, saved_at = accelerator.prepare(model.train()), [], time.monotonic()
    with progress_bar("Training", schedule.steps, "steps", done, shown=rank == 0) as bar:
        for step, batch in enumerate(loader, start=done + 1):
            inputs = {k: v.to(accelerator.device, non_blocking=True) for k, v in batch.items()}
            with seeded("step", seed, step, rank), hardware.autocast():
                loss = network(**inputs)["loss"]
            accelerator.backward(scaler.scale(loss))
            _update(model, optimizer, scaler, schedule, step)
            losses.append(loss.detach())
            bar.update()
            if step % _STEPS_PER_ENTRY and not schedule.is_checkpoint(step):
                continue
            mean, losses = accelerator.reduce(torch.stack(losses).mean(), "mean").item(), []
            if not math.isfinite(mean):
                raise EditCLEVRError(f"the loss is {mean} at step {step}; the last save is kept")
            log.append({"step": step, "loss": mean, "learning_rate": schedule.rate(step)})
            bar.set_postfix(loss=f"{mean:.4g}", refresh=False)
            if accelerator.is_main_process:
                if schedule.is_checkpoint(step):
                    model.eval()
                    with torch.no_grad(), hardware.autocast():
                        log[-1] |= inspect(step, log)
                    model.train()
                if schedule.is_checkpoint(step) or time.monotonic() > saved_at + _SECONDS_PER_SAVE:
                    run.save(model, optimizer, scaler, log)
                    saved_at = time.monotonic()
    accelerator.wait_for_everyone()
    model.eval()
    return log


def _update(
    model: Checkpointed, optimizer: torch.optim.Adam, scaler: Any, schedule: Schedule, step: int
) -> None:
    if schedule.clip_norm:
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), schedule.clip_norm)
    optimizer.param_groups[0]["lr"] = schedule.rate(step)
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
