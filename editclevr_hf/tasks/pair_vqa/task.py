"""The task `pair_vqa`: each question is asked of each frame alone, and needs both answers right."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean

from editclevr_hf.data.pair_text import questions_of
from editclevr_hf.data.schema import Row
from editclevr_hf.data.source import Source
from editclevr_hf.data.truth import Truth
from editclevr_hf.errors import InputError
from editclevr_hf.language.prompts import PROMPT_VERSION, vqa_prompt
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.layout import MAX_OBJECTS
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.asking.pair_task import PairTask, Prompt, RepliedPair
from editclevr_hf.tasks.pair_vqa.controls import CONTROLS
from editclevr_hf.tasks.pair_vqa.metrics import METRICS
from editclevr_hf.tasks.pairs.selection import LabeledPair
from editclevr_hf.tasks.pairs.texts import questions_of_all
from editclevr_hf.tasks.task import Verdict
from editclevr_hf.tasks.vqa.reading import read_answer

_REQUEST_ID = re.compile(r".+/\d+-(before|after)")
_CAUSES = {
    "unparsed": "a reply could not be read",
    "edit missed": "one answer for both frames, where the edit changes it",
    "answer changed": "two answers, where the edit changes nothing",
    "wrong answer": "another wrong answer",
}


class PairVqa(PairTask):
    name = "pair_vqa"
    metrics = METRICS
    ranked_by = "pair_accuracy"
    also_shown = ("flip_accuracy", "hold_accuracy")
    causes = _CAUSES
    controls = CONTROLS
    prompt_version = PROMPT_VERSION

    @property
    def title(self) -> str:
        return "questions about pairs"

    def prompts(self, pair: LabeledPair) -> Sequence[Prompt]:
        raise InputError("the questions of pair_vqa need a pair's row, and not only its labels")

    def prompts_of_all(
        self, pairs: Sequence[LabeledPair], source: Source
    ) -> list[Sequence[Prompt]]:
        return [
            _prompts(questions, pair.vocabulary.factors)
            for pair, questions in zip(pairs, questions_of_all(pairs, source), strict=True)
        ]

    def prompts_of_row(self, row: Row, truth: Truth, vocabulary: Vocabulary) -> Sequence[Prompt]:
        """List the prompts of a pair that is given as a plain row."""
        return _prompts(questions_of(row, truth, vocabulary), vocabulary.factors)

    def knows_any(self, ids: Collection[str], source: Source) -> bool:
        # Their form tells these ids, so another task's file need not wait for all the questions.
        return any(_REQUEST_ID.fullmatch(name) for name in ids)

    def judge(self, pair: RepliedPair) -> Verdict:
        factors = pair.vocabulary.factors
        right: dict[str, list[str]] = defaultdict(list)  # by question, an answer for each frame
        given: dict[str, list[str | None]] = defaultdict(list)
        for prompt, reply in zip(pair.prompts, pair.replies, strict=True):
            number, _, _ = prompt.key.partition("-")
            right[number].append(prompt.answer)
            given[number].append(read_answer(reply, factors, _answers_like(prompt.answer, factors)))

        outcomes: dict[str, list[bool]] = defaultdict(list)  # by metric
        causes = set()
        for number, answers in right.items():
            is_right = given[number] == answers
            outcomes["pair_accuracy"].append(is_right)
            outcomes["flip_accuracy" if _differ(answers) else "hold_accuracy"].append(is_right)
            outcomes["unparsed"] += [answer is None for answer in given[number]]
            if not is_right:
                causes.add(_cause(given[number], answers))
        scores = {metric: fmean(values) for metric, values in outcomes.items()}
        return scores, next((cause for cause in _CAUSES if cause in causes), None)


def _prompts(questions: Sequence[Row], factors: Factors) -> list[Prompt]:
    """Put each question to each frame. One frame's prompts stay together, to share its encoding."""
    return [
        Prompt(
            vqa_prompt(factors, question["question"]),
            frames=(frame,),
            key=f"{number}-{frame}",
            answer=question[f"answer_{frame}"],
        )
        for frame in FRAMES
        for number, question in enumerate(questions)
    ]


def _answers_like(answer: str, factors: Factors) -> Sequence[str]:
    """Return all answers of one's kind: a factor's values, yes and no, or the counts."""
    for answers in (*factors.values(), ("yes", "no")):
        if answer in answers:
            return answers
    return [str(count) for count in range(MAX_OBJECTS + 1)]


def _differ(answers: Sequence[str | None]) -> bool:
    before, after = answers
    return before != after


def _cause(given: Sequence[str | None], right: Sequence[str]) -> str:
    """Say how a question's two answers are wrong."""
    if None in given:
        return "unparsed"
    if _differ(given) == _differ(right):
        return "wrong answer"
    return "edit missed" if _differ(right) else "answer changed"


TASK = PairVqa()
