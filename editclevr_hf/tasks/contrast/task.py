"""The task `contrast`: from a model's scores of frames with captions, to a result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.results.description import Content
from editclevr_hf.results.result import Result
from editclevr_hf.results.text import printable
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.stats.summary import ScoredRow
from editclevr_hf.tasks.contrast.controls import CONTROLS
from editclevr_hf.tasks.contrast.metrics import (
    CHANCE_LEVELS,
    METRICS,
    ScoreMatrix,
    winoground_scores,
)
from editclevr_hf.tasks.contrast.minimal_pairs import MinimalPairs
from editclevr_hf.tasks.contrast.submissions import read_scores
from editclevr_hf.tasks.headers import Header, read_header
from editclevr_hf.tasks.ids import require_ids
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.pairs.summary import ScoredPair, one_of_each_cause, pair_result
from editclevr_hf.tasks.pairs.tags import TAGS
from editclevr_hf.tasks.task import Task, Verdict

CONTRAST = "contrast"
CAPTIONS_VERSION = 1  # raise it when the captions' words change

_CAUSES = {
    "tie": "two scores were the same",
    "wrong caption": "a frame preferred the other caption",
    "wrong frame": "a caption preferred the other frame",
}
_MANY_TIES = 0.02  # as a share of a suite's pairs


@dataclass(frozen=True)
class MatchedPair:
    """What the judge sees of a pair: its captions, and each frame's score with each of them."""

    captions: Sequence[str]
    matrix: ScoreMatrix


class Contrast(Task[MatchedPair]):
    name = CONTRAST
    metrics = METRICS
    ranked_by = "group_score"
    also_shown = ("text_score", "image_score")
    causes = _CAUSES
    controls = CONTROLS
    tags = TAGS

    def judge(self, pair: MatchedPair) -> Verdict:
        scores = winoground_scores(pair.matrix)
        return scores, _cause(scores)

    def header(self, pairs: MinimalPairs, model: str, details: Mapping[str, Any]) -> Header:
        """Make the header of a model's scores of `pairs`."""
        return Header(
            model,
            pairs.selection.source.manifest.digests(self.benchmark),
            pairs.selection.limits,
            {**details, "prompt_version": CAPTIONS_VERSION},
            task=self.name,
        )

    def score(
        self, path: Path, source: Source, limits: Limits, options: Mapping[str, Any]
    ) -> Result:
        if options:
            raise InputError("protocol, matching and probes do not apply to an image-text model")
        header, matrices = read_header(path), read_scores(path)
        limits = header.limits | limits_by_split(limits, source.manifest, self.benchmark)
        pairs = MinimalPairs(source, limits)
        splits = {pair_id: pairs.split_of(pair_id) for pair_id in pairs.captions}
        submitted_splits = {splits[pair_id] for pair_id in matrices if pair_id in splits}
        header.require_same_data(source, self.benchmark, submitted_splits)
        require_ids(list(matrices), splits, pairs.selection.known)
        if not submitted_splits:
            raise InputError(f"{path} holds no pair within the limits")
        return self.result(pairs, header, matrices)

    def result(
        self, pairs: MinimalPairs, header: Header, matrices: Mapping[str, ScoreMatrix]
    ) -> Result:
        """Judge those of the pairs that have scores, and summarise them."""
        matched = {
            pair_id: MatchedPair(captions, matrices[pair_id])
            for pair_id, captions in sorted(pairs.captions.items())
            if pair_id in matrices
        }
        scored = []
        for pair_id, pair in matched.items():
            with error_context(f"pair {pair_id}"):
                scored.append(ScoredPair(pairs.selection.askable[pair_id], *self.verdict(pair)))
        result = pair_result(self, pairs.selection, header, scored)
        result["without_captions"] = pairs.count_without_captions()
        failures = one_of_each_cause(scored, list(self.causes), list(result.suites))
        result["gallery"] = [
            {
                "pair_id": pair_id,
                "split": failure.pair.split,
                "cause": failure.cause,
                "notes": list(_notes_on(matched[pair_id])),
            }
            for pair_id, failure in failures.items()
        ]
        return result

    def more_figures(self, rows: Sequence[ScoredRow]) -> dict[str, Any]:
        return {"chance": dict(CHANCE_LEVELS)}

    def setting(self, result: Content) -> str:
        return f"frames against captions, version {result['details']['prompt_version']}"

    def printed_blocks(self, result: Content) -> Iterator[str]:
        chance = result["chance"]
        yield (
            f"Chance is {chance['group_score']:.3f} for the group score, and "
            f"{chance['text_score']:.3f} for the text and image scores."
        )
        left_out = result.get("without_captions")
        if left_out:
            counts = ", ".join(f"{count:,} of {split}" for split, count in left_out.items())
            yield printable(f"Pairs left out, since no caption tells their frames apart: {counts}.")

    def warnings(self, result: Content) -> list[str]:
        ties = max(figures["tied"]["mean"] for figures in result["suites"].values())
        if ties < _MANY_TIES:
            return []
        return [
            f"up to {ties:.0%} of a suite's pairs have tied scores, which count as misses. Unless "
            "the model ignores its image or its text, give its scores unrounded, in float32."
        ]


def _cause(scores: Mapping[str, float]) -> str | None:
    if scores["group_score"]:
        return None
    if scores["tied"]:
        return "tie"
    return "wrong frame" if scores["text_score"] else "wrong caption"


def _notes_on(pair: MatchedPair) -> Iterator[str]:
    """Give each caption with its two scores, for the gallery of failures."""
    with_before, with_after = pair.matrix
    for index, frame in enumerate(FRAMES):
        yield (
            f'The {frame} caption, "{pair.captions[index]}", scores {with_before[index]:.5g} with '
            f"the before frame and {with_after[index]:.5g} with the after frame."
        )


TASK = Contrast()
