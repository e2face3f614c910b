"""`score` and `run`: the whole protocol in one call."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.results.outputs import submission_for
from editclevr_hf.results.result import Result, require_replaceable
from editclevr_hf.specs.spec import PAIRS, PLUS
from editclevr_hf.tasks.limits import Limits, checked_limits, limits_by_split
from editclevr_hf.tasks.objects.encoders import Encoder, Oracle
from editclevr_hf.tasks.objects.encoding import write_encoded
from editclevr_hf.tasks.objects.options import Options, ProbeC
from editclevr_hf.tasks.objects.scorer import Scorer, warn_of_empty_splits
from editclevr_hf.tasks.submitted_task import task_of_file


def score(
    submission: StrPath,
    data: Data,
    *,
    task: str | None = None,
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
        task: Which task a file of your own replies is for. It is needed only where the file's ids
            fit several.
        limits: Add to, or replace, those that the submission was encoded with.

    Returns:
        The result, with every figure, its interval, and each pair's scores.
    """
    options = Options.checked(protocol, matching, probe, probe_c)
    path, source = Path(submission), open_source(data, revision)
    chosen = asdict(options) if options != Options() else {}
    return task_of_file(path, source, task).score(path, source, checked_limits(limits), chosen)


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
    """Do `run`, and save the result. An earlier one is set aside with its submission."""
    require_replaceable(output)
    path, options = submission_for(output, submission), Options.checked(**protocol)
    with exclusive(output):
        result = _run(
            encoder, data, path, options, model, limits, batch_size, seed, revision, [output]
        )
        result.save(output)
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
    results: Sequence[Path] = (),
) -> Result:
    source = open_source(data, revision)
    _require_training_pairs(source, limits)
    if path is None:
        scorer = Scorer(source, limits=limits, batch_size=batch_size, seed=seed, **asdict(options))
        result = scorer.fit(encoder).score(encoder, model=model)
        warn_of_empty_splits(result)
        return result
    with exclusive(path):  # or another run could replace the submission before it is scored
        write_encoded(encoder, source, path, model, limits, batch_size, results, seed=seed)
        return score(path, source, **asdict(options))


def _require_training_pairs(source: Source, limits: Limits | None) -> None:
    """Refuse a run that could fit no probes, before it encodes anything."""
    counts = limits_by_split(limits, source.manifest, PAIRS)
    trains = [name for name in source.splits_of(PAIRS) if name == source.spec_of(name).train_split]
    if source.in_memory and not trains:  # such pairs get the figures that need no probes
        return
    if all(counts.get(name) == 0 for name in trains):
        message = "the probes need pairs of the train split, and this run has none"
        if source.manifest.of(PLUS):
            message += f". {PLUS} takes EditCLEVR's: build that here"
        raise InputError(message)
