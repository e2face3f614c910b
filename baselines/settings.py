"""What the baseline scripts share: their options, and encoding once to score in several ways.

Each script runs the paper's sizes and recipes, or with --reduced those of docs/baseline_results.md.
All of them resume, and keep a submission that is of the same data, sizes and weights.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.specs.spec import BENCHMARKS_OF_PAIRS
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.limits import limits_by_split
from editclevr_hf.tasks.objects.encoders import details_of, name_of


class Scoring(NamedTuple):
    """One way to score a submission."""

    suffix: str  # of the result's file name
    arguments: Mapping[str, Any]  # of `ec.score`


# The paper's ways of scoring.
LINEAR = Scoring("", {"matching": "strict"})
MLP = Scoring("-mlp", {"matching": "strict", "probe": "mlp"})
SOFT = Scoring("-soft", {"matching": "soft"})

# Limits that leave out every pair. A script adds the splits and suites that it wants.
NO_PAIRS: dict[str, int | None] = dict.fromkeys(BENCHMARKS_OF_PAIRS, 0)
TRAIN_PAIRS_PER_VAL_PAIR = 20
# The paper's SigLIP 2 takes 384 pixels, and three times as long.
SMALL_SIGLIP2 = "google/siglip2-base-patch16-224"


def parse(
    description: str | None, models: Sequence[str], **own_options: dict[str, Any]
) -> argparse.Namespace:
    """Parse a baseline script's command line.

    Args:
        description: What --help says of the script.
        models: The choices of --model. Without that option, all of them are run.
        own_options: The script's own options, each with its arguments for `add_argument`.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="a built folder, or a Hub id")
    parser.add_argument("--model", dest="models", action="append", choices=models)
    parser.add_argument("--reduced", action="store_true", help="sizes and recipes for a CPU")
    parser.add_argument("--recipe", help="for slot models (default: paper, or cpu if reduced)")
    parser.add_argument("--precision", help="bfloat16 is fast on recent CPUs too")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="submissions and weights")
    parser.add_argument("--results", type=Path, default=Path("runs/results"))
    for name, arguments in own_options.items():
        parser.add_argument(f"--{name}", **arguments)
    options = parser.parse_args()
    if not options.models:
        options.models = models
    return options


def limits(train: int, test_id: int, core: int | None, no_edit: int) -> dict[str, int | None]:
    """Return limits that take so many pairs for the probes and for each suite of Table 1.

    The other suites get none. `core` is for OOD-core, of which `None` takes every pair.
    """
    return {
        **NO_PAIRS,
        "train": train,
        "val": train // TRAIN_PAIRS_PER_VAL_PAIR,
        "test_id": test_id,
        "cogent_ood_core": core,
        "test_noop": no_edit,
    }


SLOT_LIMITS = limits(train=1000, test_id=300, core=200, no_edit=100)
SAM2_LIMITS = limits(train=400, test_id=100, core=60, no_edit=0)
CPU_RECIPE_LIMITS = limits(train=1000, test_id=500, core=200, no_edit=100)


def dinosaur_on_a_cpu(options: argparse.Namespace) -> Path:
    """Train DINOSAUR by its CPU recipe, unless that is done already, and return its folder."""
    folder: Path = options.work / "dinosaur-cpu-seed0"
    ec.train("dinosaur", options.data, folder, recipe="cpu", precision=options.precision)
    return folder


def measure(
    name: str,
    make_encoder: Callable[[], Any],
    options: argparse.Namespace,
    reduced_limits: dict[str, int | None],
    scorings: Sequence[tuple[str, Mapping[str, Any]]],
) -> None:
    """Encode the data, unless that is done already, and save and print each scoring's result."""
    submission = encoded(name, make_encoder(), options, reduced_limits)
    for suffix, arguments in scorings:
        result = ec.score(submission, options.data, **arguments)
        result.save(options.results / f"{name}{suffix}.json")
        print(result, end="\n\n", flush=True)


def encoded(
    name: str, encoder: Any, options: argparse.Namespace, reduced_limits: dict[str, int | None]
) -> Path:
    """Encode the data, unless that is done already, and return the submission.

    `reduced_limits` apply only with --reduced; otherwise every pair is encoded.
    """
    if options.reduced:
        submission = options.work / f"{name}-reduced.submission"
        pair_limits = reduced_limits
    else:
        submission = options.work / f"{name}.submission"
        pair_limits = {}
    if not _is_up_to_date(submission, encoder, options.data, pair_limits):
        ec.encode(encoder, options.data, submission, limits=pair_limits)
    return Path(submission)


def _is_up_to_date(
    submission: Path, encoder: Any, data: str, pair_limits: dict[str, int | None]
) -> bool:
    """Tell whether a submission exists, and is of this encoder, this data and these limits."""
    if not submission.exists():
        return False
    manifest = open_source(data).manifest
    digests = manifest.digests("editclevr")
    split_limits = limits_by_split(pair_limits, manifest, "editclevr")
    name, details = name_of(encoder), details_of(encoder)
    wanted = Header(name, digests, split_limits, details, seed=0, task="objects")
    return read_header(submission) == wanted
