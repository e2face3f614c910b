"""The protocol from end to end: match, fit the probes, judge every pair."""

import json
import math
import numbers
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import safetensors
from numpy.typing import NDArray
from safetensors.numpy import save_file
from threadpoolctl import threadpool_limits

from editclevr_hf.data.manifest import AUTHORS, Settings
from editclevr_hf.data.source import open_source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, replacing, require_format
from editclevr_hf.metrics.matching import Match
from editclevr_hf.metrics.outcomes import DecodedFrame, judge
from editclevr_hf.metrics.probes import PROBES, Probe, fit_probe
from editclevr_hf.metrics.rows import unit_vectors
from editclevr_hf.scenes.clevr import CLEVR
from editclevr_hf.scoring.headers import Header, read_header
from editclevr_hf.scoring.objects import gallery, summary
from editclevr_hf.scoring.objects.encoders import Encoder, Oracle, details_of, name_of
from editclevr_hf.scoring.objects.encoding import encode_cases
from editclevr_hf.scoring.objects.joining import Matches, match_rows, require_ids
from editclevr_hf.scoring.objects.selection import (
    PROBE_SPLITS,
    LabeledPair,
    Limits,
    checked_limits,
    load_cases,
    select,
)
from editclevr_hf.scoring.objects.submissions import (
    read_pair_ids,
    read_submission,
)
from editclevr_hf.scoring.results import Result
from editclevr_hf.specs.pairs import SPLITS

FORMAT_VERSION = 1
PROTOCOLS, MATCHINGS = ("paper", "authors"), ("strict", "soft")

Predictions = StrPath | Encoder | Oracle | Iterable[Mapping[str, Any]]
ProbeC = float | Literal["auto"]


@dataclass(frozen=True)
class Options:
    protocol: str = "paper"
    matching: str = "strict"
    probe: str = "linear"
    probe_c: ProbeC = 1.0

    def __post_init__(self) -> None:
        for name, choices in (("protocol", PROTOCOLS), ("matching", MATCHINGS), ("probe", PROBES)):
            if getattr(self, name) not in choices:
                raise InputError(
                    f"{name} must be {' or '.join(choices)}, not {getattr(self, name)!r}"
                )
        c = self.probe_c
        if c != "auto" and not (isinstance(c, numbers.Real) and 0 < float(c) < math.inf):
            raise InputError(f'probe_c must be "auto" or a positive number, not {c!r}')
        if isinstance(c, np.generic):
            object.__setattr__(self, "probe_c", c.item())


