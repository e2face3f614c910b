"""The protocol from end to end: match, fit the probes, judge every pair."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from editclevr_hf.arguments import whole_number
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import Data, open_source
from editclevr_hf.progress import logger
from editclevr_hf.results.result import Result, headline_suites, suites_beyond_paper
from editclevr_hf.specs.spec import EDITCLEVR, Spec
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.ids import require_ids
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.objects.ceiling import Ceiling
from editclevr_hf.tasks.objects.confusion import confusions
from editclevr_hf.tasks.objects.encoders import Encoder, Oracle, details_of, name_of, own_details
from editclevr_hf.tasks.objects.encoding import encode_pairs
from editclevr_hf.tasks.objects.gallery import DecodedPair, Gallery
from editclevr_hf.tasks.objects.joining import MatchedPair, match_rows
from editclevr_hf.tasks.objects.layers import StoredLayer, require_one_layer
from editclevr_hf.tasks.objects.matching import Match
from editclevr_hf.tasks.objects.options import TASK_NAME, Options, ProbeC, ProbeKind
from editclevr_hf.tasks.objects.outcomes import DecodedFrame
from editclevr_hf.tasks.objects.predictions import Objects, Prediction
from editclevr_hf.tasks.objects.probe_sets import Example, ProbeSet
from editclevr_hf.tasks.objects.saved_probes import SavedProbes
from editclevr_hf.tasks.objects.scoring_record import (
    failures_by_suite,
    probe_facts,
    training_splits,
)
from editclevr_hf.tasks.objects.submissions import read_pair_ids, read_submission
from editclevr_hf.tasks.pairs.graded import goes_without_probes
from editclevr_hf.tasks.pairs.selection import LabeledPair, Selection
from editclevr_hf.tasks.pairs.summary import engines_of, noises_of, pair_result
from editclevr_hf.tasks.registry import task_named

Predictions = StrPath | Encoder | Oracle | Iterable[Mapping[str, Any]]

_NO_TRAINING_PAIRS = "the probes need objects from the train split, and none were given"


@dataclass(frozen=True)
class EncodedPair:
    """What the judge sees of a pair: its labels, and each frame's matched vectors and readings."""

    pair: LabeledPair
    before: DecodedFrame
    after: DecodedFrame
    probes: ProbeSet | None
    options: Options


