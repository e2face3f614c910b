"""`score` and `run`: the whole protocol in one call."""

from pathlib import Path
from typing import Any

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, exclusive
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.results.outputs import submission_for
from editclevr_hf.results.result import Result, require_replaceable
from editclevr_hf.specs.spec import BORROW_PROBES, EDITCLEVR
from editclevr_hf.tasks.limits import Limits, checked_limits, limits_by_split
from editclevr_hf.tasks.objects.encoders import Encoder, Oracle, own_details
from editclevr_hf.tasks.objects.encoding import write_encoded
from editclevr_hf.tasks.objects.layers import LAYER_WIDTHS, layers_in, require_one_layer
from editclevr_hf.tasks.objects.options import Options, ProbeC, ProbeKind
from editclevr_hf.tasks.objects.scorer import Scorer, scorer_for, warn_of_empty_splits
from editclevr_hf.tasks.pairs.graded import goes_without_probes
from editclevr_hf.tasks.submitted_task import task_of_file


def score(
    submission: StrPath,
    data: Data,
    *,
    task: str | None = None,
    protocol: str = "paper",
    matching: str | None = None,
    probe: ProbeKind = "linear",
    probe_c: ProbeC | None = None,
    probe_on: str = "train",
    limits: Limits | None = None,
    revision: str | None = None,
) -> Result:
    """Fit probes on a submission's training rows and score its test rows; or score replies.

    Args:
        submission: What `encode`, `ask` or `write_submission` wrote, or a file of replies.
        data: As for `run`, like `protocol`, `matching`, `probe`, `probe_c`, `probe_on` and
            `revision`.
        task: Which task a file of your own replies is for. It is needed only where the file's ids
            fit several.
        limits: Add to, or replace, those that the submission was encoded with.

    Returns:
        The result, with every figure, its interval, and each pair's scores.
    """
    options = Options.checked(protocol, matching, probe, probe_c, probe_on)
    path, source = Path(submission), open_source(data, revision)
    chosen = options.as_arguments() if options != Options() else {}
    return task_of_file(path, source, task).score(path, source, checked_limits(limits), chosen)


def score_layers(
    submission: StrPath,
    data: Data,
    *,
    limits: Limits | None = None,
    revision: str | None = None,
    **options: Any,
) -> list[Result]:
    """Score each layer of a submission, with probes of its own.

    Args:
        submission: What `encode` wrote for a `baseline` with several layers.
        data: As for `score`, like `limits` and `revision`.
        **options: `protocol`, `matching`, `probe`, `probe_c` and `probe_on`, as for `run`.

    Returns:
        A result for each layer, the earliest first.
    """
    arguments = Options.checked(**options).as_arguments()
    layers = layers_in(Path(submission))
    if not layers:
        raise InputError(f"{submission} does not hold several layers; give it to `score`")
    source = open_source(data, revision)
    scorer = scorer_for(Path(submission), source, checked_limits(limits), arguments)
    results = [scorer.fit(layer).score(layer) for layer in layers]
    warn_of_empty_splits(results[0])  # every layer has the same pairs
    return results


def run(
    encoder: Encoder | Oracle,
    data: Data,
    *,
    model: str | None = None,
    submission: StrPath | None = None,
    protocol: str = "paper",
    matching: str | None = None,
    probe: ProbeKind = "linear",
    probe_c: ProbeC | None = None,
    probe_on: str = "train",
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
        probe: "linear", "mlp", "additive", or a scikit-learn classifier.
        probe_c: The linear probes' C. The default, "auto", suits a training split of any size.
            The protocol "authors" has 1 as its default.
        probe_on: "train"; or "all" for a ceiling, whose probes also see the held-out combinations.
        limits: The number of pairs to take, by split, suite or benchmark.
        batch_size: Frames in each call of the encoder.
        seed: Decides the random numbers that the encoder draws. Both frames of a pair get the same.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The result, with every figure, its interval, and each pair's scores.
    """
    options = Options.checked(protocol, matching, probe, probe_c, probe_on)
    require_one_layer(own_details(encoder))
    source = open_source(data, revision)
    limits = _limits_of_run(source, limits)
    if not submission:
        scorer = Scorer(
            source, limits=limits, batch_size=batch_size, seed=seed, **options.as_arguments()
        )
        result = scorer.fit(encoder).score(encoder, model=model)
        warn_of_empty_splits(result)
        return result
    path = Path(submission)
    with exclusive(path):  # or another run could replace the submission before it is scored
        write_encoded(encoder, source, path, model, limits, batch_size, seed=seed)
        return score(path, source, **options.as_arguments())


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
) -> dict[Path, Result]:
    """Do `run`, and save the result. Several layers get a result each, named after `output`.

    Returns:
        The results, by their files. An earlier result is set aside with its submission.
    """
    layers = [int(layer) for layer in own_details(encoder).get(LAYER_WIDTHS, ())]
    outputs = [layer_path(output, layer) for layer in layers] or [output]
    # All that can be refused is refused before the hours of encoding.
    for path in outputs:
        require_replaceable(path)
    submission = submission_for(_with_ending(output, "-layers") if layers else output, submission)
    Options.checked(**protocol)
    source = open_source(data, revision)
    limits = _limits_of_run(source, limits)
    with exclusive(output), exclusive(submission):
        write_encoded(encoder, source, submission, model, limits, batch_size, outputs, seed=seed)
        if layers:
            results = score_layers(submission, source, **protocol)
        else:
            results = [score(submission, source, **protocol)]
        for path, result in zip(outputs, results, strict=True):
            result.save(path)
    return dict(zip(outputs, results, strict=True))


def layer_path(output: Path, layer: int) -> Path:
    """Name one layer's result file: NAME-layer3.json for NAME.json."""
    return _with_ending(output, f"-layer{layer}")


def _with_ending(output: Path, ending: str) -> Path:
    return output.with_name(f"{output.name.removesuffix('.json')}{ending}.json")


def _limits_of_run(source: Source, limits: Limits | None) -> Limits | None:
    """Check that a run can fit the probes that it needs. One that needs none skips their splits."""
    counts = limits_by_split(limits, source.manifest, EDITCLEVR)
    roles = {name: source.spec_of(name).role_of(name) for name in source.splits_of(EDITCLEVR)}
    tests = [name for name, role in roles.items() if role == "test" and counts.get(name) != 0]
    if tests and all(source.spec_of(name).asks_which_object(name) for name in tests):
        return {name: 0 for name, role in roles.items() if role != "test"} | counts
    _require_training_pairs(source, counts)
    return limits


def _require_training_pairs(source: Source, counts: Limits) -> None:
    """Refuse a run that could fit no probes, before it encodes anything."""
    trains = [
        name for name in source.splits_of(EDITCLEVR) if name == source.spec_of(name).train_split
    ]
    if not trains and goes_without_probes(source):
        return
    if all(counts.get(name) == 0 for name in trains):
        message = "the probes need pairs of the train split, and this run has none"
        borrowers = [name for name in BORROW_PROBES if source.manifest.of(name)]
        if borrowers:
            message += f". {borrowers[0]} takes EditCLEVR's: build that here"
        raise InputError(message)