class Scorer:
    """Holds a dataset's ground truth and, once fitted, the probes; both can be used many times.

    `fit` and `score` each take a submission's path, an encoder, or rows as `write_submission`
    takes them.
    """

    def __init__(
        self,
        data: StrPath,
        *,
        protocol: str = "paper",
        matching: str = "strict",
        probe: str = "linear",
        probe_c: ProbeC = 1.0,
        limits: Limits | None = None,
        revision: str | None = None,
    ) -> None:
        self._options = Options(protocol, matching, probe, probe_c)
        self._limits = checked_limits(limits)
        self._source = open_source(data, revision)
        everything = load_cases(self._source)
        self._known = {case.pair_id for cases in everything.values() for case in cases}
        self._cases = select(everything, self._limits)
        # Their masks may belong to other objects, which the authors' scorer does not notice.
        suspect = {name for name, case in self._cases.items() if case.masks_suspect}
        self._left_out = suspect if protocol == "paper" else set()
        self._probes: dict[str, Probe] = {}
        self._fitted: dict[str, Any] = {}

    def fit(self, predictions: Predictions) -> Self:
        """Fit the probes on the training split. Fit again whenever the model has changed."""
        cases = self._cases_in(probe_rows=True)
        matches = self._match(predictions, cases)
        vectors, labels = self._found_objects(matches, "train")
        sizes = Counter(cases[name].split for name in matches)
        if not len(labels):
            raise InputError(
                f"the probes need objects from the train split, and the {sizes['train']} "
                "training pairs given have none with an overlap of 0.5 or more"
            )
        kind, c = self._options.probe, self._options.probe_c
        c = SPLITS["train"].size / sizes["train"] if c == "auto" else c
        self._probes = {
            factor: fit_probe(vectors, column, kind, c)
            for factor, column in zip(CLEVR.factors, labels.T, strict=True)
        }
        self._fitted = {
            "width": vectors.shape[1],
            "probe_c_used": c if kind == "linear" else None,
            "sizes": dict(sizes),
            "probe_accuracy": {},
        }
        vectors, labels = self._found_objects(matches, "val")
        if len(labels):
            right = (self._decode(vectors) == labels).mean(axis=0).tolist()
            self._fitted["probe_accuracy"] = dict(zip(CLEVR.factors, right, strict=True))
        return self

    def score(self, predictions: Predictions, *, model: str | None = None) -> Result:
        """Score the test splits that the predictions cover. Each must be covered whole."""
        if not self._probes:
            raise InputError("fit the scorer before scoring")
        cases = self._cases_in(probe_rows=False)
        matches = self._match(predictions, cases)
        if not matches:
            raise InputError("there are no test pairs to score")
        authors, judged = self._options.protocol == "authors", []
        with threadpool_limits(1):
            for name in sorted(matches):
                with error_context(f"pair {name}"):
                    before, after = map(self._read, matches[name])
                    outcome = judge(cases[name].truth, before, after, authors=authors)
                judged.append(summary.ScoredPair(cases[name], before, after, *outcome))

        path = Path(predictions) if isinstance(predictions, str | os.PathLike) else None
        header = read_header(path) if path else Header("model")
        if callable(predictions):
            header = Header(name_of(predictions), details=details_of(predictions))
        sizes = self._fitted["sizes"] | Counter(one.case.split for one in judged)
        stored = self._source.manifest.splits
        return Result.stamped(
            "editclevr",
            self._source,
            model=model or header.model,
            details=header.details,
            masks="predicted" if any("fg_ari" in one.scores for one in judged) else "true",
            **asdict(self._options),
            probe_c_used=self._fitted["probe_c_used"],
            engine=" + ".join(sorted({stored[split].settings.engine for split in sizes})),
            noise=" + ".join(sorted({_noise(stored[split].settings) for split in sizes})),
            tied_by="digest" if header.digests or callable(predictions) else "pair ids",
            limits=self._limits,
            split_sizes={split: sizes.get(split, 0) for split in SPLITS},
            left_out=sorted(self._left_out),
            probe_accuracy=self._fitted["probe_accuracy"],
            **summary.summarize(judged),
            gallery=gallery.pick_failures(judged, path, authors=authors),
        )

    def save(self, path: StrPath) -> None:
        """Keep the fitted probes and the options, as safetensors."""
        if not self._probes:
            raise InputError("fit the scorer before saving it")
        arrays = {k: v for f, probe in self._probes.items() for k, v in probe.to_arrays(f).items()}
        stamp = {
            "format_version": FORMAT_VERSION,
            "train_digest": self._source.manifest.splits["train"].digest,
            "options": asdict(self._options) | {"limits": self._limits},
            "fitted": self._fitted,
        }
        if Path(path).exists():
            with error_context(f"{path} exists, and is left alone"):
                _read_saved(path)
        with replacing(Path(path)) as draft:
            save_file(arrays, draft, {"editclevr_scorer": json.dumps(stamp)})

    @classmethod
    def load(cls, path: StrPath, data: StrPath, *, revision: str | None = None) -> Self:
        stamp, arrays = _read_saved(path)
        scorer = cls(data, revision=revision, **stamp["options"])
        train = scorer._source.manifest.splits.get("train")
        if train is None or train.digest != stamp["train_digest"]:
            raise InputError(f"{path} was fitted on another training split than that of {data}")
        scorer._probes = {factor: Probe.from_arrays(factor, arrays) for factor in CLEVR.factors}
        scorer._fitted = stamp["fitted"]
        return scorer

    def _cases_in(self, *, probe_rows: bool) -> dict[str, LabeledPair]:
        return {
            name: case
            for name, case in self._cases.items()
            if (case.split in PROBE_SPLITS) == probe_rows and name not in self._left_out
        }

    def _match(self, predictions: Predictions, cases: Mapping[str, LabeledPair]) -> Matches:
        if isinstance(predictions, str | os.PathLike):
            path = Path(predictions)
            ids = read_pair_ids(path)
            present = {self._cases[name].split for name in ids if name in self._cases}
            read_header(path).require_tie(self._source, "editclevr", present)
            # Over all splits, so that a bad file is refused before any work is done.
            expected = {k: v.split for k, v in self._cases.items() if k not in self._left_out}
            require_ids(ids, expected, self._known)
            rows: Iterable[Mapping[str, Any]] = read_submission(path, only=set(cases))
        elif callable(predictions):
            rows = encode_cases(predictions, self._source, cases, batch_size=16)
        else:
            rows = predictions
        soft, authors = self._options.matching == "soft", self._options.protocol == "authors"
        return match_rows(rows, cases, self._known, soft=soft, authors=authors)

    def _found_objects(self, matches: Matches, split: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """The unit vectors and labels of a split's confident matches, in a fixed order."""
        vectors, labels = [], []
        for name, case in self._cases.items():
            if (
                case.split == split
                and name in matches
                and (kept := matches[name][0].confident).any()
            ):
                vectors.append(unit_vectors(matches[name][0].vectors[kept]))
                labels.append(case.truth.before[kept])
        return (np.concatenate(vectors), np.concatenate(labels)) if labels else (np.empty(0),) * 2

    def _decode(self, vectors: NDArray[Any]) -> NDArray[Any]:
        if vectors.shape[1] != self._fitted["width"]:
            raise InputError(
                f"vectors have width {vectors.shape[1]}, and the probes were fitted "
                f"on width {self._fitted['width']}"
            )
        return np.stack([probe.predict(vectors) for probe in self._probes.values()], axis=1)

    def _read(self, match: Match) -> DecodedFrame:
        if not match.assigned.any():
            match = match.with_width(self._fitted["width"])
        return DecodedFrame(match, self._decode(unit_vectors(match.vectors)))


def _noise(settings: Settings) -> str:
    return "shared" if settings.engine == AUTHORS else settings.noise


def _read_saved(path: StrPath) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            stamp = json.loads((file.metadata() or {}).get("editclevr_scorer", "{}"))
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is not a saved scorer: {error}") from None
    require_format(stamp.get("format_version"), FORMAT_VERSION, str(path))
    return stamp, arrays