class Scorer:
    """Holds a dataset's ground truth and, once fitted, the probes. Both can be used many times.

    Args:
        data: A built folder, a Hub id, or pairs in a `Dataset` or a dict of them by split.
        protocol: As for `run`, like `matching`, `probe`, `probe_c`, `probe_on`, `limits`,
            `batch_size`, `seed` and `revision`.
    """

    def __init__(
        self,
        data: Data,
        *,
        protocol: str = "paper",
        matching: str | None = None,
        probe: ProbeKind = "linear",
        probe_c: ProbeC | None = None,
        probe_on: str = "train",
        limits: Limits | None = None,
        batch_size: int = 16,
        seed: int = 0,
        revision: str | None = None,
    ) -> None:
        self._options = Options.checked(protocol, matching, probe, probe_c, probe_on)
        self._batch_size = whole_number("batch_size", batch_size, 1)
        self._seed = whole_number("seed", seed)
        self._pairs = Selection(open_source(data, revision), limits)
        self._probes: dict[str, ProbeSet] | None = None  # by training split
        self._examples: dict[str, list[Example]] = {}  # likewise; kept only for a ceiling

    def fit(self, predictions: Predictions) -> Self:
        """Fit the probes on the training split. Fit again whenever the model has changed.

        Graded suites need no probes, and so neither training pairs nor this call.

        Args:
            predictions: A submission's path, an encoder, or rows.

        Returns:
            This scorer.
        """
        specs = {spec.train_split: spec for spec in self._pairs.specs if spec.train_split}
        if not specs and goes_without_probes(self._pairs.source):
            self._probes = {}
            return self
        pairs = self._usable_pairs(self._pairs, roles=("train", "val"))
        matched = self._match(predictions, self._pairs, pairs)
        before_frames = {found.pair.pair_id: found.matches[0] for found in matched}
        probes, self._examples = {}, {}
        for split, spec in specs.items():
            examples = [
                (pair, before_frames[name])
                for name, pair in pairs.items()
                if name in before_frames and pair.split in spec.splits
            ]
            if any(pair.split == split for pair, _ in examples):
                probes[split] = ProbeSet.fit(examples, self._options)
                if self._options.is_ceiling:
                    self._examples[split] = examples
        if not probes and not _has_graded_pairs(self._pairs):
            raise InputError(_NO_TRAINING_PAIRS)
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
        selection = self._pairs if data is None else Selection(open_source(data), None)
        if not _has_graded_pairs(selection):
            self._require_probes()
        train_split_of = {
            split: self._training_split_for(spec)
            for spec in selection.specs
            for split in spec.splits
        }
        if self._probes and not any(train_split_of.values()) and not _has_graded_pairs(selection):
            raise InputError(
                f"{selection.source.name} has other factors or values than the probes know"
            )
        scored, gallery = [], Gallery(authors=self._options.as_authors)
        pairs = self._usable_pairs(selection, roles=("test",))
        matched: Iterable[MatchedPair] = self._match(predictions, selection, pairs)
        ceilings: dict[str, Ceiling] = {}
        if self._options.is_ceiling:
            matched = [_without_masks(found) for found in matched]
            ceilings = self._fit_ceilings(matched, train_split_of)
        for found in matched:
            probes = self._probes_for(found.pair, train_split_of[found.pair.split], ceilings)
            scored.append(self._judge(found.pair, found.matches, probes))
            gallery.offer(scored[-1], found.prediction)
        if not scored:
            raise InputError("there are no test pairs to score")
        scored.sort(key=lambda row: row.pair.pair_id)

        header = self._header(predictions, selection)
        header = replace(header, model=model or header.model)
        result = pair_result(task_named(TASK_NAME), selection, header, scored)
        shown = headline_suites(result.suites)
        has_own_masks = any(row.before.match.fg_ari is not None for row in scored)
        result.update(
            masks="predicted" if has_own_masks else "true",
            **self._options.as_record(),
            **self._record_of_probes(
                selection, train_split_of, ceilings, [row.pair for row in scored]
            ),
            left_out=sorted(self._left_out(selection)),
            failures=failures_by_suite(scored, result.suites),
            confusion=confusions(scored, shown),
            gallery=gallery.entries(scored, shown),
        )
        return result

    def save(self, path: StrPath) -> None:
        """Keep the fitted probes and the options, as safetensors.

        A scikit-learn classifier and a ceiling cannot be saved.

        Args:
            path: The file to write.
        """
        if not self._probes:
            raise InputError("fit the scorer before saving it")
        if self._options.is_ceiling:
            raise InputError(
                "a ceiling cannot be saved: its probes are fitted anew on the pairs that it scores"
            )
        if not isinstance(self._options.probe, str):
            raise InputError(
                "a scikit-learn classifier cannot be saved, since that takes a pickle, which can "
                "run code. Keep the submission and fit again, or use the probe linear, mlp or "
                "additive"
            )
        options = self._options.as_record() | {"limits": self._pairs.limits, "seed": self._seed}
        digests = self._pairs.source.manifest.digests(EDITCLEVR)
        SavedProbes.of(self._probes, digests, options).write(path)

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
        digests = source.manifest.digests(EDITCLEVR)
        if any(digests.get(split) != digest for split, digest in saved.train_digests.items()):
            raise InputError(f"{path} was fitted on another training split than that of {data}")
        scorer = cls(source, **saved.options)
        scorer._probes = {
            split: saved.probe_set(split, source.spec_of(split).factors)
            for split in saved.train_digests
        }
        return scorer

    def _require_probes(self) -> None:
        """Refuse to go on without probes, unless the data could give none and needs none."""
        if self._probes is None:
            raise InputError("fit the scorer before scoring")
        if not self._probes and not goes_without_probes(self._pairs.source):
            raise InputError(_NO_TRAINING_PAIRS)

    def _probes_for(
        self, pair: LabeledPair, train: str, ceilings: Mapping[str, Ceiling]
    ) -> ProbeSet | None:
        """Return the probes that read a pair. None reads a graded one."""
        if pair.graded:
            return None
        self._require_probes()
        if train in ceilings:
            return ceilings[train].probes_for(pair)
        return (self._probes or {}).get(train)

    def _left_out(self, selection: Selection) -> set[str]:
        """Return the ids of the pairs whose masks may belong to other objects."""
        if self._options.as_authors:  # whose scorer does not notice them
            return set()
        return {name for name, pair in selection.chosen.items() if pair.masks_suspect}

    def _usable_pairs(self, selection: Selection, roles: Sequence[str]) -> dict[str, LabeledPair]:
        left_out = self._left_out(selection)
        return {
            name: pair
            for name, pair in selection.chosen.items()
            if pair.role in roles and name not in left_out
        }

    def _match(
        self, predictions: Predictions, selection: Selection, pairs: Mapping[str, LabeledPair]
    ) -> Iterator[MatchedPair]:
        rows: Iterable[Mapping[str, Any]]
        if isinstance(predictions, StoredLayer):
            self._require_whole_splits(predictions.path, selection)
            rows = predictions.rows(only=set(pairs))
        elif isinstance(predictions, str | os.PathLike):
            require_one_layer(read_header(Path(predictions)).details)
            self._require_whole_splits(Path(predictions), selection)
            rows = read_submission(Path(predictions), only=set(pairs))
        elif callable(predictions):
            require_one_layer(own_details(predictions))
            source = selection.source
            rows = encode_pairs(predictions, source, pairs, self._batch_size, seed=self._seed)
        else:
            rows = predictions
        stored = isinstance(predictions, str | os.PathLike)
        return match_rows(rows, pairs, selection.known, self._options, stored=stored)

    def _require_whole_splits(self, path: Path, selection: Selection) -> None:
        """Check a file's ids in all splits, so that a bad one is refused before any work."""
        header = read_header(path)
        if header.task != TASK_NAME:
            raise InputError(
                f"{path} is a submission to the task {header.task}, and has no vectors"
            )
        ids = read_pair_ids(path)
        touched = {selection.chosen[name].split for name in ids if name in selection.chosen}
        header.require_same_data(selection.source, EDITCLEVR, touched)
        expected = self._usable_pairs(selection, roles=("train", "val", "test"))
        require_ids(ids, {name: pair.split for name, pair in expected.items()}, selection.known)

    def _header(self, predictions: Predictions, selection: Selection) -> Header:
        if isinstance(predictions, StoredLayer):
            return predictions.header()
        if isinstance(predictions, str | os.PathLike):
            return read_header(Path(predictions))
        if not callable(predictions):
            return Header("model")
        digests = selection.source.manifest.digests(EDITCLEVR)
        details = details_of(predictions)
        return Header(name_of(predictions), digests, details=details, seed=self._seed)

    def _training_split_for(self, spec: Spec) -> str:
        """Name the spec's training split, or else the first whose probes suit it, or "" if none."""
        fitted = self._probes or {}
        for split in (spec.train_split, *fitted):
            if split in fitted and fitted[split].suits(spec.factors):
                return split
        return ""

    def _fit_ceilings(
        self, matched: Sequence[MatchedPair], train_split_of: Mapping[str, str]
    ) -> dict[str, Ceiling]:
        """Fit a ceiling for each training split in use."""
        ceilings = {}
        probed = [found for found in matched if not found.pair.graded]
        for train, examples in self._examples.items():
            tested = [found for found in probed if train_split_of[found.pair.split] == train]
            if tested:
                ceilings[train] = Ceiling(examples, tested, self._options)
        return ceilings

    def _judge(
        self, pair: LabeledPair, matches: list[Match], probes: ProbeSet | None
    ) -> DecodedPair:
        with error_context(f"pair {pair.pair_id}"):
            before, after = (
                probes.read(match) if probes else DecodedFrame(match, None) for match in matches
            )
            encoded = EncodedPair(pair, before, after, probes, self._options)
            scores, cause = task_named(TASK_NAME).verdict(encoded)
        # Nothing later needs the vectors, which would be most of the memory.
        before = replace(before, match=before.match.with_width(0))
        after = replace(after, match=after.match.with_width(0))
        return DecodedPair(pair, scores, cause, before, after)

    def _record_of_probes(
        self,
        selection: Selection,
        train_split_of: Mapping[str, str],
        ceilings: Mapping[str, Ceiling],
        tested: Sequence[LabeledPair],
    ) -> dict[str, Any]:
        """Return the result's keys about the probes."""
        sizes = Counter(pair.split for pair in tested)
        probed = dict.fromkeys(pair.split for pair in tested if not pair.graded)
        unread = [split for split in probed if not train_split_of[split]]
        if unread:
            logger.warning(
                f"No training pairs were given for {', '.join(unread)}, so there are no probes, "
                "and no SGIA."
            )
        used = {
            train: fitted
            for train, fitted in (self._probes or {}).items()
            if any(train_split_of[split] == train for split in sizes)
        }
        fitted_on = training_splits(used, self._pairs, tested)
        for train, ceiling in ceilings.items():
            used[train] = replace(used[train], probe_accuracy=ceiling.probe_accuracy)
            fitted_on[train]["held_out_pairs"] = ceiling.held_out_pairs
        probe_sizes = {split: n for fitted in used.values() for split, n in fitted.sizes.items()}
        # The probes' splits may be of another dataset.
        splits = [(self._pairs.source, split) for split in probe_sizes]
        splits += [(selection.source, split) for split in sizes]
        origins = [source.manifest.splits[split].settings for source, split in splits]
        return probe_facts(used) | {
            "fitted_on": fitted_on,
            "engine": engines_of(origins),
            "noise": noises_of(splits),
            "split_sizes": dict.fromkeys(train_split_of, 0) | probe_sizes | sizes,
        }


