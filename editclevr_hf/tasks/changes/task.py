"""The task `changes`: shown both frames of a pair, a model says what changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from editclevr_hf.data.references import read_truth, vocabulary_of
from editclevr_hf.language.prompts import CHANGES, PROMPT_VERSION, changes_prompt
from editclevr_hf.results.description import Content
from editclevr_hf.tasks.asking.pair_task import PairTask, Prompt, RepliedPair
from editclevr_hf.tasks.changes.controls import CONTROLS
from editclevr_hf.tasks.changes.judging import as_reply, judge_reply, true_changes
from editclevr_hf.tasks.changes.metrics import METRICS
from editclevr_hf.tasks.pairs.selection import LabeledPair
from editclevr_hf.tasks.replies.columns import reply_in
from editclevr_hf.tasks.task import Verdict

_CAUSES = {
    "unparsed": "the reply could not be read",
    "false alarm": "a false alarm",
    "change missed": "the change was missed",
    "change misread": "the change was misread",
}


class Changes(PairTask):
    name = CHANGES
    metrics = METRICS
    version = 2
    ranked_by = "correct"
    also_shown = ("false_alarm", "unparsed")
    threshold_score = "change_object"
    causes = _CAUSES
    controls = CONTROLS
    prompt_version = PROMPT_VERSION

    @property
    def title(self) -> str:
        return "changes in words"

    def warnings(self, result: Content) -> list[str]:
        warnings = super().warnings(result)
        alarms = [figures for figures in result["suites"].values() if "false_alarm" in figures]
        if result["task_version"] == 1 and any(figures["unparsed"]["mean"] for figures in alarms):
            warnings.append(
                "this result is of version 1 of the task, whose false alarms include unparsed "
                "replies. Score its submission again."
            )
        return warnings

    def threshold_credit(self, scores: Mapping[str, float], chance: float) -> float:
        """Count a reply that names no change as a guess, or caution would cost more than one."""
        return scores["change_object"] + (1 - scores["change_detected"]) * chance

    def prompts(self, pair: LabeledPair) -> Sequence[Prompt]:
        return [Prompt(changes_prompt(pair.vocabulary.factors, pair.split_edits))]

    def reply_in(self, record: Mapping[str, Any]) -> str:
        # A reply's list of changes may stand in the row as it is.
        return reply_in(record, fallback="changes")

    def judge(self, pair: RepliedPair) -> Verdict:
        [reply] = pair.replies
        scores = judge_reply(reply, pair.truth, pair.vocabulary)
        return scores, _cause(scores)

    def judge_alone(self, reply: str, row: Mapping[str, Any]) -> dict[str, float]:
        vocabulary = vocabulary_of(row)
        # The harness has asked already, with the split's prompt. The judge does not read this one.
        prompts = [Prompt(changes_prompt(vocabulary.factors))]
        scores, _ = self.verdict(
            RepliedPair(read_truth(row, vocabulary), vocabulary, prompts, [reply])
        )
        return scores

    def right_reply(self, row: Mapping[str, Any]) -> str:
        vocabulary = vocabulary_of(row)
        return as_reply(true_changes(read_truth(row, vocabulary), vocabulary))


def _cause(scores: Mapping[str, float]) -> str | None:
    if scores["unparsed"]:
        return "unparsed"
    if scores.get("false_alarm"):
        return "false alarm"
    if scores.get("change_detected") == 0:
        return "change missed"
    if scores.get("change_exact") == 0:
        return "change misread"
    return None


TASK = Changes()
