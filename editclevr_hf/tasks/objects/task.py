"""The task `objects`: an encoder gives each object a vector, which probes read."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from editclevr_hf.data.source import Source
from editclevr_hf.results.description import Content
from editclevr_hf.results.result import Result
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.specs.spec import EDITCLEVR, built_in
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.objects.controls import CONTROLS
from editclevr_hf.tasks.objects.metrics import METRICS
from editclevr_hf.tasks.objects.options import PROBES, TASK_NAME
from editclevr_hf.tasks.objects.outcomes import CAUSES, judge, judge_graded
from editclevr_hf.tasks.objects.positions import position_scores
from editclevr_hf.tasks.objects.scorer import EncodedPair, score_submission
from editclevr_hf.tasks.pairs.tags import TAGS
from editclevr_hf.tasks.task import Task, Verdict

_LOOSE_MASKS = 0.25  # an IoU below this share of the covered area


class ObjectsTask(Task[EncodedPair]):
    name = TASK_NAME
    metrics = METRICS
    # Not by `sgia`: a model can raise that by spoiling its masks on the pairs that it gets wrong.
    ranked_by = "sgia_all"
    also_shown = ("sgia", "delta_sgia")
    threshold_score = "which_object"
    causes = CAUSES
    tags = TAGS
    in_paper = True
    controls = CONTROLS

    def judge(self, encoded: EncodedPair) -> Verdict:
        pair, before, after = encoded.pair, encoded.before, encoded.after
        if pair.graded:
            return judge_graded(pair.truth, pair.graded, before.match, after.match), None
        scores, cause = judge(pair.truth, before, after, authors=encoded.options.as_authors)
        probe = encoded.probes.position if encoded.probes else None
        if pair.layout and probe is not None:
            scores |= position_scores(pair.truth, pair.layout, probe, before.match, after.match)
        return scores, cause

    def score(
        self, path: Path, source: Source, limits: Limits, options: Mapping[str, Any]
    ) -> Result:
        return score_submission(path, source, limits, options)

    def setting(self, result: Content) -> str:
        probes = f"{result['probe']} probes"
        if result["probe"] == "linear":
            c = result["probe_c_used"]
            probes += f" (C = {c:g})" if c else ", not fitted"
        setting = f"{result['protocol']} protocol, {result['matching']} matching, {probes}"
        if result["probe_on"] == "all":
            return f"ceiling: {setting} that also saw the held-out combinations"
        return setting

    def printed_blocks(self, result: Content) -> Iterator[str]:
        if result["masks"] == "true":
            yield "The masks are the true ones, so the model did not have to find the objects."
        covered = []
        for suite, figures in result["suites"].items():
            if "sgia" in figures and figures["sgia"]["n"] < figures["sgia_all"]["n"]:
                covered.append(f"{figures['sgia']['n']} of {suite}")
            elif "coverage" in figures and figures["coverage"]["mean"] == 0:
                covered.append(f"none of {suite}")
        if covered:
            yield f"SGIA and ΔSGIA count only the pairs that are covered: {', '.join(covered)}."
        yield from _probe_accuracy("Probes", result)
        for split, probes in result.get("further_probes", {}).items():
            yield from _probe_accuracy(f"Probes of {split}", probes)
        if result["left_out"]:
            yield f"Pairs left out for suspect masks: {len(result['left_out'])}"

    def warnings(self, result: Content) -> list[str]:
        """Warn of masks that fill the frame, which cover every object and so pass every gate."""
        for figures in result["suites"].values():
            if "match_bo" not in figures:
                continue
            ious = {name: figures[name]["mean"] for name in ("mbo", "match_iou") if name in figures}
            best = max(ious, key=ious.__getitem__)
            covered = figures["match_bo"]["mean"]
            if ious[best] < _LOOSE_MASKS * covered:
                return [
                    f"the masks are far larger than the objects: MatchBO is {covered:.2f}, and "
                    f"{self.metric(best).title} {ious[best]:.2f}. Coverage and MatchBO do not "
                    "penalise that, so they do not show that the objects were found."
                ]
        return []

    def departures(self, suite: ScoredSuite) -> list[str]:
        result, words = suite.result, []
        if result["protocol"] != "paper":
            words.append(result["protocol"])
        if suite.matching not in (None, "iou"):
            words.append(suite.matching)
        if result["probe"] != "linear":
            words.append(result["probe"] if result["probe"] in PROBES else "classifier")
        elif not _has_default_c(suite):
            words.append(f"c{result['probe_c']:g}")
        if result["probe_on"] == "all":
            words.append("ceiling")
        return words


def _probe_accuracy(title: str, probes: Content) -> Iterator[str]:
    shares = [f"{factor} {share:.3f}" for factor, share in probes["probe_accuracy"].items()]
    if shares:
        yield f"{title} on val: {', '.join(shares)}"


def _has_default_c(suite: ScoredSuite) -> bool:
    """Tell whether the probes' C is "auto", or the value that "auto" would have chosen."""
    c = suite.result["probe_c"]
    full_size = built_in(EDITCLEVR).splits["train"].size
    return c == "auto" or all(
        math.isclose(c, full_size / facts["pairs"], rel_tol=0.01)
        for facts in suite.fitted_on.values()
    )


TASK = ObjectsTask()
