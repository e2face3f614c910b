"""`score` and `run`: the whole protocol in one call."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.results.outputs import save_result, submission_beside
from editclevr_hf.results.result import Result, require_replaceable
from editclevr_hf.specs.spec import PAIRS, PLUS
from editclevr_hf.tasks.limits import Limits, checked_limits, limits_by_split
from editclevr_hf.tasks.objects.encoders import Encoder, Oracle
from editclevr_hf.tasks.objects.encoding import write_encoded
from editclevr_hf.tasks.objects.options import Options, ProbeC
from editclevr_hf.tasks.objects.scorer import Scorer
from editclevr_hf.tasks.registry import noting_empty_splits, task_of


def score(
    submission: StrPath,
    data: Data,
    *,
    protocol: str = "paper",
    matching: str | None = None,
    probe: str = "linear",
    probe_c: ProbeC | None = None,
    limits: Limits | None = None,
    revision: str | None = None,
) -> Result:
    """Fit probes on a submission's training rows and score its test rows; or score replies.

    Args:
        submission: What `encode`, `ask` or `write_submission` wrote, or a file of replies.
        data: As for `run`, like `protocol`, `matching`, `probe`, `probe_c` and `revision`.
        limits: Add to, or replace, those that the submission was encoded with.

    Returns:
        The result, with every figure, its interval, and each pair's scores.
    """
    options, path = Options.checked(protocol, matching, probe, probe_c), Path(submission)
    source = open_source(data, revision)
    return task_of(path, source).score(path, source, options, checked_limits(limits))


def run(
    encoder: Encoder | Oracle,
    data: Data,
    *,
    model: str | None = None,
    submission: StrPath | None = None,
    protocol: str = "paper",
    matching: str | None = None,
    probe: str = "linear",
    probe_c: ProbeC | None = None,
    limits: Limits | None = None,
    batch_size: int = 16,
    seed: int = 0,
    revision: str | None = None,
) -> Result:
    """Encode a dataset, fit the probes, and score.

    Args:
        encoder: A function or a torch module, or an `Oracle`.
        data: A built folder, a Hub id, or pairs in a `Dataset` or a dict of them by split.
        model: The name in the result; by default the encoder's.
        submission: Where to keep the encoder's outputs, which also allows resuming. Without it,
            nothing is written to disk.
        protocol: "paper", or "authors" for their scorer's rules.
        matching: How masks are assigned to the true objects: "iou" (the default), or the EditCLEVR
            paper's "strict" or "soft". The protocol "authors" has "strict" as its default.
        probe: "linear" or "mlp".
        probe_c: The linear probes' C. The default, "auto", suits a training split of any size.
            The protocol "authors" has 1 as its default.
        limits: The number of pairs to take, by split, suite or benchmark.
        batch_size: Frames in each call of the encoder.
        seed: Decides the random numbers that the encoder draws. Both frames of a pair get the same.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The result, with every figure, its interval, and each pair's scores.
    """
    options = Options.checked(protocol, matching, probe, probe_c)
    path = Path(submission) if submission else None
    return _run(encoder, data, path, options, model, limits, batch_size, seed, revision)


def run_and_save(
    encoder: Encoder | Oracle,
    data: Data,
    output: Path,
    *,
    model: str | None = None,
    submission: Path | None = None,
    limits: Limits | None = None,
    batch_size: int = 16,
    seed: int = 0,
    revision: str | None = None,
    **protocol: Any,
) -> Result:
    """`run`, with the result in `output`. An earlier one is kept with its submission."""
    require_replaceable(output)
    path, options = submission or submission_beside(output), Options.checked(**protocol)
    if path.resolve() == output.resolve():
        raise InputError(f"{output} cannot hold both the result and the submission")
    with exclusive(output):
        result = _run(
            encoder, data, path, options, model, limits, batch_size, seed, revision, [output]
        )
        save_result(result, output)
    return result


def _run(
    encoder: Encoder | Oracle,
    data: Data,
    path: Path | None,
    options: Options,
    model: str | None,
    limits: Limits | None,
    batch_size: int,
    seed: int,
    revision: str | None,
    companions: Sequence[Path] = (),
) -> Result:
    source = open_source(data, revision)
    counts = limits_by_split(limits, source.manifest, PAIRS)
    trains = [name for name in source.splits_of(PAIRS) if name == source.spec_of(name).train_split]
    if all(counts.get(name) == 0 for name in trains) and (trains or not source.in_memory):
        raise InputError(
            "the probes need pairs of the train split, and this run has none"
            + f". {PLUS} takes EditCLEVR's: build that here" * bool(source.manifest.of(PLUS))
        )
    if path is None:
        scorer = Scorer(source, limits=limits, batch_size=batch_size, seed=seed, **asdict(options))
        return noting_empty_splits(scorer.fit(encoder).score(encoder, model=model))
    with exclusive(path):  # or another run could replace the submission before it is scored
        write_encoded(encoder, source, path, model, limits, batch_size, companions, seed=seed)
        return score(path, source, **asdict(options))
