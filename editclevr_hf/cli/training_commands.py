"""Commands that train models."""

from typing import Any

import editclevr_hf as ec
from editclevr_hf.cli.options import add_dataset, add_precision, command


def add_to(commands: Any) -> None:
    add = command(commands, "train", train, "train a slot model, resumably")
    add("model", metavar="MODEL", help="slot-attention, dinosaur or dinosaurv2")
    _add_shared(add)
    add("-o", "--output", metavar="DIR", help="default: runs/MODEL")
    add("--variant", help="train on this CLEVRTex variant, such as super_easy")
    add("--backbone", metavar="CHECKPOINT", help="in place of the recipe's")
    add("--frames", type=int, metavar="N", help="use the first N training images")


def _add_shared(add: Any) -> None:
    add_dataset(add, "--data")
    add("--recipe", choices=("paper", "small"), help="default: paper; small suits a CPU")
    add("--steps", type=int, metavar="N", help="stretch the recipe's schedule to N steps")
    add("--batch-size", type=int, metavar="N", help="over all GPUs (default: the recipe's)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_precision(add)
    add("--cache", metavar="DIR", help="for frozen features (default: in the Hub cache)")


def train(**options: Any) -> None:
    print(ec.train(**options))