def _has_graded_pairs(selection: Selection) -> bool:
    return any(pair.graded for pair in selection.chosen.values())


def _without_masks(found: MatchedPair) -> MatchedPair:
    """Drop a matched pair's masks, of which all pairs' together would fill the memory."""
    frames = dict.fromkeys(found.prediction.frames, Objects(vectors=None))
    return replace(found, prediction=Prediction(found.pair.pair_id, frames))


def score_submission(
    path: Path, source: Source, limits: Limits, options: Mapping[str, Any]
) -> Result:
    """Fit the probes on a submission, and score it. `limits` add to those in its header."""
    result = scorer_for(path, source, limits, options).fit(path).score(path)
    warn_of_empty_splits(result)
    return result


def scorer_for(path: Path, source: Source, limits: Limits, options: Mapping[str, Any]) -> Scorer:
    """Make a scorer of a submission's pairs. `limits` add to those in its header."""
    stored = limits_by_split(read_header(path).limits, source.manifest, EDITCLEVR)
    given = limits_by_split(limits, source.manifest, EDITCLEVR)
    return Scorer(source, limits=stored | given, **options)


def warn_of_empty_splits(result: Result) -> None:
    """Tell the user of each split that gave no pairs, although no limit asked for that."""
    # Beside a further benchmark, a folder may hold just the training split of EditCLEVR.
    only_further = "spec" not in result and suites_beyond_paper(result.suites) == [*result.suites]
    for split, size in result["split_sizes"].items():
        if only_further and split not in result["split_digests"]:
            continue
        if not size and split not in result["limits"]:
            logger.warning(
                f"No pairs of {split} were scored: the submission or the dataset has none."
            )
