"""What the baseline scripts share: their options, and encoding once to score in several ways.

Each script runs the paper's sizes and recipes, or with --reduced those of docs/baseline_results.md.
All of them resume, and keep a submission that is of the same data, sizes and weights.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.limits import limits_by_split
from editclevr_hf.tasks.objects.encoders import details_of, name_of

# The paper's ways of scoring, by what each adds to a result's file name.
LINEAR = "", {"matching": "strict"}
MLP = "-mlp", {"matching": "strict", "probe": "mlp"}
SOFT = "-soft", {"matching": "soft"}
NO_PAIRS = dict.fromkeys(("editclevr", "editclevr_plus", "editclevr_tex"), 0)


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
    scorings: Sequence[tuple[str, Mapping[str, Any]]],
) -> None:
    stem = f"{name}-reduced" if options.reduced else name
    submission = options.work / f"{stem}.submission"
    encoder, sizes = make_encoder(), reduced_limits if options.reduced else {}
    manifest = open_source(options.data).manifest
    digests, counts = manifest.digests("editclevr"), limits_by_split(sizes, manifest, "editclevr")
    wanted = Header(name_of(encoder), digests, counts, details_of(encoder), seed=0)
    if not submission.exists() or read_header(submission) != wanted:
        ec.encode(encoder, options.data, submission, limits=sizes)
    for suffix, scoring in scorings:
        result = ec.score(submission, options.data, **scoring)
        result.save(options.results / f"{name}{suffix}.json")
        print(result, end="\n\n", flush=True)
