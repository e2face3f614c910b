"""Write a checkpoint of each model and option, and a run that was stopped halfway."""

import contextlib
import shutil
from pathlib import Path
from unittest import mock

import torch
from released.tiny_models import TINY_SLOTS, checkpoint_output, train_tiny_slots

from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.vqa.compact import CompactVqaTransformer

WORDS = ["is", "there", "a", "cube"]


def write_runs():
    save = Run.save

    def stop_halfway(run, model, optimization, log):
        save(run, model, optimization, log)
        if len(log) == 2:
            raise KeyboardInterrupt

    train_tiny_slots("shared-noise", "slot-attention", "cpu")
    with mock.patch.object(Run, "save", stop_halfway), contextlib.suppress(KeyboardInterrupt):
        train_tiny_slots("shared-noise", "unfinished-run", "cpu")
    for name in ("slot-attention", "unfinished-run"):
        shutil.rmtree(Path(name, "masks"))


def untrained_models():
    torch.manual_seed(0)
    slots = {"width": 8, "decoder_width": 8}
    vqa = {"layers": 1, "heads": 2, "width": 8}
    return {
        "slot-attention-plain": SlotAutoencoder(**TINY_SLOTS),
        "dinosaur-queries": Dinosaur("any", 4, 8, **slots, layer=1, queries=True),
        "dinosaur-centred": Dinosaur("any", 4, 8, **slots, anchored=True, centred=True),
        "compact-vqa-patches": CompactVqaTransformer(WORDS, 4, **vqa, z_scored=True, patches=True),
        "compact-vqa-resized": CompactVqaTransformer(WORDS, 4, resize=(2, 8), **vqa),
        "compact-vqa-blind": CompactVqaTransformer(WORDS, **vqa),
    }


def write_checkpoints():
    """Write the checkpoints, and return what each computes."""
    write_runs()
    models = untrained_models()
    for name, model in models.items():
        # Statistics start as 0 and 1, where an output would not show that they failed to load.
        for tensor in model.state_dict().values():
            tensor += 0.1 * torch.rand_like(tensor)
        model.save_pretrained(name)
        Path(name, "README.md").unlink()
    return {name: checkpoint_output(Path(name)) for name in ["slot-attention", *models]}
