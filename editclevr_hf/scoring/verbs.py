"""`score` and `run`: the whole protocol in one call."""

import tempfile
from dataclasses import asdict
from pathlib import Path

from editclevr_hf.builder.source import open_source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import say
from editclevr_hf.scoring.encoders import Encoder, Oracle
from editclevr_hf.scoring.encoding import encode
from editclevr_hf.scoring.headers import read_header
from editclevr_hf.scoring.results import Result
from editclevr_hf.scoring.scorer import Options, ProbeC, Scorer
from editclevr_hf.scoring.selection import Limits
from editclevr_hf.scoring.vqa.answer_files import holds_answers
from editclevr_hf.scoring.vqa.scores import score_answers


def score(
    submission: StrPath,
    data: StrPath,
    *,
    protocol: str = "paper",
    matching: str = "strict",
    probe: str = "linear",
    probe_c: ProbeC = 1.0,
    limits: Limits | None = None,
    revision: str | None = None,
) -> Result:
    """Fit probes on a submission's training rows and score its test rows; or score VQA answers.

    `limits` add to, or replace, those that the submission was encoded with.
    """
    options = asdict(Options(protocol, matching, probe, probe_c))
    if holds_answers(Path(submission)):
        if options != asdict(Options()):
            raise InputError("protocol, matching and probes do not apply to VQA answers")
        return score_answers(Path(submission), open_source(data, revision), limits)
    header = read_header(Path(submission))
    scorer = Scorer(data, limits={**header.limits, **(limits or {})}, revision=revision, **options)
    result = scorer.fit(submission).score(submission)
    if not header.digests:
        say("The submission names no dataset, so only its pair ids tie it to this one.")
    for split, size in result["split_sizes"].items():
        if not size and split not in result["limits"]:
            say(f"No pairs of {split} were scored: the submission or the dataset has none.")
    return result


def run(
    encoder: Encoder | Oracle,
    data: StrPath,
    *,
    model: str | None = None,
    submission: StrPath | None = None,
    protocol: str = "paper",
    matching: str = "strict",
    probe: str = "linear",
    probe_c: ProbeC = 1.0,
    limits: Limits | None = None,
    batch_size: int = 16,
    revision: str | None = None,
) -> Result:
    """Encode, fit the probes, and score. Name a `submission` to keep it and to allow resuming."""
    options = asdict(Options(protocol, matching, probe, probe_c))
    with tempfile.TemporaryDirectory() as scratch:
        path = submission or Path(scratch, "run.submission")
        encode(
            encoder,
            data,
            path,
            model=model,
            limits=limits,
            batch_size=batch_size,
            revision=revision,
        )
        return score(path, data, revision=revision, **options)
