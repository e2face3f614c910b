"""Commands that train models, and check that this machine can."""

import json
from dataclasses import asdict
from typing import Any

import editclevr_hf as ec
from editclevr_hf.cli.imports import imported
from editclevr_hf.cli.options import add_dataset, add_device, add_hardware, command


def add_to(commands: Any) -> None:
    """Add `train`, `study` and `doctor` to the parser's commands."""
    add = command(commands, "train", train, "train a slot model, resumably")
    add("model", metavar="MODEL", help="slot-attention, dinosaur or dinosaurv2")
    _add_shared(add, "paper", "cpu", "small", "anchored")
    add("-o", "--output", metavar="DIR", help="default: runs/MODEL")
    add("--variant", help="train on this CLEVRTex variant, such as super_easy, or on tex_id")
    add("--backbone", metavar="CHECKPOINT", help="in place of the recipe's")
    add("--layer", type=int, metavar="N", help="of the backbone, in place of the recipe's")
    add("--frames", type=int, metavar="N", help="train on a sample of N images")

    add = command(commands, "study", study, "train and score the VQA study's models, resumably")
    _add_shared(add, "paper", "cpu", "small")
    add("-o", "--output", metavar="DIR", help="default: runs/study")
    repeats = {"action": "append", "metavar": "NAME"}
    add("--variant", dest="variants", help="default: all five; may repeat", **repeats)
    add("--representation", dest="representations", help="default: all; may repeat", **repeats)
    add(
        "--depth",
        dest="depths",
        type=int,
        action="append",
        metavar="N",
        help="default: the recipe's",
    )
    add("--encoder", metavar="MODULE:NAME", help="your own, in DINOv2's place")
    add("--slot-steps", type=int, metavar="N", help="as --steps, for DINOSAURv2")

    add = command(commands, "doctor", doctor, "check that every model path works on this machine")
    add_device(add)
    add("--json", dest="as_json", action="store_true", help="print the findings as JSON")


def _add_shared(add: Any, *recipes: str) -> None:
    add_dataset(add, "--data")
    add("--recipe", choices=recipes, help="default: paper, which needs a GPU; on a CPU use cpu")
    add("--steps", type=int, metavar="N", help="stretch the recipe's schedule to N steps")
    add("--batch-size", type=int, metavar="N", help="over all GPUs (default: the recipe's)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_hardware(add)
    add("--force", action="store_true", help="start a recipe that would take weeks, or not learn")
    add("--cache", metavar="DIR", help="for frozen features (default: in the Hub cache)")


def doctor(as_json: bool = False, **options: Any) -> int:
    """Print what the checks found, and return the exit status."""
    from editclevr_hf.baselines.doctor.diagnosis import diagnose

    found = diagnose(**options)
    if as_json:
        print(json.dumps({"ok": found.ok, **asdict(found)}, indent=1))
    else:
        print(found)
    return 0 if found.ok else 1


def train(**options: Any) -> None:
    """Train a slot model, and print its folder."""
    print(ec.train(**options))


def study(encoder: str | None = None, **options: Any) -> None:
    """Run the study, and print the paths of its results."""
    for path in ec.study(encoder=imported(encoder) if encoder else None, **options):
        print(path)
