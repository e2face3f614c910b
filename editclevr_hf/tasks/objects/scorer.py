"""The protocol from end to end: match, fit the probes, judge every pair."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

from editclevr_hf.arguments import whole_number
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.progress import logger
from editclevr_hf.results.result import ProbeFacts, Result, TrainingSplit, headline_suites
from editclevr_hf.specs.spec import PAIRS, Spec
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.ids import require_ids
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.objects.confusion import confusions
from editclevr_hf.tasks.objects.encoders import Encoder, Oracle, details_of, name_of
from editclevr_hf.tasks.objects.encoding import encode_cases
from editclevr_hf.tasks.objects.gallery import DecodedPair, Gallery
from editclevr_hf.tasks.objects.joining import MatchedPair, match_rows
from editclevr_hf.tasks.objects.matching import Match
from editclevr_hf.tasks.objects.options import Options, ProbeC
from editclevr_hf.tasks.objects.outcomes import DecodedFrame, judge
from editclevr_hf.tasks.objects.positions import position_scores
from editclevr_hf.tasks.objects.probe_sets import ProbeSet, SavedProbes
from editclevr_hf.tasks.objects.submissions import read_pair_ids, read_submission
from editclevr_hf.tasks.pairs import summary
from editclevr_hf.tasks.pairs.selection import LabeledPair, Selection

Predictions = StrPath | Encoder | Oracle | Iterable[Mapping[str, Any]]


class Scorer:
    """Holds a dataset's ground truth and, once fitted, the probes. Both can be used many times.

    Args:
        data: A built folder, a Hub id, or pairs in a `Dataset` or a dict of them by split.
        protocol: As for `run`, like `matching`, `probe`, `probe_c`, `limits`, `batch_size`,
            `seed` and `revision`.
    """

    def __init__(
        self,
        data: Data,
        *,
        protocol: str = "paper",
        matching: str | None = None,
        probe: str = "linear",
        probe_c: ProbeC | None = None,
        limits: Limits | None = None,
        batch_size: int = 16,
        seed: int = 0,
        revision: str | None = None,
    ) -> None:
        self._options = Options.checked(protocol, matching, probe, probe_c)
        self._batch_size = whole_number("batch_size", batch_size, 1)
        self._seed = whole_number("seed", seed)
        self._pairs = Selection(open_source(data, revision), limits)
        self._probes: dict[str, ProbeSet] | None = None  # by training split

    def fit(self, predictions: Predictions) -> Self:
        """Fit the probes on the training split. Fit again whenever the model has changed.

        Args:
            predictions: A submission's path, an encoder, or rows.

        Returns:
            This scorer.
        """
        trains = {spec.train_split: spec for spec in self._pairs.specs if spec.train_split}
        if self._pairs.source.in_memory and not trains:
            self._probes = {}
            return self
        cases = self._cases_in(self._pairs, probe_rows=True)
        found = self._match(predictions, self._pairs, cases)
        matches, probes = {one.case.pair_id: one.matches[0] for one in found}, {}
        for split, spec in trains.items():
            examples = [
                (case, matches[name])
                for name, case in cases.items()
                if name in matches and case.split in spec.splits
            ]
            if any(case.split == split for case, _ in examples):
                probes[split] = ProbeSet.fit(examples, self._options.probe, self._options.probe_c)
        if not probes:
            raise InputError("the probes need objects from the train split, and none were given")
        self._probes = probes
        return self

    def score(
        self, predictions: Predictions, *, model: str | None = None, data: Data | None = None
    ) -> Result:
        """Score the test splits that the predictions cover. Each must be covered whole.

        Args:
            predictions: A submission's path, an encoder, or rows.
            model: The name in the result; by default the encoder's or the submission's.
            data: Other pairs to score with these probes, such as a `Dataset` of your own.

        Returns:
            The result, with every figure, its interval, and each pair's scores.
        """
        if self._probes is None:
            raise InputError("fit the scorer before scoring")
        pairs = self._pairs if data is None else Selection(open_source(data), None)
        probes = {spec.benchmark: self._probes_for(spec) for spec in pairs.specs}
        if self._probes and not any(probes.values()):
            raise InputError(
                f"{pairs.source.name} has other factors or values than the probes know"
            )
        cases = self._cases_in(pairs, probe_rows=False)
        by_split = {name: probes[spec.benchmark] for spec in pairs.specs for name in spec.splits}
        judged, gallery = list[DecodedPair](), Gallery(authors=self._options.as_authors)
        for found in self._match(predictions, pairs, cases):
            judged.append(self._judge(found.case, found.matches, by_split[found.case.split]))
            gallery.offer(judged[-1], found.prediction)
        if not judged:
            raise InputError("there are no test pairs to score")
        judged.sort(key=lambda one: one.case.pair_id)
        tested = Counter(one.case.split for one in judged)
        if unread := [split for split in tested if not by_split[split]]:
            logger.warning(
                f"No training pairs were given for {', '.join(unread)}, so there are no probes, "
                "and no SGIA."
            )

        path = Path(predictions) if isinstance(predictions, str | os.PathLike) else None
        header = read_header(path) if path else Header("model")
        if callable(predictions):
            header = Header(name_of(predictions), details=details_of(predictions), seed=self._seed)
        used = [one for one in self._probes.values() if any(one is by_split[s] for s in tested)]
        trained = {split: size for one in used for split, size in one.sizes.items()}
        # The probes' splits may be of another dataset.
        stored = [self._pairs.source.manifest.splits[split].settings for split in trained]
        stored += [pairs.source.manifest.splits[split].settings for split in tested]
        splits = [name for spec in pairs.specs for name in spec.splits]
        figures = summary.summarize(judged, pairs.specs)
        return Result.stamped(
            PAIRS,
            pairs.source,
            model=model or header.model,
            details=header.details,
            seed=header.seed,
            masks="predicted" if any("fg_ari" in one.scores for one in judged) else "true",
            **asdict(self._options),
            **_describe_probes(used),
            fitted_on=self._fitted_on(trained, [pair.case for pair in judged]),
            engine=" + ".join(sorted({settings.engine for settings in stored})),
            noise=" + ".join(sorted({settings.noise for settings in stored})),
            tied_by="digest" if header.digests or callable(predictions) else "pair ids",
            limits=pairs.limits,
            split_sizes=dict.fromkeys(splits, 0) | trained | tested,
            left_out=sorted(self._left_out(pairs)),
            **figures,
            confusion=confusions(judged, headline_suites(figures["suites"])),
            gallery=gallery.entries(judged, headline_suites(figures["suites"])),
        )

    def save(self, path: StrPath) -> None:
        """Keep the fitted probes and the options, as safetensors.

        Args:
            path: The file to write.
        """
        if not self._probes:
            raise InputError("fit the scorer before saving it")
        options = asdict(self._options) | {"limits": self._pairs.limits, "seed": self._seed}
        SavedProbes.of(self._probes, self._pairs.source.manifest.digests(PAIRS), options).write(
            path
        )

    @classmethod
    def load(cls, path: StrPath, data: Data, *, revision: str | None = None) -> Self:
        """A scorer with the probes that `save` kept.

        Args:
            path: The saved file.
            data: A dataset with the training split that they were fitted on.
            revision: A branch, tag or commit of a Hub dataset.

        Returns:
            The scorer, ready to score.
        """
        saved, source = SavedProbes.read(path), open_source(data, revision)
        digests = source.manifest.digests(PAIRS)
        if any(digests.get(split) != one["train_digest"] for split, one in saved.stamps.items()):
            raise InputError(f"{path} was fitted on another training split than that of {data}")
        scorer = cls(source, **saved.options)
        scorer._probes = {
            split: saved.probe_set(split, source.spec_of(split).factors) for split in saved.stamps
        }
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
            if (case.role != "test") == probe_rows and name not in left_out
        }

    def _match(
        self, predictions: Predictions, pairs: Selection, cases: Mapping[str, LabeledPair]
    ) -> Iterator[MatchedPair]:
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
            rows = encode_cases(predictions, pairs.source, cases, self._batch_size, seed=self._seed)
        else:
            rows = predictions
        stored = isinstance(predictions, str | os.PathLike)
        return match_rows(rows, cases, pairs.known, self._options, stored=stored)

    def _fitted_on(
        self, sizes: Mapping[str, int], tested: Sequence[LabeledPair]
    ) -> dict[str, TrainingSplit]:
        """Describe the training splits among `sizes`, which may be of another dataset."""
        tested_ids = {(pair.pair_id, pair.truth.before.tobytes()) for pair in tested}
        # A copy of a test pair may have been given another id.
        tested_frames = {
            (pair.mask_files["before"], pair.truth.before.tobytes()) for pair in tested
        }
        also_tested: Counter[str] = Counter()
        for pair in self._pairs.chosen.values():
            labels = pair.truth.before.tobytes()
            same_id = (pair.pair_id, labels) in tested_ids
            if same_id or (pair.mask_files["before"], labels) in tested_frames:
                also_tested[pair.split] += 1
        return {
            split: TrainingSplit(
                digest=self._pairs.source.manifest.splits[split].digest,
                pairs=size,
                also_tested=also_tested[split],
            )
            for split, size in sizes.items()
            if split in (self._probes or {})
        }

    def _probes_for(self, spec: Spec) -> ProbeSet | None:
        """Those of its own training split, or else the first that know its factors."""
        fitted = self._probes or {}
        sets = [fitted.get(spec.train_split or ""), *fitted.values()]
        return next((one for one in sets if one and one.suits(spec.factors)), None)

    def _judge(
        self, case: LabeledPair, matches: list[Match], probes: ProbeSet | None
    ) -> DecodedPair:
        with error_context(f"pair {case.pair_id}"):
            before, after = (probes.read(m) if probes else DecodedFrame(m, None) for m in matches)
            scores, cause = judge(case.truth, before, after, authors=self._options.as_authors)
        if case.layout and probes and probes.position is not None:
            frames = before.match, after.match
            scores |= position_scores(case.truth, case.layout, probes.position, *frames)
        # Nothing later needs the vectors, which would be most of the memory.
        before, after = (replace(x, match=x.match.with_width(0)) for x in (before, after))
        return DecodedPair(case, scores, cause, before, after)


def _describe_probes(used: list[ProbeSet]) -> ProbeFacts:
    """The first set's figures stand where a single set's always have."""
    facts = ProbeFacts(
        probe_c_used=used[0].probe_c_used if used else None,
        probe_accuracy=used[0].probe_accuracy if used else {},
    )
    if used[1:]:
        facts["further_probes"] = {
            next(iter(one.sizes)): {
                "probe_c_used": one.probe_c_used,
                "probe_accuracy": one.probe_accuracy,
            }
            for one in used[1:]
        }
    return facts
