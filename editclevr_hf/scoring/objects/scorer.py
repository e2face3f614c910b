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

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath, replacing, require_format
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.metrics.matching import Match
from editclevr_hf.metrics.outcomes import DecodedFrame, judge
from editclevr_hf.metrics.probes import PROBES, Probe, fit_probe
from editclevr_hf.metrics.rows import unit_vectors
from editclevr_hf.progress import logger
from editclevr_hf.scoring.headers import Header, read_header
from editclevr_hf.scoring.ids import require_ids
from editclevr_hf.scoring.limits import Limits
from editclevr_hf.scoring.objects import gallery, summary
from editclevr_hf.scoring.objects.encoders import Encoder, Oracle, details_of, name_of
from editclevr_hf.scoring.objects.encoding import encode_cases
from editclevr_hf.scoring.objects.joining import Matches, match_rows
from editclevr_hf.scoring.objects.selection import LabeledPair, Selection
from editclevr_hf.scoring.objects.submissions import read_pair_ids, read_submission
from editclevr_hf.scoring.results import Result, headline_suites
from editclevr_hf.specs.spec import PAIRS, PROBE_SPLITS, built_in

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
    takes them. The arguments are those of `run`.
    """

    def __init__(
        self,
        data: Data,
        *,
        protocol: str = "paper",
        matching: str = "strict",
        probe: str = "linear",
        probe_c: ProbeC = 1.0,
        limits: Limits | None = None,
        revision: str | None = None,
    ) -> None:
        self._options = Options(protocol, matching, probe, probe_c)
        self._pairs = Selection(open_source(data, revision), limits)
        self._probes: dict[str, Probe] = {}
        self._fitted: dict[str, Any] = {}

    def fit(self, predictions: Predictions) -> Self:
        """Fit the probes on the training split. Fit again whenever the model has changed.

        Args:
            predictions: A submission's path, an encoder, or rows.
        """
        if self._pairs.source.in_memory and "train" not in self._pairs.spec.splits:
            logger.warning("Without pairs called train there are no probes, and so no SGIA.")
            self._fitted = {"probe_c_used": None, "sizes": {}, "probe_accuracy": {}}
            return self
        cases, factors = self._cases_in(self._pairs, probe_rows=True), self._pairs.spec.factors
        matches = self._match(predictions, self._pairs, cases)
        vectors, labels = self._found_objects(matches, "train")
        sizes = Counter(cases[name].split for name in matches)
        if not len(labels):
            raise InputError(
                f"the probes need objects from the train split, and the {sizes['train']} "
                "training pairs given have none with an overlap of 0.5 or more"
            )
        kind, c = self._options.probe, self._options.probe_c
        c = built_in(PAIRS).splits["train"].size / sizes["train"] if c == "auto" else c
        self._probes = {
            factor: fit_probe(vectors, column, kind, c)
            for factor, column in zip(factors, labels.T, strict=True)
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
            self._fitted["probe_accuracy"] = dict(zip(factors, right, strict=True))
        return self

    def score(
        self, predictions: Predictions, *, model: str | None = None, data: Data | None = None
    ) -> Result:
        """Score the test splits that the predictions cover. Each must be covered whole.

        Args:
            predictions: A submission's path, an encoder, or rows.
            model: The name in the result; by default the encoder's or the submission's.
            data: Other pairs to score with these probes, such as a `Dataset` of your own.
        """
        if not self._fitted:
            raise InputError("fit the scorer before scoring")
        pairs = self._pairs if data is None else Selection(open_source(data), None)
        if list(pairs.spec.factors.items()) != list(self._pairs.spec.factors.items()):
            raise InputError(
                f"{pairs.source.name} has other factors or values than the probes know"
            )
        cases = self._cases_in(pairs, probe_rows=False)
        matches = self._match(predictions, pairs, cases)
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
        # The probes' splits may be of another dataset.
        stored = {
            **pairs.source.manifest.splits,
            **{k: self._pairs.source.manifest.splits[k] for k in self._fitted["sizes"]},
        }
        figures = summary.summarize(judged, pairs.spec)
        return Result.stamped(
            PAIRS,
            pairs.source,
            model=model or header.model,
            details=header.details,
            masks="predicted" if any("fg_ari" in one.scores for one in judged) else "true",
            **asdict(self._options),
            probe_c_used=self._fitted["probe_c_used"],
            engine=" + ".join(sorted({stored[split].settings.engine for split in sizes})),
            noise=" + ".join(sorted({stored[split].settings.noise for split in sizes})),
            tied_by="digest" if header.digests or callable(predictions) else "pair ids",
            limits=pairs.limits,
            split_sizes=dict.fromkeys(pairs.spec.splits, 0) | sizes,
            left_out=sorted(self._left_out(pairs)),
            probe_accuracy=self._fitted["probe_accuracy"],
            **figures,
            gallery=gallery.pick_failures(
                judged, headline_suites(figures["suites"]), path, authors=authors
            ),
        )

    def save(self, path: StrPath) -> None:
        """Keep the fitted probes and the options, as safetensors.

        Args:
            path: The file to write.
        """
        if not self._probes:
            raise InputError("fit the scorer before saving it")
        arrays = {k: v for f, probe in self._probes.items() for k, v in probe.to_arrays(f).items()}
        stamp = {
            "format_version": FORMAT_VERSION,
            "train_digest": self._pairs.source.manifest.splits["train"].digest,
            "options": asdict(self._options) | {"limits": self._pairs.limits},
            "fitted": self._fitted,
        }
        if Path(path).exists():
            with error_context(f"{path} exists, and is left alone"):
                _read_saved(path)
        with replacing(Path(path)) as draft:
            save_file(arrays, draft, {"editclevr_scorer": json.dumps(stamp)})

    @classmethod
    def load(cls, path: StrPath, data: Data, *, revision: str | None = None) -> Self:
        """A scorer with the probes that `save` kept.

        Args:
            path: The saved file.
            data: A dataset with the training split that they were fitted on.
            revision: A branch, tag or commit of a Hub dataset.
        """
        stamp, arrays = _read_saved(path)
        scorer = cls(data, revision=revision, **stamp["options"])
        train = scorer._pairs.source.manifest.splits.get("train")
        if train is None or train.digest != stamp["train_digest"]:
            raise InputError(f"{path} was fitted on another training split than that of {data}")
        scorer._probes = {
            factor: Probe.from_arrays(factor, arrays) for factor in scorer._pairs.spec.factors
        }
        scorer._fitted = stamp["fitted"]
        return scorer

    def _left_out(self, pairs: Selection) -> set[str]:
        """Their masks may belong to other objects, which the authors' scorer does not notice."""
        strict = self._options.protocol == "paper"
        return {name for name, case in pairs.chosen.items() if case.masks_suspect and strict}

    def _cases_in(self, pairs: Selection, *, probe_rows: bool) -> dict[str, LabeledPair]:
        left_out = self._left_out(pairs)
        return {
            name: case
            for name, case in pairs.chosen.items()
            if (case.split in PROBE_SPLITS) == probe_rows and name not in left_out
        }

    def _match(
        self, predictions: Predictions, pairs: Selection, cases: Mapping[str, LabeledPair]
    ) -> Matches:
        if isinstance(predictions, str | os.PathLike):
            path, left_out = Path(predictions), self._left_out(pairs)
            ids = read_pair_ids(path)
            present = {pairs.chosen[name].split for name in ids if name in pairs.chosen}
            read_header(path).require_tie(pairs.source, PAIRS, present)
            # Over all splits, so that a bad file is refused before any work is done.
            expected = {k: v.split for k, v in pairs.chosen.items() if k not in left_out}
            require_ids(ids, expected, pairs.known)
            rows: Iterable[Mapping[str, Any]] = read_submission(path, only=set(cases))
        elif callable(predictions):
            rows = encode_cases(predictions, pairs.source, cases, batch_size=16)
        else:
            rows = predictions
        soft, authors = self._options.matching == "soft", self._options.protocol == "authors"
        return match_rows(rows, cases, pairs.known, soft=soft, authors=authors)

    def _found_objects(self, matches: Matches, split: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """The unit vectors and labels of a split's confident matches, in a fixed order."""
        vectors, labels = [], []
        for name, case in self._pairs.chosen.items():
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
        if not self._probes:
            return DecodedFrame(match, None)
        if not match.assigned.any():
            match = match.with_width(self._fitted["width"])
        return DecodedFrame(match, self._decode(unit_vectors(match.vectors)))


def _read_saved(path: StrPath) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            stamp = json.loads((file.metadata() or {}).get("editclevr_scorer", "{}"))
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is not a saved scorer: {error}") from None
    require_format(stamp.get("format_version"), FORMAT_VERSION, str(path))
    return stamp, arrays
