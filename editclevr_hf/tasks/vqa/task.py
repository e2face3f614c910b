"""The task `vqa`: a model answers a question about one image."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from editclevr_hf.data.source import Source
from editclevr_hf.language.programs import choices_of
from editclevr_hf.language.prompts import PROMPT_VERSION, VQA
from editclevr_hf.results.description import Content
from editclevr_hf.results.result import Result
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.text import plain_table, printable, with_interval
from editclevr_hf.scenes.seeds import pick, stream
from editclevr_hf.specs.spec import CLEVRTEX
from editclevr_hf.tasks.asking.reply_task import ReplyTask, how_asked
from editclevr_hf.tasks.asking.requests import Request
from editclevr_hf.tasks.limits import Limits
from editclevr_hf.tasks.replies.columns import QUESTION_ID
from editclevr_hf.tasks.task import Verdict
from editclevr_hf.tasks.vqa.metrics import METRICS
from editclevr_hf.tasks.vqa.questions import QuestionRequest, QuestionRequests, splits_with_any
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id
from editclevr_hf.tasks.vqa.scores import AnsweredQuestion, score_answers


def always_no(request: Request) -> str:
    """Answer every question with no."""
    return "no"


def chance(request: Request) -> str:
    """Give one of the answers at random."""
    return pick(stream("chance", request.id), cast(QuestionRequest, request).choices)


_CONTROLS = {"no-change": always_no, "chance": chance}
_TAGS = {"family": "family"}


class Vqa(ReplyTask[AnsweredQuestion]):
    name = VQA
    version = 2
    benchmark = CLEVRTEX
    metrics = METRICS
    ranked_by = "accuracy"
    tags = _TAGS
    row_id = "image_id"
    row_noun = "images"
    counted_noun = "questions"
    report_layout = "variants"
    controls = _CONTROLS
    id_column = QUESTION_ID
    prompt_version = PROMPT_VERSION

    def requests(self, source: Source, limits: Limits | None) -> QuestionRequests:
        return QuestionRequests(source, limits)

    def knows_any(self, ids: Collection[str], source: Source) -> bool:
        return bool(splits_with_any({name.lower() for name in ids}, source))

    def judge(self, question: AnsweredQuestion) -> Verdict:
        given = answer_id(question.reply, question.choices, question.answer)
        scores = {"accuracy": float(given == question.answer), "unparsed": float(given == INVALID)}
        return scores, None

    def score_replies(self, path: Path, source: Source, limits: Limits) -> Result:
        return score_answers(self, path, source, limits)

    def judge_alone(self, reply: str, row: Mapping[str, Any]) -> dict[str, float]:
        scores, _ = self.verdict(AnsweredQuestion(reply, row["answer"], choices_of(row)))
        return scores

    def right_reply(self, row: Mapping[str, Any]) -> str:
        return str(choices_of(row)[row["answer"]])

    def setting(self, result: Content) -> str:
        title = (
            f"VQA on {result['benchmark']}" if "spec" in result else "CLEVRTex compositional VQA"
        )
        return ", ".join([title, *how_asked(result)])

    def printed_columns(self, result: Content) -> dict[str, Mapping[str, Any]]:
        return {"invalid": result["invalid"]["by_suite"]}

    def printed_blocks(self, result: Content) -> Iterator[str]:
        yield _family_table(result)
        invalid = result["invalid"]
        if invalid["n"]:
            examples = [f"{answer!r} ({times})" for answer, times in invalid["commonest"].items()]
            yield printable(
                f"Invalid, with no answer or several, counted as wrong: {invalid['n']}: "
                + ", ".join(examples)
            )

    def conditions(self, suite: ScoredSuite) -> dict[str, Any]:
        variant = suite.result["details"].get("variant")
        if variant is None:
            return {}
        # A model of the VQA study is a readout too, which we fit on the variant's training split.
        train = f"clevrtex_{variant}_train"
        return {f"the digest of {train}": suite.result["split_digests"].get(train)}

    def totals(self, suite: ScoredSuite, metric: str) -> tuple[list[Any], list[Any]]:
        if metric == "accuracy":
            return suite.column("right"), suite.column("questions")
        return suite.column(metric), suite.column(f"n_{metric}")


def _family_table(result: Content) -> str:
    by_suite = {suite: by_tag["family"] for suite, by_tag in result["breakdowns"].items()}
    rows = [["family", *by_suite]]
    for family in dict.fromkeys(family for found in by_suite.values() for family in found):
        estimates = [found.get(family, {}).get("accuracy") for found in by_suite.values()]
        rows.append([family, *map(with_interval, estimates)])
    invalid = result["invalid"]["by_suite"]
    rows.append(["invalid, of all", *(str(invalid[suite]) for suite in by_suite)])
    return plain_table(rows)


TASK = Vqa()
