"""Commands that train models."""

from typing import Any

import editclevr_hf as ec
from editclevr_hf.cli.imports import imported
from editclevr_hf.cli.options import add_dataset, add_precision, command


def add_to(commands: Any) -> None:
    add = command(commands, "train", train, "train a slot model, resumably")
    add("model", metavar="MODEL", help="slot-attention, dinosaur or dinosaurv2")
    _add_shared(add, "paper", "small", "anchored")
    add("-o", "--output", metavar="DIR", help="default: runs/MODEL")
    add("--variant", help="train on this CLEVRTex variant, such as super_easy")
    add("--backbone", metavar="CHECKPOINT", help="in place of the recipe's")
    add("--frames", type=int, metavar="N", help="use the first N training images")

    add = command(commands, "study", study, "train and score the VQA study's models, resumably")
    _add_shared(add, "paper", "small")
    add("-o", "--output", metavar="DIR", help="default: runs/study")
    repeats = {"action": "append", "metavar": "NAME"}
    add("--variant", dest="variants", help="default: all five; may repeat", **repeats)
    add("--representation", dest="representations", help="default: all; may repeat", **repeats)
    add("--depth", dest="depths", type=int, action="append", metavar="N", help="default: 2 and 5")
    add("--encoder", metavar="MODULE:NAME", help="your own, in DINOv2's place")
    add("--slot-steps", type=int, metavar="N", help="as --steps, for DINOSAURv2")


def _add_shared(add: Any, *recipes: str) -> None:
    add_dataset(add, "--data")
    add("--recipe", choices=recipes, help="default: paper; the others suit a CPU")
    add("--steps", type=int, metavar="N", help="stretch the recipe's schedule to N steps")
    add("--batch-size", type=int, metavar="N", help="over all GPUs (default: the recipe's)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_precision(add)
    add("--cache", metavar="DIR", help="for frozen features (default: in the Hub cache)")


def train(**options: Any) -> None:
    print(ec.train(**options))


def study(encoder: str | None = None, **options: Any) -> None:
    print(*ec.study(encoder=imported(encoder) if encoder else None, **options), sep="\n")
