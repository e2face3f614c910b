"""Arguments that several commands share. Those left out keep the Python function's default."""

import argparse
from collections.abc import Callable
from typing import Any


def command(commands: Any, name: str, handler: Callable[..., Any], summary: str) -> Any:
    """Add a command, and return the function that adds an argument to it."""
    parser = commands.add_parser(
        name, help=summary, description=summary, argument_default=argparse.SUPPRESS
    )
    parser.set_defaults(handler=handler)
    return parser.add_argument


def add_dataset(add: Any, flag: str = "data") -> None:
    # argparse refuses `required` for a positional argument.
    required = {"required": True} if flag.startswith("-") else {}
    add(flag, metavar="DIR", help="a built folder, or a Hub id", **required)
    add("--revision", help="a branch, tag or commit of a Hub dataset")


def add_splits(add: Any, summary: str) -> None:
    add("--split", dest="splits", action="append", metavar="NAME", help=f"{summary}; may repeat")


def add_device(add: Any) -> None:
    add("--device", metavar="D", help="cpu, cuda, cuda:1 or mps (default: the GPU, if any)")
    add(
        "--precision",
        choices=("auto", "float32", "bfloat16", "float16"),
        help="default: half on CUDA, else float32; auto also takes bfloat16 on CPUs that have it",
    )


def add_hardware(add: Any) -> None:
    add_device(add)
    add("--compile", action="store_true", help="run the model through torch.compile")


def add_protocol(add: Any) -> None:
    add("--protocol", choices=("paper", "authors"), help="default: paper")
    add("--matching", choices=("iou", "strict", "soft"), help="default: iou; the paper's is strict")
    add("--probe", choices=("linear", "mlp", "additive"), help="default: linear")
    add(
        "--probe-on",
        choices=("train", "all"),
        help="default: train; all is a ceiling, whose probes see the held-out combinations",
    )
    add("--probe-c", type=probe_c, metavar="C|auto", help="default: auto, which is 1 at full size")
    add_limits(add)


def add_limits(add: Any) -> None:
    add(
        "--limit",
        dest="limits",
        type=limit,
        action="append",
        metavar="SPLIT=N",
        help="use N rows of a split, suite or benchmark, or `all`; may repeat",
    )
    add("--json", dest="as_json", action="store_true", help="print the result file, not a table")


def layer_choice(text: str) -> int | str:
    """Read a layer's number, or `all`."""
    return "all" if text.strip().lower() == "all" else int(text)


def probe_c(text: str) -> float | str:
    return "auto" if text.lower() == "auto" else float(text)


def limit(text: str) -> tuple[str, int | None]:
    name, count = text.split("=")
    return name.strip(), None if count.strip() == "all" else int(count)


def shard(text: str) -> tuple[int, int]:
    index, count = text.split("/")
    return int(index), int(count)
