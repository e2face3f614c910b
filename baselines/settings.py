"""What the baseline scripts share: their options, and encoding once to score in several ways.

Each script runs the paper's sizes and recipes, or with --reduced those of docs/baseline_results.md.
All of them resume, and keep a submission that is of the same data, sizes and weights.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.limits import limits_by_split
from editclevr_hf.tasks.objects.encoders import details_of, name_of

LINEAR: dict[str, Any] = {}
NO_PAIRS = dict.fromkeys(("editclevr", "editclevr_plus", "editclevr_tex"), 0)
MLP, SOFT = {"probe": "mlp"}, {"matching": "soft"}


def parse(
    description: str | None, models: Sequence[str], **more: dict[str, Any]
) -> argparse.Namespace:
    """`more` holds the script's own options, as the arguments of `add_argument`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="a built folder, or a Hub id")
    parser.add_argument("--model", dest="models", action="append", choices=models)
    parser.add_argument("--reduced", action="store_true", help="sizes and recipes for a CPU")
    parser.add_argument("--recipe", help="for slot models (default: paper, or small if reduced)")
    parser.add_argument("--precision", help="bfloat16 is fast on recent CPUs too")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="submissions and weights")
    parser.add_argument("--results", type=Path, default=Path("runs/results"))
    for name, arguments in more.items():
        parser.add_argument(f"--{name}", **arguments)
    options = parser.parse_args()
    options.models = options.models or models
    return options


def limits(train: int, known: int, core: int | None, no_edit: int) -> dict[str, int | None]:
    """Only the suites of the paper's Table 1. `None` takes all."""
    probes = {"train": train, "val": train // 20}
    tests = {"test_id": known, "cogent_ood_core": core, "test_noop": no_edit}
    return {**NO_PAIRS, **probes, **tests}


SLOT_LIMITS, SAM2_LIMITS = limits(1000, 300, 200, 100), limits(60, 30, 12, 6)
CPU_RECIPE_LIMITS = limits(1000, 500, 200, 100)


def measure(
    name: str,
    make_encoder: Callable[[], Any],
    options: argparse.Namespace,
    reduced_limits: dict[str, int | None],
    scorings: Sequence[dict[str, Any]],
) -> None:
    submission = options.work / f"{name}{'-reduced' * options.reduced}.submission"
    encoder, sizes = make_encoder(), reduced_limits if options.reduced else {}
    manifest = open_source(options.data).manifest
    digests, counts = manifest.digests("editclevr"), limits_by_split(sizes, manifest, "editclevr")
    wanted = Header(name_of(encoder), digests, counts, details_of(encoder))
    if not submission.exists() or read_header(submission) != wanted:
        ec.encode(encoder, options.data, submission, limits=sizes)
    for scoring in scorings:
        # On all 10,000 training frames, "auto" is the paper's C = 1.
        result = ec.score(submission, options.data, probe_c="auto", **scoring)
        result.save(options.results / f"{'-'.join([name, *scoring.values()])}.json")
        print(result, end="\n\n", flush=True)
